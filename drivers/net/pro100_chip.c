/* Talking to the Pro/100 itself, to the EEPROM that has its address, and to the PHY (the transceiver). */
#include "drivers/net/pro100.h"
#include "kern/core/log.h"

#define PORT_RESET 0
#define PORT_SELECTIVE_RESET 2
#define RESET_US 20
#define COMMAND_US 100000
#define POLL_US 10

#define EEPROM_CLOCK 0x01
#define EEPROM_SELECT 0x02
#define EEPROM_TO 0x04
#define EEPROM_FROM 0x08
#define EEPROM_READ 6 /* a start bit and the operation: three bits */
#define EEPROM_HALF_CLOCK_US 4
#define EEPROM_WIDEST_ADDRESS 8
#define EEPROM_SUM 0xbaba

/* Words of the EEPROM, and values in them. */
#define WORD_FIXES 3
#define WORD_CONTROLLER 5
#define WORD_PHY 6
#define FIXES_NO_LOCK_UP 3
#define CONTROLLER_82557 1 /* in the high byte */
#define PHY_DP83840 4
#define PHY_DP83840A 10

#define MDI_WRITE (1u << 26)
#define MDI_READ (2u << 26)
#define MDI_READY (1u << 28)
#define MDI_POLLS 200
#define MDI_POLL_US 20

/* A PHY's registers. */
#define PHY_CONTROL 0
#define PHY_STATUS 1
#define PHY_DP83840_SETUP 23
#define CONTROL_NEGOTIATE 0x1000
#define CONTROL_POWER_DOWN 0x0800
#define CONTROL_ISOLATE 0x0400
#define CONTROL_RENEGOTIATE 0x0200
#define STATUS_LINK 0x0004
#define DP83840_DUPLEX_PIN 0x0422 /* has it tell the chip the duplex */
#define PHY_ADDRESSES 32
#define NO_ANSWER 0xffff

void pro100_reset(struct pro100 *chip)
{
	/* No handler may touch the chip during a reset, and a reset leaves its interrupts unmasked. */
	uint32_t saved = hardware_mask();

	/* A boot ROM may have left it running. The first reset takes it off the bus cleanly. */
	outl(chip->card.base + PRO100_PORT, PORT_SELECTIVE_RESET);
	hardware_delay(RESET_US);
	outl(chip->card.base + PRO100_PORT, PORT_RESET);
	hardware_delay(RESET_US);
	pro100_write(chip, PRO100_MASK, MASK_ALL);
	hardware_unmask(saved);
	chip->has_failed = false;
}

bool pro100_await_acceptance(struct pro100 *chip)
{
	/*
	 * Once it has failed, waiting again for every frame would stall the machine until the watchdog comes.
	 */
	for (unsigned waited = 0; !chip->has_failed && pro100_read(chip, PRO100_COMMAND) != 0; waited++) {
		hardware_delay(1);
		chip->has_failed = waited == COMMAND_US;
	}
	return !chip->has_failed;
}

bool pro100_command(struct pro100 *chip, uint8_t command, uint32_t pointer)
{
	if (!pro100_await_acceptance(chip))
		return false;
	hardware_barrier();
	if (command != COMMAND_NOTHING && command != COMMAND_CU_RESUME)
		outl(chip->card.base + PRO100_POINTER, pointer);
	pro100_write(chip, PRO100_COMMAND, command);
	return true;
}

bool pro100_run(struct pro100 *chip, struct pro100_block *block, uint16_t command)
{
	block->status = 0;
	block->command = command | BLOCK_END;
	block->link = hardware_dma_address(block);
	if (!pro100_command(chip, COMMAND_CU_START, hardware_dma_address(block)))
		return false;

	/* The CU is still active for a moment after it has marked the block. */
	for (unsigned waited = 0; waited < COMMAND_US; waited += POLL_US) {
		if ((block->status & BLOCK_COMPLETE) &&
		    (pro100_read(chip, PRO100_STATE) & STATE_CU) != STATE_CU_ACTIVE)
			return block->status & BLOCK_OK;
		hardware_delay(POLL_US);
	}
	chip->has_failed = true;
	return false;
}

/* The EEPROM is serial, and driven by bit-banging. Clocks one bit in, and returns the one that comes out. */
static unsigned exchange_bit(const struct pro100 *chip, unsigned bit)
{
	uint8_t lines = EEPROM_SELECT | (bit ? EEPROM_TO : 0);

	pro100_write(chip, PRO100_EEPROM, lines);
	hardware_delay(EEPROM_HALF_CLOCK_US);
	pro100_write(chip, PRO100_EEPROM, lines | EEPROM_CLOCK);
	hardware_delay(EEPROM_HALF_CLOCK_US);
	return (pro100_read(chip, PRO100_EEPROM) & EEPROM_FROM) != 0;
}

