/*
 * Finding an NE2000. The ISA bus cannot list its cards, and writing to ports blindly can upset other cards,
 * so only one ISA address is probed.
 */
#include "drivers/net/ne2000.h"
#include "drivers/pci/pci.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"

#define MOST_CARDS 2
#define PROM_SIZE 32
#define PROM_SIGNATURE 28
#define SIGNATURE_16_BIT 0x57
#define CASCADE_IRQ 2 /* a jumper for this line is wired to line 9 */
#define REROUTED_IRQ 9
#define RING_CAPACITY (8 * KB) /* what can arrive in a burst without overflowing it */

KNOB(isa_port, "ne2000.port", 0x300, 0, 0x3e0, "at boot: where to look for an ISA NE2000; 0 for nowhere");
KNOB(isa_irq, "ne2000.irq", 10, 0, 15, "at boot: its interrupt line");

/*
 * A DP8390 has an ordinary register in page 1 at the offset where page 0 has a counter that reading clears.
 * So after we write ones to the first, a second read of the other must give 0. Few other devices would do
 * that.
 */
static bool looks_like_a_dp8390(const struct ne2000 *chip)
{
	uint8_t command = ne_read(chip, NE_COMMAND);

	if (command == UINT8_MAX)
		return false;
	ne_write(chip, NE_COMMAND, NE_PAGE_1 | NE_REMOTE_NONE | NE_STOP);
	uint8_t before = ne_read(chip, NE_FIRST_COUNTER);
	ne_write(chip, NE_FIRST_COUNTER, UINT8_MAX);
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE);
	ne_read(chip, NE_FIRST_COUNTER);
	if (ne_read(chip, NE_FIRST_COUNTER) == 0)
		return true;
	ne_write(chip, NE_COMMAND, command); /* it is something else: put back what we changed */
	ne_write(chip, NE_FIRST_COUNTER, before);
	return false;
}

/*
 * Each byte of the PROM is the low half of a word. A PCI card is read in words. An ISA card is read in bytes,
 * since it may have only 8 bits: one with 16 then gives each byte twice. Returns false for an 8-bit card,
 * which has other memory.
 */
static bool read_address(struct ne2000 *chip)
{
	uint8_t prom[PROM_SIZE];
	uint32_t saved = hardware_mask();

	ne2000_begin_remote(chip, NE_REMOTE_READ, 0, sizeof prom);
	if (chip->is_isa) {
		for (unsigned i = 0; i < sizeof prom; i++)
			prom[i] = ne_read(chip, NE_DATA);
	} else {
		insw(chip->card.base + NE_DATA, prom, sizeof prom / 2);
	}
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_STOP);
	hardware_unmask(saved);

	for (unsigned i = 0; i < MAC_LENGTH; i++) {
		if (chip->is_isa && prom[2 * i] != prom[2 * i + 1])
			return false;
		chip->card.interface.mac[i] = prom[2 * i];
	}
	if (prom[PROM_SIGNATURE] != SIGNATURE_16_BIT)
		log_printf("ne2000: no signature; taking it for a clone\n");
	return true;
}

static bool probe(struct ne2000 *chip, uint16_t base, uint8_t irq, bool is_isa)
{
	*chip = (struct ne2000){
		.card = { .interface = { .ops = &ne2000_ops,
		                         .model = is_isa ? "NE2000 ISA" : "NE2000 PCI",
		                         .has_link = true,
		                         .largest_burst = RING_CAPACITY },
		          .base = base,
		          .irq = irq == CASCADE_IRQ ? REROUTED_IRQ : irq },
		.is_isa = is_isa,
	};
	log_printf("ne2000: probing port %#x\n", base);
	if (!looks_like_a_dp8390(chip) || !ne2000_reset(chip, is_isa ? NE_BYTE_TRANSFERS : NE_WORD_TRANSFERS))
		return false;
	if (!read_address(chip)) {
		log_printf("ne2000: 8-bit cards are not supported\n");
		return false;
	}
	card_register(&chip->card);
	return true;
}

static bool is_ne2000(const struct pci_device *device)
{
	static const uint32_t identifiers[] = { 0x10ec8029, 0x10500940, 0x10505a5a, 0x11f61401,
		                                0x8e2e3000, 0x4a145000, 0x11060926, 0x10bd0e34 };

	for (unsigned i = 0; i < ARRAY_SIZE(identifiers); i++)
		if (identifiers[i] == ((uint32_t)device->vendor << 16 | device->device))
			return true;
	return false;
}

void ne2000_init(void)
{
	static struct ne2000 chips[MOST_CARDS];
	unsigned count = 0;

	for (unsigned i = 0; i < pci_device_count && count < MOST_CARDS; i++) {
		const struct pci_device *device = &pci_devices[i];

		if (is_ne2000(device) && pci_port_base(device, 0)) {
			pci_enable(device, PCI_COMMAND_PORTS);
			count += probe(&chips[count], pci_port_base(device, 0), device->irq, false);
		}
	}
	if (isa_port && count == 0)
		probe(&chips[count], isa_port, isa_irq, true);
}
