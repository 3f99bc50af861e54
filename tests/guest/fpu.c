/* Each process, and each signal handler, has the x87 unit to itself. The compiler never uses it here. */
#include <sched.h>

#include "support/harness.h"

#define FRESH_CONTROL 0x037f
#define ROUND_TO_ZERO 0x0c00
#define ZERO_DIVIDE_MASKED 0x0004
#define ALL_EMPTY 0xffff
#define REGISTERS 8

/* The build admits only a plain 486's instructions. */
__asm__(".arch .387");

static void set_control(uint16_t control)
{
	__asm__ volatile("fldcw %0" ::"m"(control));
}

static void load_state(int seed)
{
	set_control(FRESH_CONTROL | (seed % 2 ? ROUND_TO_ZERO : 0));
	for (int value = seed; value < seed + REGISTERS; value++)
		__asm__ volatile("fildl %0" ::"m"(value));
}

/* Leaves the registers empty. */
static void expect_state(int seed)
{
	uint16_t control;
	int value;

	__asm__ volatile("fnstcw %0" : "=m"(control));
	expect_equal(control, FRESH_CONTROL | (seed % 2 ? ROUND_TO_ZERO : 0));
	for (int i = REGISTERS - 1; i >= 0; i--) {
		__asm__ volatile("fistpl %0" : "=m"(value));
		expect_equal(value, seed + i);
	}
}

static void expect_fresh_state(void)
{
	struct {
		uint32_t control, status, tags, last_instruction[4];
	} environment;

	__asm__ volatile("fnstenv %0" : "=m"(environment));
	expect_equal(environment.control & 0xffff, FRESH_CONTROL);
	expect_equal(environment.tags & 0xffff, ALL_EMPTY);
}

CASE(switches, "registers and control word survive both yielding and preemption", .needs = FPU)
{
	for (int i = 0; i < 3; i++) {
		spawn(child) {
			for (int round = 0; round < 20; round++) {
				load_state(100 * round + i);
				sched_yield();
				expect_state(100 * round + i);
			}
			load_state(i);
			spin_for(150 * MILLISECOND);
			expect_state(i);
		}
	}
	for (int i = 0; i < 3; i++)
		expect_exit(-1, 0);
}

CASE(fork, "a child starts with a copy of its parent's state", .needs = FPU)
{
	load_state(11);
	in_child() {
		expect_state(11);
		load_state(20);
	}
	expect_state(11);
}

ROLE(fresh)
{
	expect_fresh_state();
	return 0;
}

CASE(exec, "a new program starts with a fresh unit", .needs = FPU)
{
	in_child() {
		load_state(11);
		must(exec_role(this_program, "fresh"));
	}
}

static void compute(int number)
{
	expect_fresh_state();
	load_state(number);
	if (number == SIGUSR1) {
		raise(SIGUSR2);
		expect_state(number);
	}
	count_signal(number);
}

CASE(handlers, "a handler gets a fresh unit, and the interrupted code gets its own state back", .needs = FPU)
{
	set_action(SIGUSR1, compute, 0);
	set_action(SIGUSR2, compute, SA_SIGINFO);
	must(raise(SIGUSR2)); /* before the process has used the unit at all */
	expect_fresh_state();
	load_state(101);
	must(raise(SIGUSR1));
	expect_state(101);
	expect_equal(times_caught[SIGUSR2], 2);
}

CASE(exception, "an unmasked exception is SIGFPE for the process that caused it, and for no other",
     .needs = FPU)
{
	load_state(11);
	spawn(child) {
		__asm__ volatile("fninit");
		set_control(FRESH_CONTROL & ~ZERO_DIVIDE_MASKED);
		__asm__ volatile("fldz; fld1; fdiv %st(1), %st");
		poll(NULL, 0, 1); /* the exception waits, across a switch, for the next x87 instruction */
		__asm__ volatile("fwait");
	}
	expect_killed(child, SIGFPE);
	expect_state(11);
}
