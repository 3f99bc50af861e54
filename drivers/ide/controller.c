/* Finds the bus master that belongs to a standard channel. No other part of the driver knows about PCI. */
#include "drivers/ide/drive.h"
#include "drivers/pci/pci.h"

#define CLASS_STORAGE 1
#define SUBCLASS_IDE 1
#define INTERFACE_NATIVE(channel) (1 << 2 * (channel)) /* it is not at the standard ports */
#define INTERFACE_BUS_MASTER 0x80
#define BUS_MASTER_BASE 4 /* which base address register */
#define PORTS_PER_CHANNEL 8

static bool serves(const struct pci_device *device, unsigned channel)
{
	return device->class == CLASS_STORAGE && device->subclass == SUBCLASS_IDE &&
	       device->interface & INTERFACE_BUS_MASTER && !(device->interface & INTERFACE_NATIVE(channel)) &&
	       pci_read(device, PCI_COMMAND, 2) & PCI_COMMAND_PORTS;
}

uint16_t bus_master_find(unsigned channel)
{
	for (const struct pci_device *device = pci_devices; device < pci_devices + pci_device_count;
	     device++) {
		uint16_t base = serves(device, channel) ? pci_port_base(device, BUS_MASTER_BASE) : 0;

		if (base) {
			/* Whoever had the engines before us may have been cut short. */
			hardware_write(base + ENGINE_COMMAND, 0);
			hardware_write(base + PORTS_PER_CHANNEL + ENGINE_COMMAND, 0);
			pci_enable(device, PCI_COMMAND_MASTER);
			return base + channel * PORTS_PER_CHANNEL;
		}
	}
	return 0;
}