/*
 * An EEPROM's addresses have 6 or 8 bits, and it answers the last bit of an address with a 0. So the first
 * call, for word 0 with the greatest *width, reduces *width to the true one.
 */
static uint16_t read_word(const struct pro100 *chip, unsigned address, unsigned *width)
{
	uint16_t word = 0;

	for (int bit = 2; bit >= 0; bit--)
		exchange_bit(chip, EEPROM_READ >> bit & 1);
	for (unsigned sent = 1; sent <= *width; sent++)
		if (exchange_bit(chip, address >> (*width - sent) & 1) == 0)
			*width = sent;
	for (int bit = 0; bit < 16; bit++)
		word = word << 1 | exchange_bit(chip, 0);
	pro100_write(chip, PRO100_EEPROM, 0);
	hardware_delay(EEPROM_HALF_CLOCK_US);
	return word;
}

bool pro100_read_eeprom(struct pro100 *chip, uint16_t *phy_word)
{
	static const uint8_t blank[MAC_LENGTH];
	uint8_t *mac = chip->card.interface.mac;
	uint16_t words[WORD_PHY + 1] = { 0 }, sum = 0;
	unsigned width = EEPROM_WIDEST_ADDRESS;

	for (unsigned address = 0; address < 1u << width; address++) {
		uint16_t word = read_word(chip, address, &width);

		sum += word;
		if (address < ARRAY_SIZE(words))
			words[address] = word;
	}
	memcpy(mac, words, MAC_LENGTH);
	if ((mac[0] & 1) || memcmp(mac, blank, MAC_LENGTH) == 0)
		return false;
	if (sum != EEPROM_SUM)
		log_printf("pro100: the EEPROM's checksum is wrong; using its address all the same\n");

	chip->is_82557 |= words[WORD_CONTROLLER] >> 8 == CONTROLLER_82557;
	chip->may_lock_up = (words[WORD_FIXES] & FIXES_NO_LOCK_UP) != FIXES_NO_LOCK_UP;
	*phy_word = words[WORD_PHY];
	return true;
}

static uint32_t await_mdi(const struct pro100 *chip)
{
	uint32_t value = inl(chip->card.base + PRO100_MDI);

	for (int poll = 0; poll < MDI_POLLS && !(value & MDI_READY); poll++) {
		hardware_delay(MDI_POLL_US);
		value = inl(chip->card.base + PRO100_MDI);
	}
	return value;
}

static uint16_t access_phy(const struct pro100 *chip, uint32_t operation, unsigned offset, uint16_t data)
{
	await_mdi(chip);
	outl(chip->card.base + PRO100_MDI, operation | chip->phy << 21 | offset << 16 | data);

	uint32_t answer = await_mdi(chip);
	return answer & MDI_READY ? answer : NO_ANSWER;
}

static uint16_t read_phy(const struct pro100 *chip, unsigned offset)
{
	return access_phy(chip, MDI_READ, offset, 0);
}

static void find_phy(struct pro100 *chip)
{
	for (int i = 0; i < PHY_ADDRESSES; i++) {
		chip->phy = i < 2 ? 1 - i : i; /* 1 is usual, and some PHYs also answer to 0 */

		uint16_t control = read_phy(chip, PHY_CONTROL);
		if (control != NO_ANSWER && (control || read_phy(chip, PHY_STATUS)))
			return;
	}
	chip->phy = -1;
}

/* Starts auto-negotiation of speed and duplex, without waiting. The chip learns the duplex from a PHY pin. */
void pro100_start_phy(struct pro100 *chip, uint16_t phy_word)
{
	unsigned type = phy_word >> 8 & 0x3f;

	find_phy(chip);
	if (chip->phy < 0)
		return;
	if (type == PHY_DP83840 || type == PHY_DP83840A)
		access_phy(chip, MDI_WRITE, PHY_DP83840_SETUP,
		           read_phy(chip, PHY_DP83840_SETUP) | DP83840_DUPLEX_PIN);

	/*
	 * One that is negotiating already is left alone, since starting again takes the link down for
	 * seconds.
	 */
	if ((read_phy(chip, PHY_CONTROL) & (CONTROL_NEGOTIATE | CONTROL_POWER_DOWN | CONTROL_ISOLATE)) !=
	    CONTROL_NEGOTIATE)
		access_phy(chip, MDI_WRITE, PHY_CONTROL, CONTROL_NEGOTIATE | CONTROL_RENEGOTIATE);
}

bool pro100_has_link(const struct pro100 *chip)
{
	if (chip->phy < 0)
		return true;
	read_phy(chip,
	         PHY_STATUS); /* the link bit latches low, so only a second read gives its present state */

	uint16_t status = read_phy(chip, PHY_STATUS);
	return status != NO_ANSWER && (status & STATUS_LINK);
}
