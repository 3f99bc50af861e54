/* Finding a Pro/100, starting it, and starting it again if it stops. */
#include "drivers/net/pro100.h"

#include "kern/core/kstat.h"
#include "kern/core/log.h"

#define VENDOR_INTEL 0x8086
#define USUAL_CARD 0x1229
#define LAST_82557_REVISION 3
#define LOCK_UP_SECONDS 2

/* Bytes of the configuration, and bits in them. */
#define CONFIGURE_MEDIA 8
#define CONFIGURE_CARRIER 15
#define CONFIGURE_DUPLEX 19
#define MEDIA_MII 0x01
#define CARRIER_WITHOUT_MII 0x80
#define DUPLEX_NO_WAKE_ON_LAN 0x02  /* or the chip would treat a "magic packet" as a wake-up call */
#define DUPLEX_NO_FLOW_CONTROL 0x04 /* flow control's interrupts are known to lock up cards */

COUNTER(restarts, "pro100.restarts", "times that the watchdog reset the card");
COUNTER(lock_up_cures, "pro100.nudges", "multicast set-ups sent in case the receiver had locked up");

static bool configure(struct pro100 *chip)
{
	/*
	 * Bad frames are dropped, short ones padded, and the PHY sets the duplex. Many of the other bits are
	 * fixed.
	 */
	static const uint8_t configuration[] = { 22,        0x08, 0,    0,    0,    0,   0x32, 0x07,
		                                 MEDIA_MII, 0,    0x2e, 0,    0x60, 0,   0xf2, 0x48,
		                                 0,         0x40, 0xf2, 0x80, 0x3f, 0x05 };
	uint8_t *parameters = memcpy(chip->setup->parameters, configuration, sizeof configuration);

	if (!chip->is_82557)
		parameters[CONFIGURE_DUPLEX] |= DUPLEX_NO_FLOW_CONTROL | DUPLEX_NO_WAKE_ON_LAN;
	if (chip->phy < 0) {
		parameters[CONFIGURE_MEDIA] &= ~MEDIA_MII;
		parameters[CONFIGURE_CARRIER] |= CARRIER_WITHOUT_MII;
	}
	if (!pro100_run(chip, chip->setup, BLOCK_CONFIGURE))
		return false;
	memcpy(parameters, chip->card.interface.mac, MAC_LENGTH);
	return pro100_run(chip, chip->setup, BLOCK_SET_ADDRESS);
}

static bool restart(struct pro100 *chip)
{
	/* Every pointer that the chip is given is added to one of these two bases. */
	pro100_reset(chip);
	if (!pro100_command(chip, COMMAND_CU_BASE, 0) || !pro100_command(chip, COMMAND_RU_BASE, 0) ||
	    !configure(chip)) {
		pro100_reset(chip);
		chip->has_failed = true;
		return false;
	}
	pro100_frames_start(chip);
	return true;
}

static int start(struct interface *interface)
{
	struct pro100 *chip = pro100_of(interface);

	if (!chip->setup && !(chip->setup = hardware_dma_page()))
		return -ENOMEM;
	if (!chip->frames && pro100_frames_create(chip) < 0)
		return -ENOMEM;
	if (!restart(chip)) {
		log_printf("%s: the card does not carry out commands; can this slot be a bus master?\n",
		           interface->name);
		return -EIO;
	}
	interface->has_link = pro100_has_link(chip);
	card_start_timer(&chip->card);
	return 0;
}

static void stop(struct interface *interface)
{
	card_stop_timer(&pro100_of(interface)->card);
	pro100_reset(pro100_of(interface));
}

/* An erratum: noise on the cable can lock up an 82557's receiver. Any multicast set-up unlocks it. */
static void guard_against_lock_up(struct pro100 *chip)
{
	uint32_t frames = chip->card.interface.frames_in;

	chip->silent_seconds = frames == chip->frames_seen ? chip->silent_seconds + 1 : 0;
	chip->frames_seen = frames;
	if (chip->silent_seconds >= LOCK_UP_SECONDS) {
		chip->silent_seconds = 0;
		lock_up_cures++;
		pro100_set_multicast(chip);
	}
}

/* Runs once a second. Resets a card that has stopped accepting commands, or stopped sending. */
static void watchdog(struct pro100 *chip)
{
	chip->card.interface.has_link = pro100_has_link(chip);
	if (chip->has_failed || !pro100_check_frames(chip)) {
		restarts++;
		restart(chip);
	} else if (chip->may_lock_up) {
		guard_against_lock_up(chip);
	}
}

static bool serve(struct interface *interface, unsigned budget)
{
	struct pro100 *chip = pro100_of(interface);

	if (chip->card.check_is_due) {
		chip->card.check_is_due = false;
		watchdog(chip);
	}
	return chip->has_failed || pro100_move_frames(chip, budget);
}

static bool service(struct interface *interface, unsigned budget)
{
	return card_service(interface, budget, serve);
}

bool is_pro100(const struct pci_device *device)
{
	static const struct {
		uint16_t first, last;
	} identifiers[] = { { 0x1029, 0x1029 },         { 0x1030, 0x1034 }, { 0x1038, 0x103e },
		            { 0x1050, 0x1057 },         { 0x1059, 0x1059 }, { 0x1064, 0x106b },
		            { 0x1091, 0x1095 },         { 0x10fe, 0x10fe }, { 0x1209, 0x1209 },
		            { USUAL_CARD, USUAL_CARD }, { 0x2449, 0x2449 }, { 0x2459, 0x2459 },
		            { 0x245d, 0x245d },         { 0x27dc, 0x27dc } };

	for (unsigned i = 0; device->vendor == VENDOR_INTEL && i < ARRAY_SIZE(identifiers); i++)
		if (device->device >= identifiers[i].first && device->device <= identifiers[i].last)
			return true;
	return false;
}

static bool probe(struct pro100 *chip, const struct pci_device *device)
{
	static const struct interface_ops ops = { start, stop, pro100_transmit, service };
	uint16_t phy_word;

	*chip = (struct pro100){
		.card = { .interface = { .ops = &ops, .model = PRO100_MODEL },
		          .base = pci_port_base(device, PRO100_PORTS_REGISTER),
		          .irq = device->irq },
		.is_82557 = device->device == USUAL_CARD && device->revision <= LAST_82557_REVISION,
	};
	log_printf("pro100: probing port %#x\n", chip->card.base);
	if (!chip->card.base) {
		log_printf("pro100: the BIOS has given it no ports\n");
		return false;
	}
	pci_enable(device, PCI_COMMAND_PORTS);
	pro100_reset(chip);
	if (!pro100_read_eeprom(chip, &phy_word)) {
		log_printf("pro100: its EEPROM has no usable address\n");
		return false;
	}
	pci_enable(device, PCI_COMMAND_MASTER);
	pro100_start_phy(chip, phy_word);
	chip->card.interface.has_link = pro100_has_link(chip);
	card_register(&chip->card);
	return true;
}

void pro100_init(void)
{
	static struct pro100 chips[PRO100_MOST_CARDS];
	unsigned count = 0;

	for (unsigned i = 0; i < pci_device_count && count < PRO100_MOST_CARDS; i++)
		if (is_pro100(&pci_devices[i]) && probe(&chips[count], &pci_devices[i]))
			count++;
}
