/* The names of signals, and what they mean. */
#include "user/lib/internal.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
	const char *name, *description;
} signals[] = {
	[SIGHUP] = { "HUP", "Hangup" },
	[SIGINT] = { "INT", "Interrupt" },
	[SIGQUIT] = { "QUIT", "Quit" },
	[SIGILL] = { "ILL", "Illegal instruction" },
	[SIGTRAP] = { "TRAP", "Trace/breakpoint trap" },
	[SIGABRT] = { "ABRT", "Aborted" },
	[SIGBUS] = { "BUS", "Bus error" },
	[SIGFPE] = { "FPE", "Floating point exception" },
	[SIGKILL] = { "KILL", "Killed" },
	[SIGUSR1] = { "USR1", "User defined signal 1" },
	[SIGSEGV] = { "SEGV", "Segmentation fault" },
	[SIGUSR2] = { "USR2", "User defined signal 2" },
	[SIGPIPE] = { "PIPE", "Broken pipe" },
	[SIGALRM] = { "ALRM", "Alarm clock" },
	[SIGTERM] = { "TERM", "Terminated" },
	[SIGSTKFLT] = { "STKFLT", "Stack fault" },
	[SIGCHLD] = { "CHLD", "Child exited" },
	[SIGCONT] = { "CONT", "Continued" },
	[SIGSTOP] = { "STOP", "Stopped (signal)" },
	[SIGTSTP] = { "TSTP", "Stopped" },
	[SIGTTIN] = { "TTIN", "Stopped (tty input)" },
	[SIGTTOU] = { "TTOU", "Stopped (tty output)" },
	[SIGURG] = { "URG", "Urgent I/O condition" },
	[SIGXCPU] = { "XCPU", "CPU time limit exceeded" },
	[SIGXFSZ] = { "XFSZ", "File size limit exceeded" },
	[SIGVTALRM] = { "VTALRM", "Virtual timer expired" },
	[SIGPROF] = { "PROF", "Profiling timer expired" },
	[SIGWINCH] = { "WINCH", "Window changed" },
	[SIGIO] = { "IO", "I/O possible" },
	[SIGPWR] = { "PWR", "Power failure" },
	[SIGSYS] = { "SYS", "Bad system call" },
};

const char *sigabbrev_np(int signal)
{
	return (unsigned)signal < ARRAY_LENGTH(signals) ? signals[signal].name : NULL;
}

char *strsignal(int signal)
{
	return sigabbrev_np(signal) ? (char *)signals[signal].description : "Unknown signal";
}

int sig2str(int signal, char *name)
{
	if (signal < 1 || signal >= NSIG)
		return -1;
	if (sigabbrev_np(signal))
		strcpy(name, sigabbrev_np(signal));
	else
		snprintf(name, SIG2STR_MAX, "%d", signal);
	return 0;
}

int str2sig(const char *name, int *signal)
{
	const char *problem;
	int number = strtonum(name, 0, NSIG - 1, &problem);

	if (!problem) {
		*signal = number;
		return 0;
	}
	if (strncasecmp(name, "SIG", strlen("SIG")) == 0)
		name += strlen("SIG");
	for (number = 1; sigabbrev_np(number); number++) {
		if (strcasecmp(name, signals[number].name) == 0) {
			*signal = number;
			return 0;
		}
	}
	return -1;
}
