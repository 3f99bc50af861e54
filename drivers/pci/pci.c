/*
 * PCI enumeration: finding the devices by reading their configuration space.
 *
 * That space is reached through I/O ports, by configuration mechanism 1 or 2. The earliest boards have only
 * the second, and most 486s have neither. The ports of either may belong to something else, so we trust a
 * mechanism only if it finds a device that every PC has.
 */
#include "drivers/pci/pci.h"

#include "drivers/hardware.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"

#define ADDRESS_PORT 0xcf8 /* mechanism 2 has a key and the function here */
#define BUS_PORT 0xcfa     /* mechanism 2 */
#define MECHANISM_PORT 0xcfb
#define DATA_PORT 0xcfc /* mechanism 1 */
#define ADDRESS_ENABLE 0x80000000
#define MECHANISM_2_KEY 0xf0
#define MECHANISM_2_WINDOW 0xc000

/* Configuration registers. */
#define IDENTITY 0x00
#define CLASS_AND_REVISION 0x08
#define LATENCY_TIMER 0x0d
#define HEADER_TYPE 0x0e
#define SECONDARY_BUS 0x19 /* of a bridge */
#define INTERRUPT_LINE 0x3c

#define HEADER_MANY_FUNCTIONS 0x80
#define CLASS_DISPLAY 3
#define CLASS_BRIDGE 6
#define SUBCLASS_HOST_BRIDGE 0
#define SUBCLASS_PCI_BRIDGE 4
#define VENDOR_INTEL 0x8086
#define VENDOR_COMPAQ 0x0e11

#define FUNCTIONS 8
#define MOST_DEVICES 48
#define SHORTEST_LATENCY 16 /* bus cycles that a master may keep the bus; with fewer it can fall behind */
#define USUAL_LATENCY 64

unsigned pci_mechanism, pci_device_count;
struct pci_device pci_devices[MOST_DEVICES];

KNOB(enabled, "pci.enabled", 1, 0, 1, "at boot: look for a PCI bus");

/*
 * IDE controllers that fetch a drive's data ahead of the processor, and sometimes corrupt it. That is turned
 * off here, and not by the IDE driver, because a driver that runs as a process may not write to configuration
 * space.
 */
static const struct quirk {
	const char *name;
	uint16_t vendor, device;
	uint8_t offset, size; /* of the register that controls read-ahead */
	uint16_t clear, set;  /* the bits of it that turn that off */
} quirks[] = {
	{ "RZ1000", 0x1042, 0x1000, .offset = 0x40, .size = 2, .clear = 0x2000 },
	{ "RZ1000", 0x1042, 0x1001, .offset = 0x40, .size = 2, .clear = 0x2000 },
	{ "CMD640", 0x1095, 0x0640, .offset = 0x51, .size = 1, .set = 0xc0 }, /* the first channel's drives */
	{ NULL, 0x1095, 0x0640, .offset = 0x57, .size = 1, .set = 0x0c },     /* and the second's */
};

/*
 * Returns the port at which a register can now be reached. The address and the data are separate accesses, so
 * interrupts must be masked until deselect().
 */
static uint16_t select_register(const struct pci_device *device, uint8_t offset)
{
	if (pci_mechanism == 1) {
		outl(ADDRESS_PORT, ADDRESS_ENABLE | device->bus << 16 | device->slot << 11 |
		                           device->function << 8 | (offset & ~3));
		return DATA_PORT + offset % 4;
	}
	outb(ADDRESS_PORT, MECHANISM_2_KEY | device->function << 1);
	outb(BUS_PORT, device->bus);
	return MECHANISM_2_WINDOW | device->slot << 8 | offset;
}

/* Mechanism 2's window would otherwise hide any real ports from 0xC000 up. */
static void deselect(void)
{
	if (pci_mechanism == 2)
		outb(ADDRESS_PORT, 0);
}

uint32_t pci_read(const struct pci_device *device, uint8_t offset, unsigned size)
{
	uint32_t saved = hardware_mask();
	uint16_t port = select_register(device, offset);
	uint32_t value = size == 1 ? inb(port) : size == 2 ? inw(port) : inl(port);

	deselect();
	hardware_unmask(saved);
	return value;
}

void pci_write(const struct pci_device *device, uint8_t offset, unsigned size, uint32_t value)
{
	uint32_t saved = hardware_mask();
	uint16_t port = select_register(device, offset);

	if (size == 1)
		outb(port, value);
	else if (size == 2)
		outw(port, value);
	else
		outl(port, value);
	deselect();
	hardware_unmask(saved);
}

