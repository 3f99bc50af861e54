/* The PCI bus, if there is one. The BIOS has already given each device its ports and its interrupt line. */
#pragma once

#include "kern/lib/base.h"

#define PCI_COMMAND 0x04
#define PCI_COMMAND_PORTS 0x1
#define PCI_COMMAND_MASTER 0x4

#define PCI_BAR(index) (0x10 + 4 * (index))
#define PCI_BAR_IS_PORTS 1

#define PCI_NO_IRQ 0

struct pci_device {
	uint8_t bus, slot, function;
	uint16_t vendor, device;
	uint8_t class, subclass, interface, revision;
	uint8_t irq; /* 1 to 15, or PCI_NO_IRQ: then the driver has to poll */
};

/* Both are 0 on a board without PCI. */
extern unsigned pci_mechanism, pci_device_count;
extern struct pci_device pci_devices[];

/* Finds the devices. */
void pci_init(void);

/* Configuration space. `size` is 1, 2 or 4 bytes, and `offset` a multiple of it. Safe in an interrupt. */
uint32_t pci_read(const struct pci_device *device, uint8_t offset, unsigned size);
void pci_write(const struct pci_device *device, uint8_t offset, unsigned size, uint32_t value);

/* The first port of base address register (BAR) `index`; 0 if that is unassigned or names memory. */
uint16_t pci_port_base(const struct pci_device *device, unsigned index);

/* Turns on these PCI_COMMAND bits. */
void pci_enable(const struct pci_device *device, uint16_t bits);
