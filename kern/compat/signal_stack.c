/* The alternate signal stack, on which a handler can run even when the program's own stack has overflowed. */
#include "kern/compat/compat.h"
#include "kern/core/task.h"
#include "kern/sys/syscalls.h"

stack_t compat_describe_signal_stack(const struct context *context)
{
	stack_t stack = context->signal_stack;
	bool in_use = context_user_frame(context)->esp - (uintptr_t)stack.ss_sp - 1 < stack.ss_size;

	stack.ss_flags = in_use ? SS_ONSTACK : stack.ss_size ? 0 : SS_DISABLE;
	return stack;
}

uintptr_t signal_stack_choose(const struct context *context, uint32_t flags, size_t room)
{
	uintptr_t top = context_user_frame(context)->esp, bottom = (uintptr_t)context->signal_stack.ss_sp;

	if (compat_describe_signal_stack(context).ss_flags == SS_ONSTACK)
		return top - bottom < room ? 0 : top;
	return flags & SA_ONSTACK ? bottom + context->signal_stack.ss_size : top;
}

int sys_sigaltstack(const stack_t *stack, stack_t *old_stack)
{
	stack_t wanted, old = compat_describe_signal_stack(&current->context);

	if (stack) {
		if (copy_from_user(&wanted, stack, sizeof wanted) < 0)
			return -EFAULT;
		if (old.ss_flags == SS_ONSTACK)
			return -EPERM;
		if (wanted.ss_flags == SS_DISABLE)
			wanted = (stack_t){ 0 };
		else if (wanted.ss_flags != 0 && wanted.ss_flags != SS_ONSTACK)
			return -EINVAL;
		else if (wanted.ss_size < MINSIGSTKSZ)
			return -ENOMEM;
		current->context.signal_stack = wanted;
	}
	return old_stack ? copy_to_user(old_stack, &old, sizeof old) : 0;
}
