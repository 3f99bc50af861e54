/*
 * A pseudo-terminal is a terminal whose hardware is a program. What that program writes to the master arrives
 * as if it had been typed, and what the terminal shows, it reads.
 *
 * Opening /dev/ptmx makes one and gives its master; the TIOCGPTPEER request then opens the terminal. That has
 * no name in /dev and is never used again, so nobody can hold it open to listen to a later login.
 */
#include "drivers/pty/pty.h"

#include "arch/x86/user.h"
#include "kern/core/interrupt.h"
#include "kern/core/kstat.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/vnode.h"
#include "kern/io/device.h"
#include "kern/tty/tty.h"
#include "kern/vm/heap.h"

#define SHOWN_SIZE 2048
#define TYPED_SIZE (PAGE_SIZE / sizeof(uint16_t))
#define KEYS_AT_ONCE 256
#define ROWS 24
#define COLUMNS 80

struct pty {
	struct tty tty;
	unsigned terminal_files;
	bool was_opened;
	char shown[SHOWN_SIZE]; /* a ring, like those of the terminal */
	unsigned shown_in, shown_out;
};

KNOB(most_ptys, "pty.most", 32, 0, 1024, "pseudo-terminals that may exist at once");
GAUGE(pty_count, "pty.count", "pseudo-terminals");

static struct pty *pty_of(struct tty *tty)
{
	return container_of(tty, struct pty, tty);
}

static size_t room(struct tty *tty)
{
	return SHOWN_SIZE - (pty_of(tty)->shown_in - pty_of(tty)->shown_out);
}

static void show(struct tty *tty, const char *bytes, size_t count)
{
	struct pty *pty = pty_of(tty);

	for (count = MIN(count, room(tty)); count > 0; count--)
		pty->shown[pty->shown_in++ % SHOWN_SIZE] = *bytes++;
	wake_all(&tty->changed);
}

/* Output has gone as far as we can take it, once the master may read it. */
static bool is_drained(struct tty *tty)
{
	(void)tty;
	return true;
}

static void discard_output(struct tty *tty)
{
	pty_of(tty)->shown_out = pty_of(tty)->shown_in;
}

static void resume_input(struct tty *tty)
{
	wake_all(&tty->changed);
}

static void destroy(struct soft_interrupt *soft)
{
	struct tty *tty = container_of(soft, struct tty, soft);

	heap_free(tty->typed);
	heap_free(pty_of(tty));
	pty_count--;
}

/* The terminal's soft interrupt may be pending, so it is the one to do the freeing. */
static void destroy_if_unused(struct tty *tty)
{
	if (tty->is_gone && pty_of(tty)->terminal_files == 0) {
		tty->soft.run = destroy;
		soft_interrupt_raise(&tty->soft);
	}
}

static void count_files(struct tty *tty, int change)
{
	pty_of(tty)->terminal_files += change;
	pty_of(tty)->was_opened = true;
	wake_all(&tty->changed);
	destroy_if_unused(tty);
}

static int poll_master(struct file *file, struct wait_queue **queue)
{
	struct tty *tty = file->data;

	*queue = &tty->changed;
	return (room(tty) < SHOWN_SIZE ? POLLIN | POLLRDNORM : 0) |
	       (tty_wants_input(tty) ? POLLOUT | POLLWRNORM : 0) |
	       (pty_of(tty)->was_opened && pty_of(tty)->terminal_files == 0 ? POLLHUP : 0);
}

/* Fails with -EIO if the terminal has been closed, since `event` would then never come. */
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
	struct pty *pty = pty_of(file->data);
	int error = count > 0 ? await(file, POLLIN) : 0;
	size_t done = 0;

	while (!error && done < count && pty->shown_out != pty->shown_in) {
		size_t start = pty->shown_out % SHOWN_SIZE;
		size_t size = MIN(MIN(count - done, SHOWN_SIZE - start), pty->shown_in - pty->shown_out);
		unsigned position = pty->shown_out;

		/* The copy may sleep. If the bytes were taken or discarded meanwhile, it does not count. */
		error = copy_to_user((char *)user + done, pty->shown + start, size);
		if (!error && pty->shown_out == position) {
			pty->shown_out += size;
			done += size;
		} else if (!error && done == 0) {
			error = await(file, POLLIN);
		}
	}
	tty_output_progressed(&pty->tty);
	return done > 0 ? (int)done : error;
}

static int write_master(struct file *file, const void *user, size_t count)
{
	struct tty *tty = file->data;
	size_t done = 0;
	int error = 0;

	while (!error && done < count) {
		uint8_t keys[KEYS_AT_ONCE];
		size_t size = MIN(count - done, sizeof keys);

		error = copy_from_user(keys, (const char *)user + done, size);
		if (!error)
			error = await(file, POLLOUT);

		uint32_t saved = interrupts_save();
		for (size_t i = 0; !error && i < size && tty_input_room(tty) > 0; i++, done++)
			tty_input(tty, keys[i]);
		interrupts_restore(saved);
	}
	return done > 0 ? (int)done : error;
}

static int open_terminal(struct file *master, int flags)
{
	int fd = descriptor_find_free(0);

	if (fd < 0)
		return fd;

	struct file *file = file_create(NULL, flags & (O_ACCMODE | O_NONBLOCK));
	if (!file)
		return -ENOMEM;
	file->vnode = vnode_hold(master->vnode); /* so that fstat() finds a device */
	tty_open(master->data, file);
	descriptor_install(fd, file, flags & O_CLOEXEC);
	return fd;
}

static int control_master(struct file *file, uint32_t request, void *user)
{
	if (request == TIOCGPTPEER)
		return open_terminal(file, (uintptr_t)user);
	/* Linux wants the terminal unlocked first. Without a name it needs no lock. */
	return request == TIOCSPTLCK ? 0 : tty_ioctl(file, request, user);
}

static void close_master(struct file *file)
{
	tty_disconnect(file->data);
	destroy_if_unused(file->data);
}

static int open_master(struct file *file)
{
	static const struct tty_driver driver = { .write = show,
		                                  .room = room,
		                                  .is_drained = is_drained,
		                                  .discard_output = discard_output,
		                                  .resume_input = resume_input,
		                                  .count_files = count_files };

	if (pty_count >= most_ptys)
		return -ENOSPC;

	struct pty *pty = heap_alloc_zeroed(sizeof *pty);
	uint16_t *typed = heap_alloc(TYPED_SIZE * sizeof *typed);
	if (!pty || !typed) {
		heap_free(pty);
		heap_free(typed);
		return -ENOMEM;
	}
	tty_create(&pty->tty, &driver, typed, TYPED_SIZE, ROWS, COLUMNS);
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
		                             .ioctl = control_master,
		                             .poll = poll_master };
	static struct device device = { .name = "ptmx", .number = makedev(5, 2), .ops = &ops };

	device_register(&device);
}
