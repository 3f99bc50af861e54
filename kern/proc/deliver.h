/* Acting on the current process's signals. These may sleep. */
#pragma once

#include "kern/proc/signal.h"

/* Runs on the way to user mode, with interrupts enabled. It does not return if a signal kills the process. */
void signals_deliver(struct trap_frame *frame);

/* sigreturn and rt_sigreturn. Returns the value that eax is to have. */
int signal_return(bool with_info);

/* sigsuspend. Returns -ERESTART_NOHANDLER. */
int signal_suspend(sigset_t mask);
