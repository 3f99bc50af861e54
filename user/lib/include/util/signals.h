/*
 * Putting off the signals that would end the program, such as ^C's, while it has something to clear away.
 * The program looks for a waiting signal where it can stop, tidies up, and releases the signal, which then
 * has its usual effect.
 */
#pragma once

#include <stdbool.h>

/* Pairs of calls may nest. */
void hold_signals(void);
void release_signals(void);

/* Has a signal come that is being held? */
bool signal_is_waiting(void);

#define FOR_EVER (-1)

/* Waits until `fd` can be read. Returns false if the time runs out first, or a held signal comes. */
bool await_input(int fd, int seconds);
