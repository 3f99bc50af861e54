/* What the files of the terminal layer share. */
#pragma once

#include "kern/tty/tty.h"

#define TAB_WIDTH 8
#define DELETE 0x7F

#define TYPED_ENDS_LINE 0x100
#define TYPED_EOF 0x200 /* ends a line, but is not itself read */

static inline uint16_t *tty_typed(struct tty *tty, unsigned index)
{
	return &tty->typed[index & (tty->typed_size - 1)];
}

static inline bool tty_has(const struct tty *tty, tcflag_t local_flags)
{
	return (tty->settings.c_lflag & local_flags) == local_flags;
}

static inline bool is_control(uint8_t byte)
{
	return byte < ' ' || byte == DELETE;
}

/* In UTF-8, these bytes belong to the character before them and take no column. */
static inline bool is_continuation(uint8_t byte)
{
	return (byte & 0xC0) == 0x80;
}

/* input.c */
void tty_process_input(struct soft_interrupt *soft);
void tty_discard_input(struct tty *tty);
void tty_reinterpret_input(struct tty *tty); /* after ICANON has changed */

/* backlog.c */
void backlog_init(struct backlog *backlog);
bool backlog_add(struct backlog *backlog, uint8_t byte); /* false if there is no memory */
uint8_t backlog_take(struct backlog *backlog);           /* it must have one */
void backlog_clear(struct backlog *backlog);
void backlog_control_flow(struct tty *tty, bool out_of_memory); /* after bytes were added or taken */

static inline bool backlog_is_empty(const struct backlog *backlog)
{
	return backlog->in == backlog->out;
}

/* output.c */
void tty_emit(struct tty *tty, const char *text, size_t length); /* at most half of TTY_WRITE_ROOM */
void tty_set_stopped(struct tty *tty, bool stopped);
bool tty_is_writable(struct tty *tty);
int tty_write(struct file *file, const void *user, size_t count);
int tty_drain(struct tty *tty);

/* jobs.c */
void tty_signal_foreground(struct tty *tty, int signal);
void tty_signal_from_key(struct tty *tty, int signal);
int tty_check_foreground(struct tty *tty, int signal);
int tty_job_ioctl(struct tty *tty, uint32_t request, void *user);
