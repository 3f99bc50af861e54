/*
 * A pseudo-terminal is a terminal whose hardware is a program. That program holds the master: what it writes
 * there arrives at the slave, the terminal, as if it had been typed, and it reads the slave's output.
 *
 * Opening /dev/ptmx makes a pair and gives its master; the TIOCGPTPEER request then opens the slave. The
 * slave has no name in /dev and is never reused, so nobody can hold it open to listen to a later login.
 */
#include "drivers/pty/pty.h"
#include "abi/pty/pty.h"

#include "arch/x86/user.h"
#include "kern/core/interrupt.h"
#include "kern/core/kstat.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/vnode.h"
#include "kern/io/device.h"
#include "kern/proc/session.h"
#include "kern/tty/tty.h"
#include "kern/vm/heap.h"

#define OUTPUT_SIZE 2048
#define INPUT_SIZE (PAGE_SIZE / sizeof(uint16_t))
#define CHUNK_SIZE 256
#define ROWS 24
#define COLUMNS 80

struct pty {
	struct tty tty;
	unsigned slave_files;
	bool slave_was_opened;
	uint8_t output_bytes[OUTPUT_SIZE];
};

KNOB(most_ptys, "pty.most", 32, 0, 1024, "pseudo-terminals that may exist at once");
GAUGE(pty_count, "pty.count", "pseudo-terminals");

static struct pty *pty_of(struct tty *tty)
{
	return container_of(tty, struct pty, tty);
}

/* What does not fit is dropped. That can only be echo, as a writer waits for room. */
static void queue_output(struct tty *tty, const char *bytes, size_t count)
{
	unsigned in = tty->output.in, end = in + MIN(count, ring_room(&tty->output));

	while (in != end)
		pty_of(tty)->output_bytes[in++ % OUTPUT_SIZE] = *bytes++;
	tty->output.in = end;
	wake_all(&tty->changed);
}

static void resume_input(struct tty *tty)
{
	wake_all(&tty->changed);
}

static void destroy(struct soft_interrupt *soft)
{
	struct tty *tty = container_of(soft, struct tty, soft);

	heap_free(tty->input);
	heap_free(pty_of(tty));
	pty_count--;
}

/* Either end has been closed. The soft interrupt may be pending, so it is the one to free the pair. */
static void note_close(struct tty *tty)
{
	wake_all(&tty->changed);
	if (tty->hung_up && pty_of(tty)->slave_files == 0) {
		tty->soft.run = destroy;
		soft_interrupt_raise(&tty->soft);
	}
}

static int open_slave(struct file *file)
{
	pty_of(file->data)->slave_files++;
	pty_of(file->data)->slave_was_opened = true;
	return 0;
}

static void close_slave(struct file *file)
{
	pty_of(file->data)->slave_files--;
	note_close(file->data);
}

static int ioctl_slave(struct file *file, uint32_t request, void *user)
{
	const struct tty *tty = file->data;

	return tty->hung_up ? -EIO : tty_ioctl(file, request, user);
}

static int poll_slave(struct file *file, struct wait_queue **queue)
{
	const struct tty *tty = file->data;
	int events = tty_poll(file, queue);

	return tty->hung_up ? POLLIN | POLLRDNORM | POLLHUP : events;
}

static const struct file_ops slave_ops = {
	.open = open_slave,
	.close = close_slave,
	.read = tty_read,
	.write = tty_write,
	.ioctl = ioctl_slave,
	.poll = poll_slave,
};

static int poll_master(struct file *file, struct wait_queue **queue)
{
	struct tty *tty = file->data;

	*queue = &tty->changed;
	return (ring_count(&tty->output) > 0 ? POLLIN | POLLRDNORM : 0) |
	       (tty_wants_input(tty) ? POLLOUT | POLLWRNORM : 0) |
	       (pty_of(tty)->slave_was_opened && pty_of(tty)->slave_files == 0 ? POLLHUP : 0);
}

/*
 * Sleeps until the master has the poll bit `event`. Fails with -EIO if the slave is closed, as it never will.
 */
static int await(struct file *file, int event)
{
	struct wait_queue *queue;
	int error = 0;

	for (int events; !error && !((events = poll_master(file, &queue)) & event);)
		error = events & POLLHUP           ? -EIO
		        : file->flags & O_NONBLOCK ? -EAGAIN
		                                   : wait_interruptibly(queue);
	return error;
}

