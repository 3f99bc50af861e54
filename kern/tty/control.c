/* The requests that read and change a terminal's settings. Those about jobs are in jobs.c. */
#include "arch/x86/user.h"
#include "kern/lib/string.h"
#include "kern/tty/internal.h"

static int change_settings(struct tty *tty, uint32_t request, const void *user)
{
	struct termios settings;
	bool mode_changes;
	int error = tty_check_foreground(tty, SIGTTOU);

	if (!error)
		error = copy_from_user(&settings, user, sizeof(settings));
	if (!error && request != TCSETS)
		error = tty_drain(tty);
	if (error)
		return error;
	if (request == TCSETSF)
		tty_discard_input(tty);

	mode_changes = (settings.c_lflag ^ tty->settings.c_lflag) & ICANON;
	tty->settings = settings;
	if (mode_changes)
		tty_reinterpret_input(tty);
	if (!(settings.c_iflag & IXON))
		tty->stopped = false;
	wake_all(&tty->changed);
	return 0;
}

static int change_size(struct tty *tty, const void *user)
{
	struct winsize size;
	int error = copy_from_user(&size, user, sizeof(size));

	if (!error && memcmp(&size, &tty->size, sizeof(size)) != 0) {
		tty->size = size;
		tty_signal_foreground(tty, SIGWINCH);
	}
	return error;
}

static int discard(struct tty *tty, uintptr_t which)
{
	int error = tty_check_foreground(tty, SIGTTOU);

	if (error)
		return error;
	if (which > TCIOFLUSH)
		return -EINVAL;
	if (which != TCOFLUSH)
		tty_discard_input(tty);
	if (which != TCIFLUSH) {
		tty->driver->discard_output(tty);
		wake_all(&tty->changed);
	}
	return 0;
}

static int report_readable(struct tty *tty, void *user)
{
	int count = 0;

	for (unsigned i = tty->read_at; i != tty->line_start; i++)
		if (!(*tty_typed(tty, i) & TYPED_EOF))
			count++;
	return copy_to_user(user, &count, sizeof(count));
}

int tty_ioctl(struct file *file, uint32_t request, void *user)
{
	struct tty *tty = file->data;
	int error;

	if (tty->is_gone)
		return -EIO;
	switch (request) {
	case TCGETS:
		return copy_to_user(user, &tty->settings, sizeof(tty->settings));
	case TCSETS:
	case TCSETSW:
	case TCSETSF:
		return change_settings(tty, request, user);
	case TIOCGWINSZ:
		return copy_to_user(user, &tty->size, sizeof(tty->size));
	case TIOCSWINSZ:
		return change_size(tty, user);
	case TCSBRK:
		error = tty_check_foreground(tty, SIGTTOU);
		return error ? error : tty_drain(tty);
	case TCFLSH:
		return discard(tty, (uintptr_t)user);
	case FIONREAD:
		return report_readable(tty, user);
	default:
		return tty_job_ioctl(tty, request, user);
	}
}
