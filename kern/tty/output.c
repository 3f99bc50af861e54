/*
 * The output half of the line discipline: translating line ends, following the cursor's column, and making
 * writers wait while the driver's ring buffer is full.
 */
#include "kern/tty/internal.h"

#define CHUNK_SIZE (TTY_WRITE_ROOM / 2) /* translation may double the text */

/*
 * The columns by which `byte` advances the cursor from `column`. A UTF-8 character's first byte has its
 * width.
 */
unsigned tty_width(uint8_t byte, unsigned column)
{
	if (byte == '\t')
		return TAB_WIDTH - column % TAB_WIDTH;
	return byte >= ' ' && byte != DELETE && !IS_UTF8_CONTINUATION(byte);
}

/* Translates at most CHUNK_SIZE bytes and gives them to the driver, without waiting for room. */
void tty_emit(struct tty *tty, const char *text, size_t length)
{
	tcflag_t flags = tty->settings.c_oflag & OPOST ? tty->settings.c_oflag : 0;
	char translated[TTY_WRITE_ROOM];
	size_t count = 0;
	unsigned column = tty->column;

	assert(length <= CHUNK_SIZE);
	for (size_t i = 0; i < length; i++) {
		uint8_t byte = text[i];

		if (byte == '\n' && flags & ONLCR) {
			translated[count++] = '\r';
			column = 0;
		} else if (byte == '\r' && flags & OCRNL) {
			byte = '\n';
		} else if (byte == '\r') {
			column = 0;
		} else if (byte == '\b' && column > 0) {
			column--;
		} else {
			column += tty_width(byte, column);
		}
		translated[count++] = byte;
	}
	tty->column = column;
	tty->driver->write(tty, translated, count);
}

void tty_set_stopped(struct tty *tty, bool stopped)
{
	tty->stopped = stopped;
	wake_all(&tty->changed);
}

/* Discards the output that has not been sent. */
void tty_flush_output(struct tty *tty)
{
	uint32_t saved = interrupts_save();

	tty->output.out = tty->output.in;
	interrupts_restore(saved);
	wake_all(&tty->changed);
}

bool tty_is_writable(const struct tty *tty)
{
	return !tty->stopped && (ring_room(&tty->output) >= TTY_WRITE_ROOM || tty->stalled);
}

static bool is_drained(const struct tty *tty)
{
	return ring_count(&tty->output) == 0 || tty->stalled || tty->driver->is_pseudo;
}

/*
 * Sleeps until `condition` holds, or fails with -EIO, -EAGAIN or -ERESTART. The driver's interrupt makes it
 * true, so interrupts are masked between the test and the sleep, or the wake-up could be lost.
 */
static int await(struct tty *tty, bool (*condition)(const struct tty *), bool may_block)
{
	uint32_t saved = interrupts_save();
	int error = 0;

	while (!error && !tty->hung_up && !condition(tty))
		error = may_block ? wait_interruptibly(&tty->changed) : -EAGAIN;
	interrupts_restore(saved);
	return tty->hung_up ? -EIO : error;
}

/* tcdrain() */
int tty_drain(struct tty *tty)
{
	return await(tty, is_drained, true);
}

int tty_write(struct file *file, const void *user, size_t count)
{
	struct tty *tty = file->data;
	int error = tty_has(tty, TOSTOP) ? tty_check_foreground(tty, SIGTTOU) : 0;
	size_t done = 0;

	while (!error && done < count) {
		char chunk[CHUNK_SIZE];
		size_t size = MIN(count - done, CHUNK_SIZE);

		/* A screen never makes us wait, but a long write to it must not hold up every other task. */
		if (done > 0)
			scheduler_preemption_point();
		error = copy_from_user(chunk, (const char *)user + done, size);
		if (!error)
			error = await(tty, tty_is_writable, !(file->flags & O_NONBLOCK));
		if (error)
			break;
		tty_emit(tty, chunk, size);
		done += size;
	}
	return done > 0 ? (int)done : error;
}
