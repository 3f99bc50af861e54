/*
 * A terminal as a file: read, poll, and the ioctls behind POSIX's termios functions.
 *
 * In canonical mode a read returns one line. In raw (non-canonical) mode two settings govern it: it returns
 * once it has VMIN bytes, or once VTIME tenths of a second have passed without one. If VMIN is 0 that time
 * runs from the start of the read; otherwise only from the first byte.
 */
#include "kern/core/clock.h"
#include "kern/lib/string.h"
#include "kern/tty/internal.h"

#define CONTROL(letter) ((letter)&0x1F)
#define MICROSECONDS_PER_VTIME 100000
#define READ_CHUNK_SIZE 256

/* clang-format off */
static const struct termios default_settings = {
	.c_iflag = ICRNL | IXON,
	.c_oflag = OPOST | ONLCR,
	.c_cflag = B115200 | CS8 | CREAD | CLOCAL,
	.c_lflag = ISIG | ICANON | IEXTEN | ECHO | ECHOE | ECHOK | ECHOKE | ECHOCTL,
	.c_cc = {
		[VINTR] = CONTROL('C'), [VQUIT] = CONTROL('\\'), [VSUSP] = CONTROL('Z'),
		[VERASE] = DELETE, [VWERASE] = CONTROL('W'), [VKILL] = CONTROL('U'),
		[VEOF] = CONTROL('D'), [VLNEXT] = CONTROL('V'), [VREPRINT] = CONTROL('R'),
		[VSTOP] = CONTROL('S'), [VSTART] = CONTROL('Q'),
		[VMIN] = 1,
	},
};
/* clang-format on */

static unsigned readable_count(const struct tty *tty)
{
	return tty->line_start - tty->read_at;
}

/* Moves readable bytes to the user, at most to the end of a line. Returns how many, or -EFAULT. May sleep. */
static int copy_out(struct tty *tty, void *user, size_t limit, bool *line_ended)
{
	char chunk[READ_CHUNK_SIZE];
	size_t count = 0;
	unsigned start = tty->read_at, taken = 0;
	uint16_t entry = 0;

	while (!(entry & INPUT_ENDS_LINE) && taken < readable_count(tty)) {
		/* A ^D is taken even if `chunk` is full. Left alone, it would read as the end of the file. */
		if (count == MIN(limit, sizeof chunk) && !(*tty_entry(tty, start + taken) & INPUT_EOF))
			break;
		entry = *tty_entry(tty, start + taken++);
		if (!(entry & INPUT_EOF))
			chunk[count++] = entry;
	}

	/*
	 * The bytes stay queued until they are copied. If they went while the copy slept, it does not count.
	 */
	if (copy_to_user(user, chunk, count) < 0)
		return -EFAULT;
	if (tty->read_at != start || readable_count(tty) < taken)
		return 0;
	tty->read_at += taken;
	*line_ended = entry & INPUT_ENDS_LINE;
	if (ring_count(&tty->received) > 0 || tty->backlog.page_count > 0)
		soft_interrupt_raise(&tty->soft); /* there is room for them now */
	return count;
}

/* When a read that has `done` bytes and finds no more should return. 0 means at once. */
static uint64_t read_deadline(const struct tty *tty, size_t done)
{
	unsigned minimum = tty->settings.c_cc[VMIN], time = tty->settings.c_cc[VTIME];

	if (tty_has(tty, ICANON))
		return done > 0 ? 0 : NO_DEADLINE;
	if (done >= MAX(minimum, 1) || (minimum == 0 && time == 0))
		return 0;
	if (time == 0 || (minimum > 0 && done == 0))
		return NO_DEADLINE;
	return clock_now() + time * MICROSECONDS_PER_VTIME;
}