uint16_t pci_port_base(const struct pci_device *device, unsigned index)
{
	uint32_t base = pci_read(device, PCI_BAR(index), 4);

	return (base & PCI_BAR_IS_PORTS) && base <= UINT16_MAX ? base & ~3u : 0;
}

void pci_enable(const struct pci_device *device, uint16_t bits)
{
	pci_write(device, PCI_COMMAND, 2, pci_read(device, PCI_COMMAND, 2) | bits);
	if ((bits & PCI_COMMAND_MASTER) && pci_read(device, LATENCY_TIMER, 1) < SHORTEST_LATENCY)
		pci_write(device, LATENCY_TIMER, 1, USUAL_LATENCY);
}

static void scan_slot(uint8_t bus, uint8_t slot)
{
	for (uint8_t function = 0; function < FUNCTIONS && pci_device_count < MOST_DEVICES; function++) {
		struct pci_device device = { .bus = bus, .slot = slot, .function = function };
		uint32_t identity = pci_read(&device, IDENTITY, 4);
		bool exists = (uint16_t)identity != 0 && (uint16_t)identity != UINT16_MAX;

		if (exists) {
			uint32_t class = pci_read(&device, CLASS_AND_REVISION, 4);
			uint8_t line = pci_read(&device, INTERRUPT_LINE, 1);

			device.vendor = identity;
			device.device = identity >> 16;
			device.revision = class;
			device.interface = class >> 8;
			device.subclass = class >> 16;
			device.class = class >> 24;
			device.irq = line <= 15 ? line : PCI_NO_IRQ;
			pci_devices[pci_device_count++] = device;
		}
		/* A device with one function may answer to every function's number. */
		if (function == 0 && !(exists && pci_read(&device, HEADER_TYPE, 1) & HEADER_MANY_FUNCTIONS))
			break;
	}
}

static void scan_bus(uint8_t bus)
{
	for (uint8_t slot = 0; slot < (pci_mechanism == 1 ? 32 : 16); slot++)
		scan_slot(bus, slot);
}

/* Scans bus 0, and forgets what it found unless that looks like a PC. */
static bool try_mechanism(unsigned mechanism)
{
	pci_mechanism = mechanism;
	scan_bus(0);
	for (const struct pci_device *device = pci_devices; device < pci_devices + pci_device_count; device++)
		if (device->vendor == VENDOR_INTEL || device->vendor == VENDOR_COMPAQ ||
		    device->class == CLASS_DISPLAY ||
		    (device->class == CLASS_BRIDGE && device->subclass == SUBCLASS_HOST_BRIDGE))
			return true;
	pci_mechanism = pci_device_count = 0;
	return false;
}

static bool mechanism_1_answers(void)
{
	outb(MECHANISM_PORT, 1);
	uint32_t before = inl(ADDRESS_PORT);
	outl(ADDRESS_PORT, ADDRESS_ENABLE);
	bool answers = inl(ADDRESS_PORT) == ADDRESS_ENABLE;
	outl(ADDRESS_PORT, before);
	return answers;
}

static bool mechanism_2_answers(void)
{
	outb(MECHANISM_PORT, 0);
	outb(ADDRESS_PORT, 0);
	outb(BUS_PORT, 0);
	return inb(ADDRESS_PORT) == 0 && inb(BUS_PORT) == 0;
}

static void apply_quirk(const struct pci_device *device, const struct quirk *quirk)
{
	if (device->vendor != quirk->vendor || device->device != quirk->device)
		return;
	if (quirk->name)
		log_printf("pci: turning off the %s's read-ahead\n", quirk->name);
	pci_write(device, quirk->offset, quirk->size,
	          (pci_read(device, quirk->offset, quirk->size) & ~quirk->clear) | quirk->set);
}

void pci_init(void)
{
	if (!enabled)
		return;
	log_printf("pci: probing\n");
	if (!(mechanism_1_answers() && try_mechanism(1)) && !(mechanism_2_answers() && try_mechanism(2))) {
		log_printf("pci: none\n");
		return;
	}

	/* A breadth-first search: the list grows as we go, so this reaches the bridges behind bridges too. */
	for (unsigned found = 0; found < pci_device_count; found++) {
		const struct pci_device *device = &pci_devices[found];

		for (unsigned i = 0; i < ARRAY_SIZE(quirks); i++)
			apply_quirk(device, &quirks[i]);
		if (device->class == CLASS_BRIDGE && device->subclass == SUBCLASS_PCI_BRIDGE &&
		    pci_read(device, SECONDARY_BUS, 1) > device->bus)
			scan_bus(pci_read(device, SECONDARY_BUS, 1));
	}
	log_printf("pci: mechanism %u, %u devices\n", pci_mechanism, pci_device_count);
}
