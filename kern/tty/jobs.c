/*
 * Job control: sharing one terminal among the jobs of a session.
 *
 * The session's leader claims the terminal, and the shell then names one process group as the foreground.
 * That group gets the keyboard's signals. Any other that tries to read is stopped by a signal, and its read
 * starts again once the shell has brought it to the foreground and continued it.
 */
#include "arch/x86/user.h"
#include "kern/core/log.h"
#include "kern/proc/process.h"
#include "kern/tty/internal.h"

#define STEAL_TERMINAL 1 /* TIOCSCTTY's argument, with which root may take it from another session */

static bool controls_caller(const struct tty *tty)
{
	return current_process()->group->session == tty->session;
}

/* Returns null if there is none. */
static struct process_group *foreground_group(const struct tty *tty)
{
	struct process_group *group = tty->session ? group_find(tty->foreground) : NULL;

	/* The group may have ended, and its number have gone to a stranger. */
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
 * is much of the time, and a ^C would often reach nobody. Such a signal is kept for the next foreground
 * group.
 */
void tty_signal_from_key(struct tty *tty, int signal)
{
	const struct process_group *group = foreground_group(tty);

	tty->missed_signal = signal;
	if (group)
		list_for_each (struct process, member, &group->members, group_link)
			if (member->task.space) /* which is the first thing that exit gives up */
				tty->missed_signal = 0;
	tty_signal_foreground(tty, signal);
}

static int signal_for_init;

static void signal_init(struct soft_interrupt *unused)
{
	(void)unused;
	if (signal_for_init == SIGINT)
		log_printf("\nCtrl-Alt-Del\n");
	if (process_find(INIT_PID))
		signal_send(process_find(INIT_PID), signal_for_init, NULL);
}

void tty_request_shutdown(struct tty *tty, bool restart)
{
	/* An interrupt handler may have cut into a change to the table of processes; a soft one has not. */
	static struct soft_interrupt soft = { .run = signal_init };

	tty_set_stopped(tty, false); /* or a program that prints as it cleans up would never finish */
	signal_for_init = restart ? SIGINT : SIGUSR2;
	soft_interrupt_raise(&soft);
}

/* Returns 0 if the caller may go ahead. Otherwise stops its job with `signal`, SIGTTIN or SIGTTOU. */
int tty_check_foreground(struct tty *tty, int signal)
{
	struct process_group *group = current_process()->group;

	if (!controls_caller(tty) || group->id == tty->foreground)
		return 0;
	if (signal_is_refused(signal))
		return signal == SIGTTIN ? -EIO : 0;
	/* Nobody would ever continue it. */
	if (group_is_orphaned(group))
		return -EIO;
	group_signal(group, signal);
	return -ERESTART;
}

static void detach(struct tty *tty)
{
	tty->session->terminal = NULL;
	tty->session->hang_up = NULL;
	tty->session = NULL;
	tty->foreground = 0;
	tty_set_stopped(tty, false);
}

static void hang_up(struct session *session)
{
	struct tty *tty = session->terminal;

	tty_signal_foreground(tty, SIGHUP);
	tty_signal_foreground(tty, SIGCONT);
	detach(tty);
}

void tty_disconnect(struct tty *tty)
{
	tty->is_gone = true;
	tty_discard_input(tty);
	wake_all(&tty->changed);
	if (!tty->session)
		return;

	/* The shell must hear of it too, although one of its jobs may be in the foreground. */
	struct process_group *leaders = group_find(tty->session->id);
	if (leaders && leaders->id != tty->foreground) {
		group_signal(leaders, SIGHUP);
		group_signal(leaders, SIGCONT);
	}
	hang_up(tty->session);
}

static int claim(struct tty *tty, uintptr_t argument)
{
	struct process *process = current_process();
	struct session *session = process->group->session;

	if (!process_leads_session(process))
		return -EPERM;
	if (session->terminal)
		return session->terminal == tty ? 0 : -EPERM;
	if (tty->session) {
		if (argument != STEAL_TERMINAL || !cred_is_root(&current->cred))
			return -EPERM;
		detach(tty);
	}
	session->terminal = tty;
	session->hang_up = hang_up;
	tty->session = session;
	tty->foreground = process->group->id;
	tty->missed_signal = 0;
	return 0;
}

/* The terminal belongs to the session as a whole. Other members leave it by setsid(). */
static int give_up(struct tty *tty)
{
	if (!process_leads_session(current_process()))
		return -EPERM;
	hang_up(tty->session);
	return 0;
}

static int set_foreground(struct tty *tty, const void *user)
{
	const struct process_group *group;
	pid_t id;
	int error = tty_check_foreground(tty, SIGTTOU);

	if (error)
		return error == -EIO ? -ENOTTY : error;
	if (copy_from_user(&id, user, sizeof(id)))
		return -EFAULT;
	if (id < 0)
		return -EINVAL;
	if (!controls_caller(tty))
		return -ENOTTY;
	group = group_find(id);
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
	switch (request) {
	case TIOCSCTTY:
		return claim(tty, (uintptr_t)user);
	case TIOCNOTTY:
		return controls_caller(tty) ? give_up(tty) : -ENOTTY;
	case TIOCGPGRP:
		return controls_caller(tty) ? copy_to_user(user, &tty->foreground, sizeof(pid_t)) : -ENOTTY;
	case TIOCSPGRP:
		return set_foreground(tty, user);
	default:
		return -ENOTTY;
	}
}
