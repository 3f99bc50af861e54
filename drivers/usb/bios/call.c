/*
 * Calling the BIOS (int 13h) in real mode. For as long as a call takes, the BIOS gets back the timer and the
 * interrupt lines that it had before the kernel started.
 */
#include "drivers/usb/bios/call.h"

#include "arch/x86/cpu.h"
#include "arch/x86/paging.h"
#include "arch/x86/pic.h"
#include "arch/x86/pit.h"
#include "arch/x86/port.h"
#include "kern/core/log.h"
#include "kern/lib/string.h"

#define FLAG_CARRY 0x001 /* set for failure */
#define FLAG_INTERRUPTS 0x200
/* These stay masked: the BIOS would answer Ctrl-Alt-Del with a reset, in the middle of a write. */
#define KEYBOARD_AND_MOUSE_LINES (1 << 1 | 1 << 12)

#define BIOS_TIMER_MODE 0x36    /* a square wave */
#define BIOS_TIMER_PERIOD 65536 /* 18.2 times a second */

extern const char real_mode_stub[], real_mode_stub_end[];

/* Sets the masks of all 16 interrupt lines, and returns the old ones. */
static uint16_t pic_exchange_masks(uint16_t masks)
{
	uint16_t old = inb(PIC_MASTER + 1) | inb(PIC_SLAVE + 1) << 8;

	outb(PIC_MASTER + 1, masks);
	outb(PIC_SLAVE + 1, masks >> 8);
	outb(PIC_MASTER, PIC_SHOW_REQUESTS); /* the BIOS may have left either showing something else */
	outb(PIC_SLAVE, PIC_SHOW_REQUESTS);
	return old;
}

/*
 * The stub turns paging off while it runs, so it needs an identity mapping: its virtual address is its
 * physical.
 */
static bool run_stub(void)
{
	uint32_t directory = paging_loaded_directory;

	memcpy(physical_to_kernel(BIOS_STUB), real_mode_stub,
	       (uintptr_t)real_mode_stub_end - (uintptr_t)real_mode_stub);
	kernel_directory[0] = kernel_directory[KERNEL_BASE / TABLE_SPAN];
	paging_load(kernel_to_physical(kernel_directory));
	bool in_time = ((bool (*)(void))BIOS_STUB)();
	kernel_directory[0] = 0;
	paging_load(directory);
	return in_time;
}

bool bios_disk_call(struct bios_registers *registers)
{
	static bool hung;
	struct bios_registers *shared = physical_to_kernel(BIOS_REGISTERS);

	if (hung)
		return false;
	*shared = *registers;
	shared->flags = FLAG_INTERRUPTS | FLAG_CARRY;

	uint32_t saved = interrupts_save();
	uint16_t masks = pic_exchange_masks(pic_bios_masks | KEYBOARD_AND_MOUSE_LINES);
	pit_program(BIOS_TIMER_MODE, BIOS_TIMER_PERIOD);
	hung = !run_stub();
	pit_start();
	pic_exchange_masks(masks);
	interrupts_restore(saved);

	if (hung)
		log_printf("bios: no answer in 20 seconds\n");
	*registers = *shared;
	return !hung && !(registers->flags & FLAG_CARRY);
}
