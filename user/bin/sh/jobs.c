/*
 * The table of jobs: waiting for them, and telling the user what became of them.
 *
 * Every wait is for any child, and records the news in whichever job it concerns. A finished
 * background job stays in the table until `wait` or a report has passed its status on, or until many
 * more have finished. From then on only that status is kept (statuses.c).
 */
#include "jobs.h"
#include "memory.h"
#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A script may start jobs for ever and never wait, so only this many finished ones are kept. */
enum { FINISHED_JOBS_KEPT = 256, REPORT_SIZE = 80 };

struct job *jobs;
static int exit_warning_age; /* in prompts, or 0 if no warning is recent */

/* The job has no processes yet, but room for `planned`. */
struct job *job_create(const char *text, int planned, bool foreground)
{
	if (!text)
		text = "";
	size_t size = sizeof(struct job) + planned * sizeof(struct process);
	struct job *job = heap_allocate(size + strlen(text) + 1);
	job->text = strcpy((char *)job + size, text);
	job->planned = planned;
	job->foreground = foreground;
	job->number = 1;
	for (const struct job *other = jobs; other; other = other->next) {
		if (other->number >= job->number)
			job->number = other->number + 1;
	}
	job->next = jobs;
	jobs = job;
	if (foreground)
		terminal_lend(job);
	return job;
}

static void unlink_job(const struct job *job)
{
	struct job **link = &jobs;
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
}

void job_free(struct job *job)
{
	for (int i = 0; i < job->count && !job->inherited; i++) {
		if (job->processes[i].awaitable)
			statuses_save(job->processes[i].pid, job_status(job));
	}
	unlink_job(job);
	free(job);
}

static void make_most_recent(struct job *job)
{
	unlink_job(job);
	job->next = jobs;
	jobs = job;
}

enum job_state job_state(const struct job *job)
{
	enum job_state state = JOB_DONE;
	for (int i = 0; i < job->count; i++) {
		if (job->processes[i].state < state)
			state = job->processes[i].state;
	}
	return state;
}

static struct process *awaitable_process(struct job *job, int pid)
{
	for (int i = 0; i < job->count; i++) {
		if (job->processes[i].pid == pid && job->processes[i].awaitable)
			return &job->processes[i];
	}
	return NULL;
}

/* Returns the job that `wait PID` means, or NULL if that is not in the table. */
struct job *job_with_process(int pid)
{
	struct job *job = jobs;
	while (job && !awaitable_process(job, pid))
		job = job->next;
	return job;
}

/* Pids are used again, so each of this job's takes over from any finished process that had the same. */
static void make_awaitable(struct job *job)
{
	for (int i = 0; i < job->count; i++) {
		struct process *process = &job->processes[i];
		if (process->state == JOB_DONE)
			continue;
		struct job *older = job_with_process(process->pid);
		if (older)
			awaitable_process(older, process->pid)->awaitable = false;
		statuses_reserve(process->pid);
		process->awaitable = true;
	}
}

/* Returns the job that `fg` means by default, other than `except`. Stopped jobs come first. */
struct job *job_current(const struct job *except)
{
	struct job *best = NULL;
	for (struct job *job = jobs; job; job = job->next) {
		if (job == except || job->foreground)
			continue;
		if (job_state(job) == JOB_STOPPED)
			return job;
		if (!best)
			best = job;
	}
	return best;
}

int exit_status_of(int wait_status)
{
	if (WIFEXITED(wait_status))
		return WEXITSTATUS(wait_status);
	return STATUS_SIGNAL + (WIFSTOPPED(wait_status) ? WSTOPSIG(wait_status) : WTERMSIG(wait_status));
}

/* The last process speaks for the job, unless another has stopped. */
static int job_wait_status(const struct job *job)
{
	for (int i = 0; i < job->count; i++) {
		if (job->processes[i].state == JOB_STOPPED)
			return job->processes[i].wait_status;
	}
	return job->count ? job->processes[job->count - 1].wait_status : 0;
}

int job_status(const struct job *job)
{
	return job->count < job->planned ? STATUS_ERROR : exit_status_of(job_wait_status(job));
}

static void record(int pid, int wait_status)
{
	for (struct job *job = jobs; job; job = job->next) {
		for (int i = 0; i < job->count; i++) {
			struct process *process = &job->processes[i];
			if (process->pid != pid || process->state == JOB_DONE)
				continue;
			if (WIFCONTINUED(wait_status))
				process->state = JOB_RUNNING;
			else
				process->state = WIFSTOPPED(wait_status) ? JOB_STOPPED : JOB_DONE;
			process->wait_status = wait_status;
			job->changed = job_state(job) != JOB_RUNNING;
			return;
		}
	}
}

/* Collects news of one child. Returns false if there is none to be had. */
static bool reap(int flags)
{
	int pid, wait_status;
	do
		pid = waitpid(-1, &wait_status, flags | (options.monitor ? WUNTRACED | WCONTINUED : 0));
	while (pid < 0 && errno == EINTR);
	if (pid > 0)
		record(pid, wait_status);
	return pid > 0;
}

void jobs_poll(void)
{
	while (reap(WNOHANG))
		continue;
}