int tty_read(struct file *file, void *user, size_t count)
{
	struct tty *tty = file->data;
	uint64_t deadline = read_deadline(tty, 0);
	bool line_ended = false;
	int done = 0, result = 0;

	while (result >= 0 && (size_t)done < count && !line_ended) {
		/* Checked after every sleep, as the terminal may have gone to another job meanwhile. */
		result = tty_check_foreground(tty, SIGTTIN);
		if (result < 0)
			break;
		if (readable_count(tty) > 0) {
			result = copy_out(tty, (char *)user + done, count - done, &line_ended);
			done += MAX(result, 0);
			deadline = read_deadline(tty, done);
		} else if (deadline == 0 || tty->hung_up) {
			break;
		} else {
			result = file->flags & O_NONBLOCK ? -EAGAIN : wait_until(&tty->changed, deadline);
		}
	}
	return done > 0 || result == -ETIMEDOUT ? done : result;
}

int tty_poll(struct file *file, struct wait_queue **queue)
{
	struct tty *tty = file->data;
	const cc_t *keys = tty->settings.c_cc;
	unsigned needed = tty_has(tty, ICANON) || keys[VTIME] > 0 ? 1 : MAX(keys[VMIN], 1);

	*queue = &tty->changed;
	return (readable_count(tty) >= needed ? POLLIN : 0) | (tty_is_writable(tty) ? POLLOUT : 0);
}

/* tcsetattr(). TCSETSW first waits for the output to be sent, and TCSETSF also discards the input. */
static int set_settings(struct tty *tty, uint32_t request, const void *user)
{
	struct termios settings;
	int error = copy_from_user(&settings, user, sizeof settings);

	if (!error && request != TCSETS)
		error = tty_drain(tty);
	if (error)
		return error;
	if (request == TCSETSF)
		tty_flush_input(tty);

	bool mode_changes = (settings.c_lflag ^ tty->settings.c_lflag) & ICANON;
	tty->settings = settings;
	if (mode_changes)
		tty_reinterpret_input(tty);
	/* Without IXON, no ^Q could restart the output. This also wakes readers, to see the new mode. */
	tty_set_stopped(tty, tty->stopped && settings.c_iflag & IXON);
	return 0;
}

static int set_size(struct tty *tty, const void *user)
{
	struct winsize size;
	int error = copy_from_user(&size, user, sizeof size);

	if (!error && memcmp(&size, &tty->size, sizeof size) != 0) {
		tty->size = size;
		tty_signal_foreground(tty, SIGWINCH);
	}
	return error;
}

/* tcflush() */
static int flush(struct tty *tty, uintptr_t queues)
{
	if (queues == TCIFLUSH || queues == TCIOFLUSH)
		tty_flush_input(tty);
	if (queues == TCOFLUSH || queues == TCIOFLUSH)
		tty_flush_output(tty);
	return queues > TCIOFLUSH ? -EINVAL : 0;
}

static int report_readable(struct tty *tty, void *user)
{
	int count = 0;

	for (unsigned i = tty->read_at; i != tty->line_start; i++)
		count += !(*tty_entry(tty, i) & INPUT_EOF);
	return copy_to_user(user, &count, sizeof count);
}

int tty_ioctl(struct file *file, uint32_t request, void *user)
{
	struct tty *tty = file->data;
	bool sets = request == TCSETS || request == TCSETSW || request == TCSETSF;
	/* A background job may look at the terminal, but must not disturb it. */
	int error = sets || request == TCSBRK || request == TCFLSH ? tty_check_foreground(tty, SIGTTOU) : 0;

	if (error)
		return error;

	/* clang-format off */
	switch (request) {
	case TCGETS:     return copy_to_user(user, &tty->settings, sizeof tty->settings);
	case TIOCGWINSZ: return copy_to_user(user, &tty->size, sizeof tty->size);
	case TIOCSWINSZ: return set_size(tty, user);
	case TCSBRK:     return tty_drain(tty);
	case TCFLSH:     return flush(tty, (uintptr_t)user);
	case FIONREAD:   return report_readable(tty, user);
	}
	/* clang-format on */
	return sets ? set_settings(tty, request, user) : tty_job_ioctl(tty, request, user);
}

void tty_create(struct tty *tty)
{
	tty->settings = default_settings;
	tty->received = (struct ring){ .bytes = tty->received_bytes, .size = TTY_RECEIVED_SIZE };
	tty->soft.run = tty_process_input;
	backlog_init(&tty->backlog);
	wait_queue_init(&tty->changed);
}
