/*
 * Terminals. A driver moves bytes; this layer, the POSIX line discipline, gives them their meaning.
 *
 *   interrupt -> `received` -> soft interrupt: editing, echo, signals (input.c) -> `input` -> read (tty.c)
 *   write -> newline translation (output.c) -> driver -> `output` -> the hardware
 *
 * backlog.c keeps what does not fit in `input`, and jobs.c decides which processes may use the terminal.
 * Only the two rings and the volatile fields are shared with interrupt handlers. The rest needs no lock,
 * since a system call and a soft interrupt never interrupt each other.
 */
#pragma once

#include "abi/termios.h"
#include "kern/core/timer.h"
#include "kern/fs/file.h"

#define TTY_RECEIVED_SIZE 1024
#define TTY_WRITE_ROOM 512 /* a writer waits until `output` has this much room */
#define TAB_WIDTH 8
#define DELETE 0x7F

/* In UTF-8, such a byte belongs to the character that an earlier byte began. */
#define IS_UTF8_CONTINUATION(byte) (((byte)&0xC0) == 0x80)

/*
 * A ring buffer: a first-in, first-out queue of bytes in a fixed array.
 *
 * `in` and `out` count all the bytes ever added and removed, and are reduced to an index only when used.
 * Their difference is therefore the length of the queue, and a full ring cannot be mistaken for an empty one.
 * Only the producer changes `in` and only the consumer changes `out`, so either may be an interrupt handler.
 */
struct ring {
	uint8_t *bytes;
	unsigned size; /* a power of two */
	volatile unsigned in, out;
};

static inline unsigned ring_count(const struct ring *ring)
{
	return ring->in - ring->out;
}

static inline unsigned ring_room(const struct ring *ring)
{
	return ring->size - ring_count(ring);
}

/* Returns the place of the byte with this number, such as `in` or `out`. */
static inline volatile uint8_t *ring_at(const struct ring *ring, unsigned number)
{
	return &ring->bytes[number & (ring->size - 1)];
}

/* There must be room. */
static inline void ring_put(struct ring *ring, uint8_t byte)
{
	unsigned in = ring->in;

	*ring_at(ring, in) = byte;
	ring->in = in + 1; /* last, so that the consumer never sees a byte that is not there yet */
}

struct tty;

/*
 * None of these may sleep. The driver must also wake `changed` when the room in `output` has risen to
 * TTY_WRITE_ROOM, and when it is empty.
 */
struct tty_driver {
	/* Adds bytes to `output` and starts sending. Echo cannot wait for room, so not all may fit. */
	void (*write)(struct tty *tty, const char *bytes, size_t count);
	/* tty_wants_input() has become true. */
	void (*resume_input)(struct tty *tty);
	/* Bytes in `output` count as sent already, so tcdrain() never waits. */
	bool is_pseudo;
};

/* Input that waits for room in the input queue. */
struct backlog {
	struct list pages;
	unsigned page_count;
	unsigned in, out;        /* as in a ring, but both return to 0 when it is empty */
	uint8_t newest;          /* the byte that was added last */
	volatile bool throttled; /* it is full, so the sender must wait */
	struct timer timeout;    /* runs while it is full and no program reads */
	bool overflowed;         /* that time ran out, so input is dropped until the backlog is empty */
};

struct tty {
	/* The driver sets these before tty_create(). */
	const struct tty_driver *driver;
	const struct file_ops *file_ops; /* for /dev/tty, which calls their `open` once it has set `data` */
	struct winsize size;
	struct ring output;
	uint16_t *input;     /* the input queue: each entry is a byte, with the INPUT_ marks of internal.h */
	unsigned input_size; /* a power of two; also the longest line that can be edited */

	struct termios settings;
	struct wait_queue changed; /* for readers, writers and poll alike */
	bool hung_up; /* the other end has gone for good: a read finds end of file, and a write fails */

	struct ring received; /* bytes that the line discipline has not seen yet */
	uint8_t received_bytes[TTY_RECEIVED_SIZE];
	struct soft_interrupt soft; /* runs the line discipline */
	struct backlog backlog;     /* has bytes only while `input` is full */

	/*
	 * Positions in `input`, which only grow, as a ring's do. What may be read lies from `read_at` to
	 * `line_start`, and the line that is being edited from there to `line_end`.
	 */
	unsigned read_at, line_start, line_end;
	bool next_is_literal; /* after ^V */

	unsigned column;       /* of the cursor, so that a tab can be erased */
	unsigned line_column;  /* where the line that is being edited began */
	bool stopped;          /* by ^S */
	volatile bool stalled; /* the hardware sends nothing, so writers must not wait for it */

	struct session *session; /* whose controlling terminal this is, or null */
	pid_t foreground;        /* the process group that may read, and gets the keyboard's signals */
	int missed_signal;       /* a key's signal that came after the foreground job had exited, or 0 */
	volatile bool resized;   /* by a driver's interrupt handler, which leaves SIGWINCH to `soft` */
};

/* Registers /dev/tty. Process 1 must exist. */
void tty_init(void);

/* Prepares a terminal, whose other fields are zero, and gives it the default settings. */
void tty_create(struct tty *tty);

/* The operations of a file whose `data` is a terminal. All but the last may sleep. */
int tty_read(struct file *file, void *user, size_t count);
int tty_write(struct file *file, const void *user, size_t count);
int tty_ioctl(struct file *file, uint32_t request, void *user);
int tty_poll(struct file *file, struct wait_queue **queue);

/* Discards all input that has not been read. */
void tty_flush_input(struct tty *tty);

/* Sends SIGHUP to the foreground group, and takes the session's controlling terminal away. */
void tty_hang_up(struct session *session);

/* Queues a byte that has arrived. `received` must have room, and interrupts must be masked. */
void tty_input(struct tty *tty, uint8_t byte);

/* Asks init to end every process, and then to reboot (as for Ctrl-Alt-Del) or halt. Safe in an interrupt. */
void tty_request_shutdown(struct tty *tty, bool restart);

/* For a sender that can be made to wait until resume_input(). A keyboard cannot, and needs only room. */
static inline bool tty_wants_input(const struct tty *tty)
{
	return ring_room(&tty->received) > 0 && !tty->backlog.throttled;
}
