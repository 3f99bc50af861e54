/* Traps: exceptions, interrupts and system calls, which all enter the kernel through entry.asm. */
#pragma once

#include "arch/x86/gdt.h"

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

/* Loads the interrupt descriptor table (IDT), which says where each trap goes, and makes it read-only. */
void idt_init(void);

extern uint32_t syscall_limit; /* calls from this number on go to syscall_slowly() */

/* Whether a page fault at this address is the Pentium's F00F bug, and so stands for an invalid opcode. */
bool fault_is_f00f(uintptr_t address);

/* What an exception means to a program, by vector. One that has no name is a protection fault. */
extern const struct exception {
	const char *name;
	int signal, code;
} exceptions[TRAP_FIRST_IRQ];

/* The kernel's entry points, in kern/sys/trap.c. Each is called with interrupts masked. */
void trap_dispatch(struct trap_frame *frame);
void trap_do_pending_work(struct trap_frame *frame); /* before a return to user mode, if work_pending */
NORETURN void trap_double_fault(void);
