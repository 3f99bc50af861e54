/*
 * Job control: sharing one terminal among the jobs of a session.
 *
 * The session's leader makes it the controlling terminal, and the shell then names one process group as the
 * foreground. That group gets the keyboard's signals. Any other that reads is stopped by SIGTTIN, and its
 * read starts again once the shell has brought it to the foreground and continued it.
 */
#include "kern/io/device.h"
#include "kern/tty/internal.h"

#define STEAL_TERMINAL 1 /* TIOCSCTTY's argument, with which root may take it from another session */

/* Found at boot, as an interrupt handler must not search the process table while that may be changing. */
static struct process *init;

/* Whether this is the caller's controlling terminal. */
static bool is_callers_terminal(const struct tty *tty)
{
	return current->process->group->session == tty->session;
}

/* Returns the foreground process group, or null if there is none. */
static struct process_group *foreground_group(const struct tty *tty)
{
	struct process_group *group = tty->session ? group_find(tty->foreground) : NULL;

	/* The group may have ended, and its number have been reused in another session. */
	return group && group->session == tty->session ? group : NULL;
}

void tty_signal_foreground(struct tty *tty, int signal)
{
	struct process_group *group = foreground_group(tty);

	if (group)
		group_signal(group, signal);
}

/*
 * A job stays in the foreground from when it exits until the shell notices. In a loop of short commands that
 * is much of the time, and a ^C would often reach nobody. So if no member is alive, the signal is
 * kept for the next foreground group.
 */
void tty_signal_from_key(struct tty *tty, int signal)
{
	const struct process_group *group = foreground_group(tty);

	tty->missed_signal = signal;
	if (group)
		list_for_each (struct process, member, &group->members, group_link)
			if (member->space) /* it is alive: exit gives up the space first */
				tty->missed_signal = 0;
	tty_signal_foreground(tty, signal);
}

void tty_request_shutdown(struct tty *tty, bool restart)
{
	tty_set_stopped(tty, false); /* or a program that prints as it cleans up would never finish */
	if (restart)
		log_printf("\nCtrl-Alt-Del\n");
	signal_send(init, restart ? SIGINT : SIGUSR2, NULL);
}

/* Returns 0 if the caller may go ahead. Otherwise stops its job with `signal`, SIGTTIN or SIGTTOU. */
int tty_check_foreground(struct tty *tty, int signal)
{
	struct process_group *group = current->process->group;

	if (!is_callers_terminal(tty) || group->id == tty->foreground)
		return 0;
	if (signal_is_refused(signal))
		return signal == SIGTTIN ? -EIO : 0;
	/* An orphaned process group has no shell that could continue it, so it must not be stopped. */
	if (group_is_orphaned(group, NULL))
		return -EIO;
	group_signal(group, signal);
	return -ERESTART;
}

/* Ends the terminal's life as a controlling terminal. */
static void detach(struct tty *tty)
{
	tty->session->terminal = NULL;
	tty->session->hang_up = NULL;
	tty->session = NULL;
	tty->foreground = 0;
	tty_set_stopped(tty, false);
}

void tty_hang_up(struct session *session)
{
	struct tty *tty = session->terminal;

	tty_signal_foreground(tty, SIGHUP);
	tty_signal_foreground(tty, SIGCONT);
	detach(tty);
}

/* TIOCSCTTY: makes this the controlling terminal of the caller's session. */
static int claim(struct tty *tty, uintptr_t argument)
{
	struct process *process = current->process;
	struct session *session = process->group->session;

	if (!process_leads_session(process))
		return -EPERM;
	if (session->terminal)
		return session->terminal == tty ? 0 : -EPERM;
	if (tty->session) {
		if (argument != STEAL_TERMINAL || !cred_is_root(current->cred))
			return -EPERM;
		detach(tty);
	}
	session->terminal = tty;
	session->hang_up = tty_hang_up;
	tty->session = session;
	tty->foreground = process->group->id;
	tty->missed_signal = 0;
	return 0;
}

/* tcsetpgrp() */
static int set_foreground(struct tty *tty, const void *user)
{
	pid_t id;
	int error = tty_check_foreground(tty, SIGTTOU);

	if (error)
		return error == -EIO ? -ENOTTY : error;
	if (copy_from_user(&id, user, sizeof(id)))
		return -EFAULT;
	if (id < 0)
		return -EINVAL;
	if (!is_callers_terminal(tty))
		return -ENOTTY;

	const struct process_group *group = group_find(id);
	if (!group)
		return -ESRCH;
	if (group->session != tty->session)
		return -EPERM;
	tty->foreground = id;
	if (tty->missed_signal)
		tty_signal_from_key(tty, tty->missed_signal);
	return 0;
}

int tty_job_ioctl(struct tty *tty, uint32_t request, void *user)
{
	if (request == TIOCSCTTY)
		return claim(tty, (uintptr_t)user);
	if (request == TIOCSPGRP)
		return set_foreground(tty, user);
	if (request == TIOCGPGRP && is_callers_terminal(tty))
		return copy_to_user(user, &tty->foreground, sizeof(pid_t));
	if (request != TIOCNOTTY || !is_callers_terminal(tty))
		return -ENOTTY;

	/* The terminal belongs to the session as a whole. Members other than the leader leave by setsid(). */
	if (!process_leads_session(current->process))
		return -EPERM;
	tty_hang_up(tty->session);
	return 0;
}

/* /dev/tty is another name for the caller's controlling terminal. */
static int open_controlling_terminal(struct file *file)
{
	struct tty *tty = current->process->group->session->terminal;

	if (!tty)
		return -ENXIO;
	file->ops = tty->file_ops;
	file->data = tty;
	return file->ops->open(file);
}

void tty_init(void)
{
	static const struct file_ops ops = { .open = open_controlling_terminal };
	static struct device device = { .name = "tty", .number = makedev(5, 0), .ops = &ops };

	init = process_find(INIT_PID);
	device_register(&device);
}
