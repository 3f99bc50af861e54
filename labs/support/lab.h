/*
 * What a lab's test program includes: CASE, ROLE, the expectations and the helpers of the guest tests, and
 * the functions below. docs/grading.md shows how to use them.
 *
 * A case runs as root, with umask 022, in an empty directory. It need not tidy up.
 */
#pragma once

#include "labs/support/host.h"
#include "tests/guest/support/harness.h"

/* What the check passed after the case's name. */
const char *argument(int index);
int number_argument(int index);

/* The next line of what the check passed as input, without its newline, or null at the end. */
char *input_line(void);

/* These follow from the seed and the test's name. */
int random_between(int low, int high); /* both included */
const char *random_name(int length);   /* lower-case letters; lasts until the program ends */
void shuffle(int *numbers, int count);

/*
 * Tells the host what happened, for it to judge. Any process of the case may call it, as often as it likes.
 */
void observe(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The host notes Bochs's count of instructions at each. They make no system call, and may be in different
 * processes. */
void start_timer(const char *name);
void stop_timer(const char *name);

/* Makes hda take this much longer over each request, so that races last. Without the instruments it cannot.
 */
void slow_down_disk(unsigned milliseconds);

/*
 * Error paths, in the checking build. The block runs with the first allocation or disk request failing, then
 * the second, and so on until there is no more to fail. It puts the call between the two functions below.
 *
 *	for_each_failure ("stat") {
 *		start_failing();
 *		int result = stat(path, &status), injected = stop_failing();
 *		expect_only_injected(result, injected);
 *	}
 */
#define for_each_failure(what) for (begin_failures(what); next_failure();)

void begin_failures(const char *what);
bool next_failure(void);
void start_failing(void); /* in the process that calls it */

/* Returns the errno that the failure should cause, ENOMEM or EIO; or 0 if the call never got that far. */
int stop_failing(void);

/* The call must have succeeded, or have failed with `injected`. Gives whether it succeeded. */
#define expect_only_injected(result, injected) expect_only_injected_at(SITE("errno"), (result), (injected))
bool expect_only_injected_at(const struct site *site, long result, int injected);

/*
 * A system call into which the host may put a clock tick; see sweep_ticks() in docs/grading.md. Make it just
 * after a tick. It returns a negative errno, and uses no stack afterwards, so it may be vfork.
 */
static inline __attribute__((always_inline)) long interrupted_call(long number, const void *first,
                                                                   const void *second, long third)
{
	__asm__ volatile("push %%eax; push %%ebx; push %%ecx; push %%edx\n"
	                 "mov %4, %%eax; mov %5, %%ebx; xor %%edx, %%edx\n"
	                 ".balign 16\n" /* so that no page fault comes between the message and the call */
	                 "xchg %%bx, %%bx\n"
	                 "pop %%edx; pop %%ecx; pop %%ebx; pop %%eax; int $0x80"
	                 : "+a"(number)
	                 : "b"(first), "c"(second), "d"(third), "i"(UNANSWERED), "i"(CALLING)
	                 : "memory", "cc");
	return number;
}
