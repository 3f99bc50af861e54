/* Writing to a terminal: translating line ends, following the cursor's column, and waiting for the driver. */
#include "arch/x86/user.h"
#include "kern/core/log.h"
#include "kern/core/scheduler.h"
#include "kern/tty/internal.h"

/* Translation may double the text. */
#define CHUNK_SIZE (TTY_WRITE_ROOM / 2)

static unsigned column_after(unsigned column, uint8_t byte)
{
	if (!is_control(byte))
		return is_continuation(byte) ? column : column + 1;
	if (byte == '\r')
		return 0;
	if (byte == '\t')
		return ROUND_DOWN(column, TAB_WIDTH) + TAB_WIDTH;
	return byte == '\b' && column > 0 ? column - 1 : column;
}

void tty_emit(struct tty *tty, const char *text, size_t length)
{
	tcflag_t flags = tty->settings.c_oflag & OPOST ? tty->settings.c_oflag : 0;
	char translated[TTY_WRITE_ROOM];
	size_t count = 0;

	assert(length <= CHUNK_SIZE);
	for (size_t i = 0; i < length; i++) {
		char byte = text[i];

		if (byte == '\n' && flags & ONLCR) {
			translated[count++] = '\r';
			tty->column = 0;
		} else if (byte == '\r' && flags & OCRNL) {
			byte = '\n';
		}
		translated[count++] = byte;
		tty->column = column_after(tty->column, byte);
	}
	tty->driver->write(tty, translated, count);
}

void tty_set_stopped(struct tty *tty, bool stopped)
{
	tty->stopped = stopped;
	wake_all(&tty->changed);
}

bool tty_is_writable(struct tty *tty)
{
	return !tty->stopped && tty->driver->room(tty) >= TTY_WRITE_ROOM;
}

/* The driver's interrupt makes these conditions true, so it is masked between the test and the sleep. */
static int await(struct tty *tty, bool (*condition)(struct tty *))
{
	uint32_t saved = interrupts_save();
	int error = 0;

	while (!error && !tty->is_gone && !condition(tty))
		error = wait_interruptibly(&tty->changed);
	interrupts_restore(saved);
	return tty->is_gone ? -EIO : error;
}

int tty_drain(struct tty *tty)
{
	return await(tty, tty->driver->is_drained);
}

static int write_chunk(struct file *file, const char *user, size_t size)
{
	struct tty *tty = file->data;
	char chunk[CHUNK_SIZE];
	int error = copy_from_user(chunk, user, size);

	if (error)
		return error;
	if (file->flags & O_NONBLOCK && !tty->is_gone && !tty_is_writable(tty))
		return -EAGAIN;
	error = await(tty, tty_is_writable);
	if (!error)
		tty_emit(tty, chunk, size);
	return error;
}

int tty_write(struct file *file, const void *user, size_t count)
{
	struct tty *tty = file->data;
	int error = tty_has(tty, TOSTOP) ? tty_check_foreground(tty, SIGTTOU) : 0;
	size_t done = 0;

	while (!error && done < count) {
		size_t size = MIN(count - done, CHUNK_SIZE);

		/* A screen never makes us wait, but a long write to it must not hold up everyone else. */
		if (done > 0)
			scheduler_preempt();
		error = write_chunk(file, (const char *)user + done, size);
		if (!error)
			done += size;
	}
	return done > 0 ? (int)done : error;
}
