/*
 * Making child processes, and job control.
 *
 * The terminal lets one process group read it, and sends ^C and ^Z to that group alone. With job
 * control each job is a group of its own, and the shell lends the terminal to one job at a time.
 */
#include "execute.h"
#include "jobs.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { FOREGROUND_TRIES = 20 };

static int terminal = -1; /* open while there is job control */
static int original_group;
static struct termios shell_modes;

/*
 * The processes of a pipeline wait at this gate, a pipe, until the last has been forked. If the first took
 * the terminal any sooner, a ^C could end it and miss those that did not exist yet.
 */
static int gate[2] = { -1, -1 };

/* Started in the background of another shell, we stop until brought to the foreground. */
static bool wait_for_foreground(int fd)
{
	original_group = getpgid(0);
	for (int tries = 0; tries < FOREGROUND_TRIES; tries++) {
		int owner = tcgetpgrp(fd);
		if (owner <= 0 || owner == original_group)
			return owner >= 0;
		kill(0, SIGTTIN);
	}
	return false;
}

void job_control_start(void)
{
	if (terminal >= 0)
		return;
	int fd = isatty(STDIN_FILENO) ? STDIN_FILENO : STDERR_FILENO;
	if (wait_for_foreground(fd))
		terminal = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_PRIVATE_FD);
	options.monitor = terminal >= 0;
	if (!options.monitor) {
		error_print("no controlling terminal, so no job control");
		return;
	}
	signals_update();
	setpgid(0, 0);
	tcsetpgrp(terminal, getpid());
}

static void close_terminal(void)
{
	if (terminal >= 0)
		close(terminal);
	terminal = -1;
	options.monitor = false;
}

/* Gives the terminal back to whoever started us. */
void job_control_stop(void)
{
	if (terminal < 0)
		return;
	tcsetpgrp(terminal, original_group);
	setpgid(0, original_group);
	close_terminal();
	signals_update();
}

/* To be called before a job starts or continues in the foreground. */
void terminal_lend(const struct job *job)
{
	if (terminal < 0)
		return;
	tcgetattr(terminal, &shell_modes);
	if (job->has_modes)
		tcsetattr(terminal, TCSADRAIN, &job->modes);
	if (job->group)
		tcsetpgrp(terminal, job->group);
}

/* A job that was stopped or killed had no chance to put the terminal's modes right, so we do. */
void terminal_reclaim(struct job *job, bool keep_modes)
{
	if (terminal < 0)
		return;
	tcsetpgrp(terminal, getpid());
	if (keep_modes)
		return;
	job->has_modes = tcgetattr(terminal, &job->modes) == 0;
	tcsetattr(terminal, TCSADRAIN, &shell_modes);
}

/* The child's half of starting a process. Safe after vfork. */
void process_join_job(const struct job *job)
{
	if (terminal < 0)
		return;
	int group = job->group ? job->group : getpid();
	setpgid(0, group);
	if (job->foreground)
		tcsetpgrp(terminal, group);
}

/* The parent's half. Both set the group, since either may run first and each needs it done. */
void process_started(struct job *job, int pid)
{
	if (pid < 0) {
		error_print("cannot start a process: %s", strerror(errno));
	} else if (job) {
		job->processes[job->count++].pid = pid;
		if (terminal >= 0) {
			if (!job->group)
				job->group = pid;
			setpgid(pid, job->group);
		}
	}
	signals_release();
}

/* Closing the pipe is what lets the waiting processes through. */
void process_open_gate(void)
{
	if (gate[0] < 0)
		return;
	close(gate[0]);
	close(gate[1]);
	gate[0] = gate[1] = -1;
}

static void wait_at_gate(void)
{
	char nothing;
	if (gate[0] < 0)
		return;
	close(gate[1]);
	read(gate[0], &nothing, 1);
	close(gate[0]);
	gate[0] = gate[1] = -1;
}

static void become_subshell(const struct job *job)
{
	bool controlled = terminal >= 0;
	/* Without job control, nothing else keeps a background job from the keyboard and its ^C. */
	bool detached = job && !job->foreground && !controlled;
	attempts_forget();
	wait_at_gate();
	if (job)
		process_join_job(job);
	close_terminal();
	redirects_forget();
	shell.interactive = false;
	shell.loop_depth = 0;
	for (struct job *other = jobs; other; other = other->next)
		other->inherited = true;
	statuses_forget();
	/* $(...) stays in the shell's group, and nobody could continue it after a ^Z. */
	signals_enter_subshell(controlled && !job, detached);
	if (detached && job->count == 0) {
		close(STDIN_FILENO);
		move_descriptor(open("/dev/null", O_RDONLY), STDIN_FILENO);
	}
}

/* Forks a subshell as the next process of `job`, which is NULL for $(...). Returns as fork does. */
int process_fork(struct job *job)
{
	if (terminal >= 0 && job && job->foreground && job->planned > 1 && job->count == 0)
		pipe(gate);
	signals_hold();
	int pid = fork();
	if (pid == 0)
		become_subshell(job);
	else
		process_started(job, pid);
	return pid;
}
