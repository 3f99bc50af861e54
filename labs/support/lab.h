/*
 * What a lab's test program includes: CASE, ROLE, the expectations and the helpers of the guest tests, and
 * the functions below. docs/grading.md shows how to use them.
 *
 * A case runs as root, with umask 022, in an empty directory. It need not tidy up.
 */
#pragma once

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

/* The host notes Bochs's tick count at each. They make no system call, and may be in different processes. */
void start_timer(const char *name);
void stop_timer(const char *name);
