/* COM1, at 115200 baud, 8N1. With no such port, output vanishes. Nothing here sleeps. */
#pragma once

#include "kern/lib/base.h"

struct tty;

/* Finds the port and prepares it for polled output. */
void serial_early_init(void);

/* Turns interrupts on. From now on input goes to `tty`, which also hears when output has made progress. */
void serial_init(struct tty *tty);

/* Queues a byte, first polling for room if there is none. Interrupts must be masked. */
void serial_put(uint8_t byte);

/* Sends what is queued, in the background. */
void serial_start(void);

/* Sends what is queued by polling, and returns when the last bit has left. */
void serial_drain(void);

/* As in struct tty_driver. */
size_t serial_room(struct tty *tty);
bool serial_is_drained(struct tty *tty);
void serial_discard_output(struct tty *tty);
void serial_resume_input(struct tty *tty);
