/* Traps: exceptions, interrupts and system calls, which all enter the kernel through entry.asm. */
#pragma once

#include "kern/lib/base.h"

#define KERNEL_CODE_SELECTOR 0x08
#define KERNEL_STACK_SELECTOR 0x10
#define USER_CODE_SELECTOR 0x1b
#define DATA_SELECTOR 0x23   /* one flat segment serves user and kernel data; paging protects the kernel */
#define THREAD_SELECTOR 0x3b /* the same, but starting at a program's thread-local variables */

enum trap_vector {
	TRAP_DIVIDE = 0,
	TRAP_DEBUG = 1,
	TRAP_NMI = 2,
	TRAP_BREAKPOINT = 3,
	TRAP_OVERFLOW = 4,
	TRAP_INVALID_OPCODE = 6,
	TRAP_NO_FPU = 7,
	TRAP_DOUBLE_FAULT = 8,
	TRAP_PROTECTION = 13,
	TRAP_PAGE_FAULT = 14,
	TRAP_FPU_ERROR = 16,
	TRAP_ALIGNMENT = 17,
	TRAP_FIRST_IRQ = 32,
	TRAP_LAST_IRQ = 47,
	TRAP_SYSCALL = 0x80,
};

#define PAGE_FAULT_WRITE 2 /* in a page fault's error code */

/* The interrupted registers, in the order that the stack holds them. */
struct trap_frame {
	uint32_t edi, esi, ebp, unused, ebx, edx, ecx, eax; /* by pusha */
	uint32_t gs;
	uint32_t vector;
	uint32_t error;           /* an exception's error code, or a system call's number */
	uint32_t eip, cs, eflags; /* by the processor */
	uint32_t esp, ss;         /* only in a trap from user mode */
};

static inline bool trap_is_from_user(const struct trap_frame *frame)
{
	return (frame->cs & 3) != 0;
}

static inline uintptr_t page_fault_address(void)
{
	uintptr_t address;

	__asm__ volatile("movl %%cr2, %0" : "=r"(address));
	return address;
}

static inline uint16_t fs_read(void)
{
	uint16_t selector;

	__asm__ volatile("movw %%fs, %0" : "=r"(selector));
	return selector;
}

static inline void fs_load(uint16_t selector)
{
	__asm__ volatile("movw %0, %%fs" : : "r"(selector) : "memory");
}

/* Loads the segment, task and interrupt tables. */
void descriptors_init(void);

/* Takes effect when %fs or %gs is next loaded, as %gs is on every way back to user mode. */
void thread_segment_set(uintptr_t base);

/* A bit for each port, clear if a program may use it. A map is a variable that is declared with PORT_MAPS. */
#define PORT_MAP_SIZE 8192
#define TASK_SEGMENT_SPAN 0xd000 /* far enough to take in the maps; see boot/kernel.ld */
#define PORT_MAPS __attribute__((aligned(PAGE_SIZE), section(".bss.port_maps")))

/* With null, user mode can use no port. */
void port_map_set(const uint8_t *map);

extern uint32_t syscall_limit; /* calls from this number on go to syscall_slowly() */

/* Makes the interrupt table read-only, against the Pentium's F00F bug. */
void descriptors_protect(void);

/* Whether a page fault at this address is the F00F bug, and so stands for an invalid opcode. */
bool fault_is_f00f(uintptr_t address);

/* Where the processor finds the kernel stack, when it traps from user mode. */
extern struct task_segment {
	uint32_t previous, esp0, ss0, unused[4];
	uint32_t cr3, eip, eflags, eax, ecx, edx, ebx, esp, ebp, esi, edi;
	uint32_t es, cs, ss, ds, fs, gs, ldt;
	uint16_t debug_trap, port_map;
} task_segment;

/* The kernel's entry points, in kern/sys/trap.c. Each is called with interrupts masked. */
void trap_dispatch(struct trap_frame *frame);
void trap_attend(struct trap_frame *frame); /* before a return to user mode, if attention_needed */
NORETURN void trap_double_fault(uintptr_t eip, uintptr_t ebp, uintptr_t esp);
