/* Rebooting. No one way to reset works on every PC, so several are tried. */
#include "arch/x86/cpu.h"

#include "arch/x86/layout.h"
#include "arch/x86/pit.h"
#include "arch/x86/port.h"

#define BIOS_WARM_START_FLAG 0x472
#define KEYBOARD_COMMAND 0x64
#define KEYBOARD_PULSE_RESET 0xfe
#define PCI_RESET 0xcf9
#define PCI_RESET_HARD 0x02
#define PCI_RESET_NOW 0x04

#define BOCHS_SHUTDOWN 0x8900
#define QEMU_ACPI_CONTROL 0x604
#define ACPI_SLEEP 0x2000
#define QEMU_DEBUG_EXIT 0x501 /* a device that the launcher adds, since an ISA PC has no ACPI */

void machine_stop(void)
{
	for (;;)
		__asm__ volatile("cli; hlt");
}

void machine_reset(void)
{
	static const uint16_t empty_table[3];

	*(volatile uint16_t *)physical_to_kernel(BIOS_WARM_START_FLAG) = 0;
	for (int attempt = 0; attempt < 10; attempt++) {
		outb(KEYBOARD_COMMAND, KEYBOARD_PULSE_RESET);
		delay_us(5000);
	}
	outb(PCI_RESET, PCI_RESET_HARD);
	delay_us(50);
	outb(PCI_RESET, PCI_RESET_HARD | PCI_RESET_NOW);
	delay_us(50000);

	/* With no interrupt table, any trap is a triple fault, which the board answers with a reset. */
	__asm__ volatile("lidt %0; int3" : : "m"(empty_table));
	machine_stop();
}

void emulator_power_off(void)
{
	for (const char *letter = "Shutdown"; *letter; letter++)
		outb(BOCHS_SHUTDOWN, *letter);
	outw(QEMU_ACPI_CONTROL, ACPI_SLEEP);
	outb(QEMU_DEBUG_EXIT, 0);
}
