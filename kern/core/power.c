/* Stopping and restarting the machine. */

#include "arch/x86/cpu.h"
#include "arch/x86/pit.h"
#include "drivers/usb/usb.h"
#include "drivers/usermode/usermode.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/net/net.h"

#define READING_SECONDS 4

KNOB(in_emulator, "power.emulator", 0, 0, 1, "this is Bochs or QEMU, so halt may switch it off");

void power_off(const char *last_words)
{
	interrupts_disable();
	if (last_words)
		log_printf("%s\n", last_words);
	if (in_emulator)
		emulator_power_off();
	machine_stop();
}

void power_restart(const char *last_words, bool pause)
{
	interrupts_disable();
	/* A device that does DMA would go on writing to the memory of whatever boots next. */
	net_stop();
	usermode_stop();
	usb_stop();
	log_printf("Restarting.\n%s%s", last_words, *last_words ? "\n" : "");
	if (pause)
		delay_us(READING_SECONDS * 1000000);
	machine_reset();
}
