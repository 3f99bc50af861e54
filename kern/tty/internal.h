/* What the files of the terminal layer share. A function here sleeps only if its comment says so. */
#pragma once

#include "kern/core/log.h"
#include "kern/proc/process.h"
#include "kern/tty/tty.h"

/* Marks on an entry of the input queue. */
#define INPUT_ENDS_LINE 0x100
#define INPUT_EOF 0x200 /* ^D: it ends a line, but is not itself read */

static inline uint16_t *tty_entry(const struct tty *tty, unsigned position)
{
	return &tty->input[position & (tty->input_size - 1)];
}

/* Whether all of these flags are set in c_lflag. */
static inline bool tty_has(const struct tty *tty, tcflag_t local_flags)
{
	return (tty->settings.c_lflag & local_flags) == local_flags;
}

/* input.c */
void tty_process_input(struct soft_interrupt *soft);
void tty_reinterpret_input(struct tty *tty);

/* backlog.c */
void backlog_init(struct backlog *backlog);
bool backlog_add(struct backlog *backlog, uint8_t byte);
uint8_t backlog_take(struct backlog *backlog);
void backlog_clear(struct backlog *backlog);
void backlog_control_flow(struct tty *tty, bool out_of_memory);

/* output.c */
unsigned tty_width(uint8_t byte, unsigned column);
void tty_emit(struct tty *tty, const char *text, size_t length);
void tty_set_stopped(struct tty *tty, bool stopped);
void tty_flush_output(struct tty *tty);
bool tty_is_writable(const struct tty *tty);
int tty_drain(struct tty *tty); /* may sleep */

/* jobs.c */
void tty_signal_foreground(struct tty *tty, int signal);
void tty_signal_from_key(struct tty *tty, int signal);
int tty_check_foreground(struct tty *tty, int signal);
int tty_job_ioctl(struct tty *tty, uint32_t request, void *user); /* may sleep */
