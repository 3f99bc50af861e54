/*
 * Terminals. A driver moves bytes; this layer gives them their meaning.
 *
 *   interrupt -> `arrived` -> soft interrupt: editing, echo, signals (input.c) -> `typed` -> read (tty.c)
 *   write -> newline translation (output.c) -> driver
 *
 * backlog.c keeps the input that does not fit in `typed`, control.c has the ioctls, and jobs.c decides which
 * processes may use the terminal. Only `arrived`, `holds_sender`, the size and the driver's room are shared
 * with interrupt handlers. The rest needs no lock, since neither a system call nor a soft interrupt can cut
 * into the other.
 */
#pragma once

#include "abi/termios.h"
#include "kern/core/timer.h"
#include "kern/fs/file.h"

#define TTY_ARRIVED_SIZE 1024
#define TTY_WRITE_ROOM 512 /* a driver must be able to offer this much */

struct tty;

/* None of these may sleep. */
struct tty_driver {
	/* Programs wait for room first. Echo cannot wait, so it may bring more than fits. */
	void (*write)(struct tty *tty, const char *bytes, size_t count);
	size_t (*room)(struct tty *tty);
	bool (*is_drained)(struct tty *tty);
	void (*discard_output)(struct tty *tty);
	/* There may be room for input again. */
	void (*resume_input)(struct tty *tty);
	/* Unless this is null, it hears when a file is opened (1) or closed (-1). */
	void (*count_files)(struct tty *tty, int change);
};

/* A queue of bytes, in pages. */
struct backlog {
	struct list pages;
	unsigned page_count;
	unsigned in, out; /* both grow until the queue is empty */
	uint8_t newest;
	volatile bool holds_sender; /* it is full */
	struct timer timeout;       /* for a program to read, once it is full */
	bool overflowed;            /* none did, so input is dropped until the queue is empty */
};

struct tty {
	const struct tty_driver *driver;
	struct termios settings;
	struct winsize size;
	volatile bool resized;     /* by the driver, and SIGWINCH has yet to be sent */
	struct wait_queue changed; /* for readers, writers and poll alike */

	/* Bytes as they came. In both rings the indexes only grow, and are reduced when used. */
	uint8_t arrived[TTY_ARRIVED_SIZE];
	volatile unsigned arrived_in, arrived_out;
	struct soft_interrupt soft;
	struct backlog backlog; /* has bytes only while `typed` is full */

	/* What may be read lies from `read_at` to `line_start`; then comes the line being edited. */
	uint16_t *typed;     /* a byte each, with the TYPED_ marks of internal.h */
	unsigned typed_size; /* a power of two; also the longest line that can be edited */
	unsigned read_at, line_start, line_end;
	bool next_is_literal;

	unsigned column;      /* of the cursor, so that a tab can be rubbed out */
	unsigned line_column; /* where the line being edited began */
	bool stopped;         /* by ^S */
	bool is_gone;         /* see tty_disconnect() */

	struct session *session; /* that it controls, or null */
	pid_t foreground;        /* the group that may read, and gets the keyboard's signals */
	int missed_signal;       /* a key's, that came when the foreground job had ended; or 0 */
};

/* Registers /dev/tty. */
void tty_init(void);

/* Gives a zeroed terminal its usual settings. */
void tty_create(struct tty *tty, const struct tty_driver *driver, uint16_t *typed, unsigned typed_size,
                unsigned rows, unsigned columns);

/* For a driver's open: makes `file` refer to the terminal. */
void tty_open(struct tty *tty, struct file *file);

/* For a driver's own files, whose `data` is the terminal. */
int tty_ioctl(struct file *file, uint32_t request, void *user);

/* The other end has gone for good. Hangs up on the session; reads then find the end, and all else fails. */
void tty_disconnect(struct tty *tty);

/* The rest is for a driver, with interrupts masked. */

static inline size_t tty_input_room(const struct tty *tty)
{
	return TTY_ARRIVED_SIZE - (tty->arrived_in - tty->arrived_out);
}

/* For a sender that can be made to wait until resume_input(). A keyboard cannot, and needs only room. */
static inline bool tty_wants_input(const struct tty *tty)
{
	return tty_input_room(tty) > 0 && !tty->backlog.holds_sender;
}

/* There must be room. */
void tty_input(struct tty *tty, uint8_t byte);

/* The soft interrupt tells the foreground job. */
static inline void tty_resize(struct tty *tty, unsigned rows, unsigned columns)
{
	tty->size = (struct winsize){ .ws_row = rows, .ws_col = columns };
	tty->resized = true;
	soft_interrupt_raise(&tty->soft);
}

/* Signals init to end every process, and then restart the machine (as for Ctrl-Alt-Del) or switch it off. */
void tty_request_shutdown(struct tty *tty, bool restart);

/* Must be called when the driver's room has risen to TTY_WRITE_ROOM, and when it has drained. */
static inline void tty_output_progressed(struct tty *tty)
{
	wake_all(&tty->changed);
}
