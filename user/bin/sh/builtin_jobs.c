/* The built-ins for jobs and signals: jobs, fg, bg, wait, kill and trap. */
#include "builtins.h"
#include "jobs.h"
#include "signals.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char *signal_name(int number)
{
	char name[SIG2STR_MAX] = "EXIT";
	if (number != TRAP_EXIT)
		sig2str(number, name);
	return scratch_copy(name, strlen(name));
}

/* Returns -1 if there is no such signal. */
static int signal_number(const char *text)
{
	int number = TRAP_EXIT;
	if (strcasecmp(text, "EXIT") != 0 && str2sig(text, &number) < 0)
		return -1;
	return number < TRAP_COUNT ? number : -1;
}

static bool job_is_called(const struct job *job, const char *name)
{
	if (isdigit((unsigned char)*name))
		return strcmp(name, number_text(job->number)) == 0;
	if (*name == '?')
		return strstr(job->text, name + 1);
	return strncmp(job->text, name, strlen(name)) == 0;
}

/* Finds %1, %+ (or %%, or NULL), %-, %prefix or %?part. */
static struct job *find_job(const char *command, const char *word)
{
	const char *name = !word ? "" : word + (*word == '%');
	struct job *found = NULL;
	if (!*name || strcmp(name, "%") == 0 || strcmp(name, "+") == 0) {
		found = job_current(NULL);
	} else if (strcmp(name, "-") == 0) {
		found = job_current(job_current(NULL));
	} else {
		for (struct job *job = jobs; job; job = job->next) {
			if (job->foreground || !job_is_called(job, name))
				continue;
			if (found)
				fail("%s: %s: more than one job matches", command, word);
			found = job;
		}
	}
	if (!found && !word)
		fail("%s: no current job", command);
	if (!found)
		fail("%s: %s: no such job", command, word);
	return found;
}

/* Returns the job with the lowest number above `number`, or NULL. */
static struct job *job_after(int number)
{
	struct job *best = NULL;
	for (struct job *job = jobs; job; job = job->next) {
		if (!job->foreground && job->count && job->number > number &&
		    (!best || job->number < best->number))
			best = job;
	}
	return best;
}

static void show_job(struct job *job, int option)
{
	if (option == 'p')
		output_print("%d\n", job->processes[0].pid);
	else
		job_report(job, option == 'l' ? JOB_FORMAT_LONG : JOB_FORMAT_NORMAL, print_text);
}

int builtin_jobs(char **arguments)
{
	int option = builtin_option(&arguments, "jobs", "lp"), number = 0;
	jobs_poll();
	for (struct job *job; !*arguments && (job = job_after(number));) {
		number = job->number;
		show_job(job, option);
	}
	for (; *arguments; arguments++)
		show_job(find_job("jobs", *arguments), option);
	return 0;
}

static struct job *find_controlled_job(const char *command, const char *word)
{
	jobs_poll();
	struct job *job = find_job(command, word);
	if (!options.monitor || !job->group || job->inherited)
		fail("%s: no job control", command);
	return job;
}

int builtin_fg(char **arguments)
{
	struct job *job = find_controlled_job("fg", *arguments);
	output_print("%s\n", job->text);
	job->foreground = true;
	terminal_lend(job);
	job_signal(job, SIGCONT);
	job_wait_in_foreground(job);
	return shell.status;
}

int builtin_bg(char **arguments)
{
	do {
		struct job *job = find_controlled_job("bg", *arguments);
		output_print("[%d] %s &\n", job->number, job->text);
		job_signal(job, SIGCONT);
	} while (*arguments && *++arguments);
	return 0;
}

/* Returns the job's status, or -1 if a signal came first. */
static int wait_for(struct job *job)
{
	if (job->inherited)
		return STATUS_NOT_FOUND;
	signals_sleep_unless(job_has_settled, job);
	return job_state(job) == JOB_RUNNING ? -1 : job_status(job);
}

static int wait_for_process(int pid)
{
	struct job *job = job_with_process(pid);
	return job ? wait_for(job) : statuses_find(pid);
}

int builtin_wait(char **arguments)
{
	int status = 0;
	builtin_option(&arguments, "wait", "");
	for (struct job *job = *arguments ? NULL : jobs, *next; job && status == 0; job = next) {
		next = job->next;
		if (wait_for(job) < 0)
			status = -1;
		else if (job_state(job) == JOB_DONE && !shell.interactive)
			job_free(job);
	}
	for (; *arguments && status >= 0; arguments++) {
		const char *word = *arguments;
		status = *word == '%' ? wait_for(find_job("wait", word))
		                      : wait_for_process(builtin_count("wait", word));
	}
	return status < 0 ? STATUS_SIGNAL + signals_pending() : status;
}

static int list_signals(const char *status)
{
	if (status) {
		int number = builtin_count("kill", status) % STATUS_SIGNAL;
		if (number == 0 || number >= TRAP_COUNT)
			fail("kill: %s: no such signal", status);
		output_print("%s\n", signal_name(number));
	}
	for (int number = 1; !status && number < TRAP_COUNT; number++)
		output_print("%s\n", signal_name(number));
	return 0;
}

static int send_signal(const char *target, int number)
{
	if (*target != '%')
		return kill(*target == '-' ? -builtin_count("kill", target + 1)
		                           : builtin_count("kill", target),
		            number);
	struct job *job = find_job("kill", target);
	int result = job_signal(job, number);
	/* A stopped job would not notice until it was continued. */
	if (result == 0 && job_state(job) == JOB_STOPPED && (number == SIGTERM || number == SIGHUP))
		job_signal(job, SIGCONT);
	return result;
}

int builtin_kill(char **arguments)
{
	int number = SIGTERM, status = 0;
	if (*arguments && strcmp(*arguments, "-l") == 0)
		return list_signals(arguments[1]);
	if (*arguments && **arguments == '-' && strcmp(*arguments, "--") != 0) {
		const char *name = *arguments++ + 1;
		if (strcmp(name, "s") == 0 && *arguments)
			name = *arguments++;
		number = signal_number(name);
		if (number < 0)
			fail("kill: %s: no such signal", name);
	}
	if (*arguments && strcmp(*arguments, "--") == 0)
		arguments++;
	if (!*arguments)
		fail("kill: needs a process or a job; see `help kill`");
	for (; *arguments; arguments++) {
		if (send_signal(*arguments, number) < 0) {
			error_print("kill: %s: %s", *arguments, strerror(errno));
			status = 1;
		}
	}
	return status;
}

int builtin_trap(char **arguments)
{
	builtin_option(&arguments, "trap", "");
	if (!*arguments) {
		for (int number = 0; number < TRAP_COUNT; number++) {
			if (trap_get(number))
				output_print("trap -- %s %s\n", quote(trap_get(number)), signal_name(number));
		}
		return 0;
	}
	/* `trap INT` and `trap 1 2` have no action, and reset. */
	bool numeric = isdigit((unsigned char)**arguments) && signal_number(*arguments) >= 0;
	const char *action = arguments[1] && !numeric ? *arguments++ : "-";
	int status = 0;
	for (; *arguments; arguments++) {
		int number = signal_number(*arguments);
		if (number >= 0) {
			trap_set(number, strcmp(action, "-") == 0 ? NULL : action);
		} else {
			error_print("trap: %s: no such signal", *arguments);
			status = 1;
		}
	}
	return status;
}
