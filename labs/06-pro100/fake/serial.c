/* The fake Pro/100's slow neighbours: the EEPROM, read a bit at a time, and the PHY. */
#include "card.h"

enum { CLOCK = 1, SELECT = 2, DATA_IN = 4, DATA_OUT = 8 };
enum { CONTROL, STATUS };

#define HALF_CLOCK (4 * MICROSECOND)
#define READ_OPERATION 6
#define OPERATION_BITS 3
#define MDI_READY (1u << 28)
#define MDI_WRITE 1
#define RESET_OR_RENEGOTIATE 0x8200
#define ASLEEP 0x0c00 /* powered down, or isolated */
#define ABILITIES 0x7809
#define LINK 0x0024

static uint8_t lines, output = DATA_OUT;
static unsigned clocks, received;
static uint64_t changed_at;

static uint16_t plain_word(unsigned address)
{
	if (address < MAC_LENGTH / 2)
		return card_address[2 * address] | card_address[2 * address + 1] << 8;
	if (address == 3)
		return card.can_lock_up ? 1 : 3;
	if (address == 5)
		return card.is_82557 ? 0x0101 : 0x0201;
	if (address == 6)
		return card.phy_type << 8 | (card.phy_address & 0x1f);
	return address * 0x0404;
}

static uint16_t word(unsigned address)
{
	uint16_t rest = 0xbaba + card.has_bad_checksum;

	if (address != (1u << card.eeprom_width) - 1)
		return plain_word(address);
	while (address > 0)
		rest -= plain_word(--address);
	return rest;
}

static void require_pause(void)
{
	require(machine.now - changed_at >= HALF_CLOCK, "the EEPROM gets 4 us after each change of its lines",
	        "%u ns", (unsigned)(machine.now - changed_at));
}

uint8_t eeprom_read(void)
{
	require_pause();
	return lines | output;
}

static void clock_rises(void)
{
	unsigned header = OPERATION_BITS + card.eeprom_width;

	if (++clocks <= header) {
		received = received << 1 | !!(lines & DATA_IN);
		output = clocks == header ? 0 : DATA_OUT;
		require(clocks != OPERATION_BITS || received == READ_OPERATION, "the EEPROM is only read",
		        "operation %u", received);
		return;
	}
	require(clocks <= header + 16, "the EEPROM is deselected between words", "a 17th bit was asked for");
	output = word(received % (1u << card.eeprom_width)) >> (header + 16 - clocks) & 1 ? DATA_OUT : 0;
}

void eeprom_write(uint8_t value)
{
	bool rises = value & ~lines & CLOCK;

	require_pause();
	require(!rises || (value ^ lines) == CLOCK, "the EEPROM's data is set before its clock rises",
	        "its lines went from %#x to %#x", lines, value);
	changed_at = machine.now;
	lines = value;
	if (!(lines & SELECT))
		clocks = received = 0;
	else if (rises)
		clock_rises();
}

static uint16_t stale, answer;
static uint64_t ready_at;

uint32_t mdi_read(void)
{
	return machine.now >= ready_at ? MDI_READY | answer : stale;
}

/* The link bit stays clear, after the link has been down, until it has been read. */
static uint16_t read_status(void)
{
	static bool was_down = true;
	bool is_down = card.has_no_link || (card.phy[CONTROL] & ASLEEP);
	uint16_t status = ABILITIES | (is_down || was_down ? 0 : LINK);

	was_down = is_down;
	return status;
}

void mdi_write(uint32_t request)
{
	unsigned offset = request >> 16 & 0x1f;

	require(machine.now >= ready_at, "MDI is ready before the next request", "it was busy");
	ready_at = machine.now + random_below(random_below(16) ? 60 * MICROSECOND : 2 * MILLISECOND);
	stale = answer;
	if ((int)(request >> 21 & 0x1f) != card.phy_address) {
		answer = request >> 21 & 1 ? 0xffff : 0; /* an empty address may read as either */
	} else if ((request >> 26 & 3) == MDI_WRITE) {
		require(offset != CONTROL || !(request & RESET_OR_RENEGOTIATE) ||
		                (card.phy[CONTROL] & ASLEEP),
		        "a PHY that is negotiating is left alone", "%#x was written to it", request & 0xffff);
		card.phy[offset] = offset == CONTROL ? request & ~RESET_OR_RENEGOTIATE : request;
	} else {
		answer = offset == STATUS ? read_status() : card.phy[offset];
	}
}
