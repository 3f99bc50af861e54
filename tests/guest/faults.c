/* A program that goes wrong gets a signal, and takes nothing else down with it. */
#include <setjmp.h>

#include "support/harness.h"

#define KERNEL_ADDRESS 0xc0100000
#define TRAP_FLAG "0x100"
#define NESTED_TASK_FLAG "0x4000"

/* Offsets in a handler's ucontext. */
enum { SAVED_EIP = 76, SAVED_CS = 80, SAVED_EFLAGS = 84, SAVED_SS = 92, SAVED_DS = 32 };

/* Runs some instructions in a child, which must die of the signal. */
#define expect_fault(instructions, signal)                                      \
	do {                                                                    \
		note("%s", instructions);                                       \
		spawn(child)                                                    \
			__asm__ volatile(instructions ::: "eax", "ecx", "edx"); \
		expect_killed(child, signal);                                   \
	} while (0)

static const char constant[] = "constant";
static char *missing_page;
static siginfo_t latest_info;
static sigjmp_buf recovery;
static int spoilt_offset;
static uint32_t spoilt_value;

static void poke(uintptr_t address)
{
	__asm__ volatile("movb $1, (%0)" ::"r"(address) : "memory");
}

static void catch_with_info(int number, void (*handler)(int, siginfo_t *, void *))
{
	must(sigaction(number, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO }, NULL));
}

CASE(addresses, "memory that is absent, read-only or the kernel's gives SIGSEGV")
{
	expect_fault("movl 0, %%eax", SIGSEGV);
	expect_fault("xor %%eax, %%eax; call *%%eax", SIGSEGV);
	expect_fault("movl 0xc0100000, %%eax", SIGSEGV);
	expect_fault("movl %%eax, 0xc0100000", SIGSEGV);
	expect_fault("movl 0xfffffffc, %%eax", SIGSEGV);
	expect_fault("1: movb $0, 1b", SIGSEGV);
	spawn(writer)
		poke((uintptr_t)constant);
	expect_killed(writer, SIGSEGV);
}

CASE(instructions, "each of the processor's exceptions becomes the signal that Linux sends")
{
	expect_fault("xor %%ecx, %%ecx; div %%ecx", SIGFPE);
	expect_fault("ud2", SIGILL);
	expect_fault("int3", SIGTRAP);
	expect_fault("pushf; orl $" TRAP_FLAG ", (%%esp); popf; nop; nop", SIGTRAP);
	expect_fault("mov $0x7f, %%al; inc %%al; into", SIGSEGV);
	expect_fault("mov $0xfff3, %%eax; mov %%eax, %%ds", SIGSEGV);
}

CASE(privilege, "a program cannot halt, mask interrupts, use ports or raise other interrupts")
{
	expect_fault("hlt", SIGSEGV);
	expect_fault("cli", SIGSEGV);
	expect_fault("inb $0x80, %%al", SIGSEGV);
	expect_fault("mov %%cr0, %%eax", SIGSEGV);
	expect_fault("int $0x20", SIGSEGV);
	expect_fault("int $14", SIGSEGV);
}

CASE(odd_state, "a system call works whatever the flags and data segments hold, and keeps the registers")
{
	int result = SYS_getpid, b = 1, c = 2, d = 3, s = 4;

	__asm__ volatile("pushf; push %%ds; push %%es; push $0; pop %%ds; push $0; pop %%es;"
	                 "pushf; orl $" NESTED_TASK_FLAG ", (%%esp); popf; std; int $0x80;"
	                 "pop %%es; pop %%ds; popf"
	                 : "+a"(result), "+b"(b), "+c"(c), "+d"(d), "+S"(s));
	expect_equal(result, getpid());
	expect(b == 1 && c == 2 && d == 3 && s == 4);
}

static void recover(int number, siginfo_t *info, void *context)
{
	(void)context;
	latest_info = *info;
	siglongjmp(recovery, number);
}

CASE(siginfo, "a handler learns which address faulted, and whether it was absent or forbidden")
{
	enum { ABSENT = 1, FORBIDDEN = 2 };

	catch_with_info(SIGSEGV, recover);
	if (sigsetjmp(recovery, true) == 0)
		poke(0x123);
	expect_equal((uintptr_t)latest_info.si_addr, 0x123);
	expect_equal(latest_info.si_code, ABSENT);
	if (sigsetjmp(recovery, true) == 0)
		poke((uintptr_t)constant);
	expect(latest_info.si_addr == constant);
	expect_equal(latest_info.si_code, FORBIDDEN);
}

static void supply_page(int number)
{
	count_signal(number);
	syscall(SYS_brk, missing_page + PAGE);
}

CASE(retry, "when a handler has mended the cause, the instruction runs again")
{
	missing_page = grow_heap(0);
	set_action(SIGSEGV, supply_page, 0);
	poke((uintptr_t)missing_page);
	expect_equal(times_caught[SIGSEGV], 1);
	expect_equal(*missing_page, 1);
}

CASE(cannot_be_ignored, "a fault kills even if its signal is ignored or blocked")
{
	set_action(SIGSEGV, SIG_IGN, 0);
	expect_fault("movl 0, %%eax", SIGSEGV);
	set_action(SIGILL, count_signal, 0);
	block_signal(SIGILL);
	expect_fault("ud2", SIGILL);
}

CASE(undeliverable, "a handler that has no stack, or no code, ends in SIGSEGV")
{
	set_action(SIGILL, count_signal, 0);
	set_action(SIGSEGV, count_signal, 0);
	expect_fault("mov $0x1000, %%esp; ud2", SIGSEGV);
	expect_fault("mov $0xc0200000, %%esp; ud2", SIGSEGV);
	set_action(SIGSEGV, SIG_DFL, 0);
	set_action(SIGILL, (void (*)(int))KERNEL_ADDRESS, 0);
	expect_fault("ud2", SIGSEGV);
}

CASE(no_frame, "returning from a handler that was never entered is SIGSEGV")
{
	expect_fault("mov $0x1000, %%esp; mov $119, %%eax; int $0x80", SIGSEGV);
	expect_fault("mov $0xc0100000, %%esp; mov $173, %%eax; int $0x80", SIGSEGV);
}

static void spoil_context(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	memcpy((char *)context + spoilt_offset, &spoilt_value, sizeof spoilt_value);
}

CASE(spoilt_frame, "whatever a handler writes in its frame, the process gains no privilege")
{
	enum {
		KERNEL_CODE = 0x08,
		KERNEL_DATA = 0x10,
		NO_SEGMENT = 0xfff3,
		ALL_PORTS = 0x3000,
		VM86 = 0x20000
	};
	static const uint32_t changes[][2] = {
		{ SAVED_EIP, KERNEL_ADDRESS }, { SAVED_CS, KERNEL_CODE },
		{ SAVED_CS, NO_SEGMENT },      { SAVED_CS, 0 },
		{ SAVED_SS, KERNEL_DATA },     { SAVED_SS, NO_SEGMENT },
		{ SAVED_DS, NO_SEGMENT },      { SAVED_EFLAGS, ALL_PORTS },
		{ SAVED_EFLAGS, VM86 },
	};

	catch_with_info(SIGUSR1, spoil_context);
	for (int i = 0; i < COUNT(changes); i++) {
		spoilt_offset = changes[i][0];
		spoilt_value = changes[i][1];
		note("0x%x at offset %d", spoilt_value, spoilt_offset);
		spawn(child) {
			raise(SIGUSR1);
			__asm__ volatile("cli");
		}
		expect_killed(child, SIGSEGV);
	}
}
