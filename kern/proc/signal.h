/* Sending signals to processes, and acting on them. */
#pragma once

#include "arch/x86/trap.h"
#include "kern/core/task.h"

struct process;

/* Why a signal was sent: the parts of a siginfo_t that vary. */
struct signal_cause {
	int code;
	uint32_t source; /* si_pid, or si_addr after a fault */
	uid_t uid;
	int status;
};

/* A process's actions. Shared after fork, until one side changes them. */
struct signal_actions {
	uint32_t references;
	struct kernel_sigaction of[NSIG];
	struct signal_cause causes[NSIG];
};

/* Never sleeps. `cause` is null for a signal from the kernel. */
void signal_send(struct process *process, int signal, const struct signal_cause *cause);

/* Whether the current process blocks the signal or has set it to SIG_IGN. */
bool signal_is_refused(int signal);
