/* Calling a signal handler in user mode, and coming back from it. These may sleep, and fail with -EFAULT. */
#pragma once

#include "arch/x86/context.h"

/* Why a signal was sent: the parts of a siginfo_t that vary. */
struct signal_cause {
	int16_t code, status;
	uint32_t source; /* si_pid, or si_addr after a fault */
	uid_t uid;
};

/* Saves the user registers and `mask` on the user stack, and points the registers at the handler. */
int signal_frame_push(struct context *context, int signal, const struct kernel_sigaction *action,
                      const struct signal_cause *cause, sigset_t mask);

/* Undoes that, with any changes that the handler made. `with_info` says which kind of frame it is. */
int signal_frame_pop(struct context *context, bool with_info, sigset_t *mask);

static inline siginfo_t signal_describe(int signal, const struct signal_cause *cause)
{
	return (siginfo_t){ .si_signo = signal,
		            .si_code = cause->code,
		            .si_pid = cause->source,
		            .si_uid = cause->uid,
		            .si_status = cause->status };
}