void job_report(struct job *job, enum job_format format, void (*put)(const char *text))
{
	char line[REPORT_SIZE], exited[sizeof("Done(255)")], pid[sizeof("-2147483648 ")] = "";
	int wait_status = job_wait_status(job);
	const char *state = "Done";
	if (job_state(job) != JOB_DONE) {
		state = job_state(job) == JOB_RUNNING ? "Running" : "Stopped";
	} else if (WIFSIGNALED(wait_status)) {
		state = strsignal(WTERMSIG(wait_status));
	} else if (wait_status != 0) {
		snprintf(exited, sizeof(exited), "Done(%d)", WEXITSTATUS(wait_status));
		state = exited;
	}
	const struct job *current = job_current(NULL);
	char mark = job == current ? '+' : job == job_current(current) ? '-' : ' ';
	if (format == JOB_FORMAT_LONG)
		snprintf(pid, sizeof(pid), "%d ", job->processes[0].pid);
	snprintf(line, sizeof(line), "[%d] %c %s%-12s ", job->number, mark, pid, state);
	put(line);
	put(job->text);
	put("\n");
	job->changed = false;
	if (job_state(job) == JOB_DONE)
		job_free(job);
}

/* Names the signal that ended a process, unless it is one of the two that are meant to. */
void report_death(int wait_status)
{
	if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) != SIGINT && WTERMSIG(wait_status) != SIGPIPE) {
		print_to_stderr(strsignal(WTERMSIG(wait_status)));
		print_to_stderr("\n");
	}
}

/* Every process counts: the last of a pipeline may succeed although one before it was killed. */
static void finish_in_foreground(struct job *job)
{
	for (int i = 0; i < job->count; i++) {
		int wait_status = job->processes[i].wait_status;
		report_death(wait_status);
		/* The job had the terminal. Take its ^C as ours, so that it ends a whole loop or list. */
		if (options.monitor && WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGINT)
			raise(SIGINT);
	}
	job_free(job);
}

/* For signals_sleep_unless(). */
bool job_has_settled(void *job)
{
	jobs_poll();
	return job_state(job) != JOB_RUNNING;
}

/*
 * A ^C that comes while a job is starting reaches only the shell. Without job control that is so until the
 * fork. With it, the job must also take the terminal, and we cannot tell when it has.
 */
static void pass_on_interrupt(struct job *job)
{
	if (options.monitor)
		signals_sleep_unless(job_has_settled, job);
	if (signals_interrupt_was_typed() && job_state(job) == JOB_RUNNING)
		job_signal(job, SIGINT);
}

/* Waits until the job ends or stops, and sets shell.status. */
void job_wait_in_foreground(struct job *job)
{
	process_open_gate();
	pass_on_interrupt(job);
	while (job_state(job) == JOB_RUNNING && reap(0))
		continue;
	int wait_status = job_wait_status(job);
	shell.status = job_status(job);
	job->foreground = false;
	terminal_reclaim(job, WIFEXITED(wait_status));
	if (job_state(job) == JOB_STOPPED) {
		make_most_recent(job);
		make_awaitable(job);
		print_to_stderr("\n");
		job_report(job, JOB_FORMAT_NORMAL, print_to_stderr);
		/* A loop would go on to its next command, and ^Z would never bring the prompt. */
		if (shell.interactive && shell.loop_depth > 0)
			abandon(shell.status);
		return;
	}
	finish_in_foreground(job);
}

static void forget_old_jobs(void)
{
	int finished = 0;
	for (struct job *job = jobs, *next; job; job = next) {
		next = job->next;
		if (job_state(job) == JOB_DONE && ++finished > FINISHED_JOBS_KEPT)
			job_free(job);
	}
}

void job_leave_in_background(struct job *job)
{
	shell.status = job->count < job->planned ? STATUS_ERROR : 0;
	if (job->count == 0) {
		job_free(job);
		return;
	}
	shell.background = job->processes[job->count - 1].pid;
	if (shell.interactive) {
		char line[REPORT_SIZE];
		snprintf(line, sizeof(line), "[%d] %d\n", job->number, shell.background);
		print_to_stderr(line);
	}
	forget_old_jobs();
	make_awaitable(job);
}

/* Returns as kill does. */
int job_signal(struct job *job, int number)
{
	int result = job->group ? kill(-job->group, number) : 0;
	for (int i = 0; i < job->count; i++) {
		struct process *process = &job->processes[i];
		if (!job->group && process->state != JOB_DONE && kill(process->pid, number) < 0)
			result = -1;
		if (process->state == JOB_STOPPED && (number == SIGCONT || number == SIGKILL)) {
			process->state = JOB_RUNNING;
			job->changed = false;
		}
	}
	return result;
}

/* To be called before each prompt. */
void jobs_report_changes(void)
{
	jobs_poll();
	for (struct job *job = jobs, *next; job; job = next) {
		next = job->next;
		if (job->changed)
			job_report(job, JOB_FORMAT_NORMAL, print_to_stderr);
	}
	if (exit_warning_age > 0)
		exit_warning_age = exit_warning_age == 1 ? 2 : 0;
}

/* Refuses to leave stopped jobs behind, unless asked twice running. */
bool jobs_allow_exit(void)
{
	const struct job *job = job_current(NULL);
	if (!shell.interactive || exit_warning_age > 0 || !job || job_state(job) != JOB_STOPPED)
		return true;
	print_to_stderr("There are stopped jobs. Exit again to end them.\n");
	exit_warning_age = 1;
	return false;
}