static int read_master(struct file *file, void *user, size_t count)
{
	struct tty *tty = file->data;
	struct ring *output = &tty->output;
	int error = count > 0 ? await(file, POLLIN) : 0;
	size_t done = 0;

	while (!error && done < count && ring_count(output) > 0) {
		unsigned position = output->out, start = position % OUTPUT_SIZE;
		size_t size = MIN(MIN(count - done, OUTPUT_SIZE - start), ring_count(output));

		/* The copy may sleep. If the bytes were taken or discarded meanwhile, it does not count. */
		error = copy_to_user((char *)user + done, output->bytes + start, size);
		if (!error && output->out == position) {
			output->out += size;
			done += size;
		} else if (!error && done == 0) {
			error = await(file, POLLIN);
		}
	}
	wake_all(&tty->changed);
	return done > 0 ? (int)done : error;
}

static int write_master(struct file *file, const void *user, size_t count)
{
	struct tty *tty = file->data;
	size_t done = 0;
	int error = 0;

	while (!error && done < count) {
		uint8_t keys[CHUNK_SIZE];
		size_t size = MIN(count - done, sizeof keys);

		error = copy_from_user(keys, (const char *)user + done, size);
		if (!error)
			error = await(file, POLLOUT);

		uint32_t saved = interrupts_save();
		for (size_t i = 0; !error && i < size && ring_room(&tty->received) > 0; i++, done++)
			tty_input(tty, keys[i]);
		interrupts_restore(saved);
	}
	return done > 0 ? (int)done : error;
}

/* TIOCGPTPEER: returns a new file descriptor for the slave. */
static int open_peer(struct file *master, int flags)
{
	int fd = descriptor_find_free(0);

	if (fd < 0)
		return fd;

	struct file *file = file_create(&slave_ops, flags & (O_ACCMODE | O_NONBLOCK));
	if (!file)
		return -ENOMEM;
	file->vnode = vnode_hold(master->vnode); /* so that fstat() finds a device */
	file->data = master->data;
	open_slave(file);
	descriptor_install(fd, file, flags & O_CLOEXEC);
	return fd;
}

static int ioctl_master(struct file *file, uint32_t request, void *user)
{
	if (request == TIOCGPTPEER)
		return open_peer(file, (uintptr_t)user);
	/* Programs for Linux unlock the slave first. Ours has no name to be opened by, so it has no lock. */
	return request == TIOCSPTLCK ? 0 : tty_ioctl(file, request, user);
}

/* A hang-up, as when a modem loses its carrier. */
static void close_master(struct file *file)
{
	struct tty *tty = file->data;

	tty->hung_up = true;
	tty_flush_input(tty);
	if (tty->session) {
		/* The shell must hear of it too, although one of its jobs may be in the foreground. */
		struct process_group *leaders = group_find(tty->session->id);

		if (leaders && leaders->id != tty->foreground) {
			group_signal(leaders, SIGHUP);
			group_signal(leaders, SIGCONT);
		}
		tty_hang_up(tty->session);
	}
	note_close(tty);
}

static int open_master(struct file *file)
{
	static const struct tty_driver driver = { .write = queue_output,
		                                  .resume_input = resume_input,
		                                  .is_pseudo = true };

	if (pty_count >= most_ptys)
		return -ENOSPC;

	struct pty *pty = heap_alloc_zeroed(sizeof *pty);
	uint16_t *input = heap_alloc(INPUT_SIZE * sizeof *input);
	if (!pty || !input) {
		heap_free(pty);
		heap_free(input);
		return -ENOMEM;
	}
	pty->tty.driver = &driver;
	pty->tty.file_ops = &slave_ops;
	pty->tty.size = (struct winsize){ .ws_row = ROWS, .ws_col = COLUMNS };
	pty->tty.output = (struct ring){ .bytes = pty->output_bytes, .size = OUTPUT_SIZE };
	pty->tty.input = input;
	pty->tty.input_size = INPUT_SIZE;
	tty_create(&pty->tty);
	file->data = &pty->tty;
	pty_count++;
	return 0;
}

void pty_init(void)
{
	static const struct file_ops ops = { .open = open_master,
		                             .close = close_master,
		                             .read = read_master,
		                             .write = write_master,
		                             .ioctl = ioctl_master,
		                             .poll = poll_master };
	static struct device device = { .name = "ptmx", .number = makedev(5, 2), .ops = &ops };

	device_register(&device);
}
