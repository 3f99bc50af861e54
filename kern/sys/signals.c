/* System calls about signals. */
#include "kern/proc/process.h"
#include "kern/sys/syscalls.h"

int sys_kill(pid_t pid, int signal)
{
	return signal_kill(pid, signal);
}

int sys_rt_sigaction(int signal, const struct kernel_sigaction *action, struct kernel_sigaction *old_action,
                     size_t set_size)
{
	struct kernel_sigaction wanted;

	if (set_size != sizeof(sigset_t))
		return -EINVAL;
	if (action && copy_from_user(&wanted, action, sizeof wanted) < 0)
		return -EFAULT;
	if (signal < 1 || signal >= NSIG || (action && (SIGNAL_BIT(signal) & SIGNALS_UNSTOPPABLE)))
		return -EINVAL;

	struct kernel_sigaction old = current->process->actions->of[signal];
	int error = action ? signal_set_action(signal, &wanted) : 0;
	return error || !old_action ? error : copy_to_user(old_action, &old, sizeof old);
}

int sys_rt_sigprocmask(int how, const sigset_t *set, sigset_t *old_set, size_t set_size)
{
	sigset_t old = current->blocked_signals, mask;

	if (set_size != sizeof mask)
		return -EINVAL;
	if (set) {
		if (copy_from_user(&mask, set, sizeof mask) < 0)
			return -EFAULT;
		if (how == SIG_BLOCK)
			mask = old | mask;
		else if (how == SIG_UNBLOCK)
			mask = old & ~mask;
		else if (how != SIG_SETMASK)
			return -EINVAL;
		signal_set_mask(mask & ~SIGNALS_UNSTOPPABLE);
	}
	return old_set ? copy_to_user(old_set, &old, sizeof old) : 0;
}

int sys_rt_sigpending(sigset_t *set, size_t set_size)
{
	sigset_t pending = current->pending_signals & current->blocked_signals;

	return set_size <= sizeof pending ? copy_to_user(set, &pending, set_size) : -EINVAL;
}

int sys_rt_sigsuspend(const sigset_t *set, size_t set_size)
{
	sigset_t mask;

	if (set_size != sizeof mask)
		return -EINVAL;
	return copy_from_user(&mask, set, sizeof mask) < 0 ? -EFAULT : signal_suspend(mask);
}

int sys_sigreturn(void)
{
	return signal_return(false);
}

int sys_rt_sigreturn(void)
{
	return signal_return(true);
}
