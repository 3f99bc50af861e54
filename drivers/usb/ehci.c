/*
 * EHCI, the host controller of USB 2, shares its sockets with UHCI or OHCI companions, and has them for as
 * long as it is marked as configured. We only take it from the BIOS and switch it off. Fast sticks then work
 * at 12 Mb/s.
 */
#include "drivers/usb/host.h"
#include "drivers/usb/mmio.h"

#define CAPABILITY_LENGTH 0x00 /* the low byte; the other registers follow the capabilities */
#define CAPABILITY_PARAMETERS 0x08
#define COMMAND 0x00
#define COMMAND_RUN 0x1
#define COMMAND_RESET 0x2
#define STATUS 0x04
#define STATUS_HALTED 0x1000
#define INTERRUPT_ENABLE 0x08
#define CONFIGURED 0x40
#define HALT_LIMIT_US 20000
#define RESET_LIMIT_US 250000

/*
 * The extended capabilities, a linked list in PCI configuration space. An entry starts with a byte for its
 * kind and a byte that locates the next.
 */
#define FIRST_EXTENSION 0x40
#define MOST_EXTENSIONS 48
#define KIND_LEGACY 1
#define LEGACY_BIOS_OWNS 2
#define LEGACY_SYSTEM_OWNS 3
#define LEGACY_TRAPS 4

/* The legacy hand-off. If the BIOS does not let go in time, we take the controller anyway. */
static void take_from_bios(const struct pci_device *pci, uint8_t entry)
{
	for (int i = 0; i < MOST_EXTENSIONS && entry >= FIRST_EXTENSION; i++) {
		if (pci_read(pci, entry, 1) == KIND_LEGACY) {
			pci_write(pci, entry + LEGACY_SYSTEM_OWNS, 1, 1);
			if (!SPIN_UNTIL(!(pci_read(pci, entry + LEGACY_BIOS_OWNS, 1) & 1), HAND_OFF_LIMIT_US))
				pci_write(pci, entry + LEGACY_BIOS_OWNS, 1, 0);
			pci_write(pci, entry + LEGACY_TRAPS, 4, 0);
			return;
		}
		entry = pci_read(pci, entry + 1, 1);
	}
}

const char *ehci_release_ports(const struct pci_device *pci)
{
	uintptr_t capabilities;
	const char *problem = host_map_registers(pci, &capabilities);

	if (problem)
		return problem;
	take_from_bios(pci, hardware_read_memory(capabilities + CAPABILITY_PARAMETERS) >> 8);

	uintptr_t registers = capabilities + (uint8_t)hardware_read_memory(capabilities + CAPABILITY_LENGTH);
	hardware_write_memory(registers + INTERRUPT_ENABLE, 0);
	hardware_write_memory(registers + COMMAND, hardware_read_memory(registers + COMMAND) & ~COMMAND_RUN);
	bool halted = SPIN_UNTIL(hardware_read_memory(registers + STATUS) & STATUS_HALTED, HALT_LIMIT_US);
	hardware_write_memory(registers + CONFIGURED, 0);
	if (!halted)
		return "it does not halt";

	/* That should have been enough, but QEMU's lets go only when it is reset. */
	hardware_write_memory(registers + COMMAND, COMMAND_RESET);
	bool ready = SPIN_UNTIL(!(hardware_read_memory(registers + COMMAND) & COMMAND_RESET), RESET_LIMIT_US);
	return ready ? NULL : "it does not come out of reset";
}
