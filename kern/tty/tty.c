/*
 * A terminal as a file: opening, reading and polling it.
 *
 * A canonical read returns one line. A raw read is governed by two settings: it returns once it has VMIN
 * bytes, or once VTIME tenths of a second have passed without one. If VMIN is 0 that time runs from the start
 * of the read; otherwise only from the first byte.
 */
#include "arch/x86/user.h"
#include "kern/core/clock.h"
#include "kern/io/device.h"
#include "kern/proc/process.h"
#include "kern/tty/internal.h"

#define CONTROL(letter) ((letter)&0x1F)
#define MICROSECONDS_PER_VTIME 100000
#define READ_CHUNK_SIZE 256

/* clang-format off */
static const struct termios usual_settings = {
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

/* Moves readable bytes to the user, up to the end of a line. Returns how many, or -EFAULT. */
static int take(struct tty *tty, void *user, size_t limit, bool *line_ended)
{
	char chunk[READ_CHUNK_SIZE];
	size_t count = 0;
	unsigned start = tty->read_at, taken = 0;
	bool ends_line = false;

	while (!ends_line && taken < readable_count(tty)) {
		uint16_t entry = *tty_typed(tty, start + taken);

		/* An EOF needs no room. Left behind, it would read as an empty line: the end of the file. */
		if (!(entry & TYPED_EOF)) {
			if (count == MIN(limit, sizeof(chunk)))
				break;
			chunk[count++] = entry;
		}
		taken++;
		ends_line = entry & TYPED_ENDS_LINE;
	}

	/* The bytes stay until the copy has succeeded. If others took them while it slept, it does not count.
	 */
	if (copy_to_user(user, chunk, count) < 0)
		return -EFAULT;
	if (tty->read_at != start || readable_count(tty) < taken)
		return 0;
	tty->read_at += taken;
	*line_ended = ends_line;
	if (tty->arrived_out != tty->arrived_in || !backlog_is_empty(&tty->backlog))
		soft_interrupt_raise(&tty->soft);
	return count;
}

/* When a read that has `done` bytes and finds no more should give up. */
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

/* Returns 0 when there is something for us to read, or -ETIMEDOUT if the read should end with what it has. */
static int await_input(struct file *file, size_t done)
{
	struct tty *tty = file->data;
	uint64_t deadline = read_deadline(tty, done);

	for (;;) {
		/* Checked after every sleep, as the terminal may have gone to another job meanwhile. */
		int error = tty_check_foreground(tty, SIGTTIN);

		if (error || readable_count(tty) > 0)
			return error;
		if (deadline == 0 || tty->is_gone)
			return -ETIMEDOUT;
		if (file->flags & O_NONBLOCK)
			return -EAGAIN;
		error = wait_until(&tty->changed, deadline);
		if (error)
			return error;
	}
}

static int tty_read(struct file *file, void *user, size_t count)
{
	size_t done = 0;
	bool line_ended = false;
	int result = 0;

	while (result >= 0 && done < count && !line_ended) {
		result = await_input(file, done);
		if (result == 0)
			result = take(file->data, (char *)user + done, count - done, &line_ended);
		if (result > 0)
			done += result;
	}
	return done > 0 || result == -ETIMEDOUT ? (int)done : result;
}

static int tty_poll(struct file *file, struct wait_queue **queue)
{
	struct tty *tty = file->data;
	const cc_t *keys = tty->settings.c_cc;
	unsigned needed = tty_has(tty, ICANON) || keys[VTIME] > 0 ? 1 : MAX(keys[VMIN], 1);

	*queue = &tty->changed;
	if (tty->is_gone)
		return POLLIN | POLLRDNORM | POLLHUP;
	return (readable_count(tty) >= needed ? POLLIN | POLLRDNORM : 0) |
	       (tty_is_writable(tty) ? POLLOUT | POLLWRNORM : 0);
}

static void tty_close(struct file *file)
{
	struct tty *tty = file->data;

	if (tty->driver->count_files)
		tty->driver->count_files(tty, -1);
}

void tty_open(struct tty *tty, struct file *file)
{
	static const struct file_ops ops = {
		.close = tty_close,
		.read = tty_read,
		.write = tty_write,
		.ioctl = tty_ioctl,
		.poll = tty_poll,
	};

	file->ops = &ops;
	file->data = tty;
	if (tty->driver->count_files)
		tty->driver->count_files(tty, 1);
}

void tty_create(struct tty *tty, const struct tty_driver *driver, uint16_t *typed, unsigned typed_size,
                unsigned rows, unsigned columns)
{
	tty->driver = driver;
	tty->typed = typed;
	tty->typed_size = typed_size;
	tty->settings = usual_settings;
	tty->size = (struct winsize){ .ws_row = rows, .ws_col = columns };
	tty->soft.run = tty_process_input;
	backlog_init(&tty->backlog);
	wait_queue_init(&tty->changed);
}

static int open_controlling_terminal(struct file *file)
{
	struct tty *tty = current_process()->group->session->terminal;

	if (!tty)
		return -ENXIO;
	tty_open(tty, file);
	return 0;
}

void tty_init(void)
{
	static const struct file_ops ops = { .open = open_controlling_terminal };
	static struct device device = { .name = "tty", .number = makedev(5, 0), .ops = &ops };

	device_register(&device);
}
