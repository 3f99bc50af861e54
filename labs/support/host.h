/*
 * The line from a guest program to the grader. It is Bochs's debugger, not a system call, so it works
 * whatever state the kernel is in, and no guest time passes while the host listens or answers.
 */
#pragma once

#include <stddef.h>

#define MAILBOX_SIZE 4096
#define UNANSWERED 0x4d657478 /* in eax: a message, until the grader replaces it by its answer */

/* tools/metrixlib/grading/guest.py has the same list. */
enum message {
	WANT_ORDER = 1, /* the proctor is idle */
	WANT_INPUT,
	OUTPUT,
	REPORT, /* an expectation failed */
	ENDED,  /* the order is done; the text is its result */
	OBSERVED,
	TIMER_START,
	TIMER_STOP,
	FINISHED, /* a case got to its end */
	CALLING,  /* see interrupted_call() */
};

/* The bytes must be in memory that has just been written. Returns -1 if no grader is listening. */
int tell_host(enum message kind, const void *bytes, size_t size);

/*
 * Returns the answer, which has a NUL after it and lasts until the next question, or null if nobody listens.
 */
char *ask_host(enum message kind, int *size);
