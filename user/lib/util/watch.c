/* Starting a command, waiting for it, and printing fractions without floating point. */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/run.h>
#include <util/watch.h>

#define STATUS_SIGNALLED 128
#define TEXTS_KEPT 8

static void (*on_interrupt)(int), (*on_quit)(int);

long long watch_clock(void)
{
	struct timespec time = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

void watch_check_output(const char *path, char **command)
{
	struct stat output, named;

	if (!path || stat(path, &output) < 0 || !S_ISREG(output.st_mode))
		return;
	/* A first word without a slash is looked for on the PATH, and not here. */
	for (command += !strchr(*command, '/'); *command; command++)
		if (stat(*command, &named) == 0 && named.st_dev == output.st_dev &&
		    named.st_ino == output.st_ino)
			errx(1, "%s: the command names this file too, so the report will not replace it",
			     path);
}

pid_t watch_start(char **command)
{
	pid_t child = fork();

	if (child < 0)
		err(STATUS_CANNOT_RUN, "fork");
	if (child == 0) {
		if (!*command)
			_exit(0);
		execvp(*command, command);
		err(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, "%s", *command);
	}
	on_interrupt = signal(SIGINT, SIG_IGN);
	on_quit = signal(SIGQUIT, SIG_IGN);
	return child;
}

int watch_finish(pid_t child, const char *name, struct rusage *usage)
{
	int status;

	if (wait4(child, &status, 0, usage) < 0)
		err(STATUS_CANNOT_RUN, "wait");
	signal(SIGINT, on_interrupt);
	signal(SIGQUIT, on_quit);
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	warnx("%s: %s", name, strsignal(WTERMSIG(status)));
	return STATUS_SIGNALLED + WTERMSIG(status);
}

const char *decimal_text(long long value, long long divisor, int places)
{
	static char texts[TEXTS_KEPT][32];
	static unsigned next;
	char *text = texts[next++ % TEXTS_KEPT];
	long long unit = 1;

	for (int i = 0; i < places; i++)
		unit *= 10;

	long long scaled = value > 0 && divisor > 0 ? (value * unit + divisor / 2) / divisor : 0;
	snprintf(text, sizeof texts[0], places ? "%lld.%0*lld" : "%lld", scaled / unit, places,
	         scaled % unit);
	return text;
}
