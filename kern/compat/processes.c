/*
 * What Linux's C libraries ask about threads, and other forms of the calls on processes. Each process here is
 * one thread, whose id is the pid.
 */
#include "kern/compat/compat.h"
#include "kern/proc/process.h"
#include "kern/sys/syscalls.h"
#include "kern/vm/space.h"

#define CLONE_AS_VFORK (CLONE_VM | CLONE_VFORK | SIGCHLD)
#define CLONE_AS_FORK (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD)
#define ANY_ENTRY UINT32_MAX
#define SAME_ID ((uid_t)-1)

int sys_exit_group(int status)
{
	return sys_exit(status);
}

int sys_gettid(void)
{
	return sys_getpid();
}

/* The address is for telling other threads that this one has ended, and there are none. */
int sys_set_tid_address(int *address)
{
	(void)address;
	return sys_getpid();
}

int sys_set_thread_area(struct user_desc *descriptor)
{
	const uint32_t entry = TLS_SELECTOR >> 3;
	struct user_desc wanted;

	if (copy_from_user(&wanted, descriptor, sizeof wanted) < 0)
		return -EFAULT;
	if ((wanted.entry_number != ANY_ENTRY && wanted.entry_number != entry) ||
	    wanted.limit != UINT32_MAX >> PAGE_SHIFT || (uint8_t)wanted.flags != USER_DESC_FLAT)
		return -EINVAL;
	if (copy_to_user(&descriptor->entry_number, &entry, sizeof entry) < 0)
		return -EFAULT;
	gdt_set_tls(current->context.tls_base = wanted.base_addr);
	compat_load_fs(compat_read_fs());
	return 0;
}

/* The child must not run before it has its pid, so that goes to a private page that is already present. */
static int fork_storing_pid(uintptr_t address)
{
	void *unused;

	if (address % sizeof(pid_t) != 0 || address >= USER_END)
		return -EFAULT;
	list_for_each (struct region, region, &current->space->regions, link)
		if (region->shared && address >= region->start && address < region->end)
			return -EINVAL;

	int error = space_reach(current->space, address, &unused);
	if (error)
		return error == -ENOMEM ? error : -EFAULT;

	pid_t pid = sys_fork();
	if (pid > 0 && space_write(process_find(pid)->space, address, &pid, sizeof pid) < 0)
		signal_force(process_find(pid), SIGKILL, NULL); /* as any fault with no memory left might */
	return pid;
}

int sys_clone(uint32_t flags, uintptr_t stack, int *parent_tid, void *thread_area, int *child_tid)
{
	struct trap_frame *frame = context_user_frame(&current->context);
	uintptr_t own_stack = frame->esp;
	int result = -EINVAL;

	(void)parent_tid;
	(void)thread_area;
	if (stack)
		frame->esp = stack; /* the child starts with a copy of this frame */
	if (flags == CLONE_AS_VFORK)
		result = sys_vfork();
	else if (flags == CLONE_AS_FORK)
		result = fork_storing_pid((uintptr_t)child_tid);
	else if (flags == SIGCHLD)
		result = sys_fork();
	frame->esp = own_stack;
	return result;
}

int sys_getpgrp(void)
{
	return sys_getpgid(0);
}

int sys_getsid(pid_t pid)
{
	const struct process *process = pid ? process_find(pid) : current->process;

	return process ? process->group->session->id : -ESRCH;
}

/* Both arrays are real, effective, saved. Anyone but root may only rearrange the three. */
static int set_ids(const uid_t wanted[3], uid_t *const held[3])
{
	for (int i = 0; i < 3; i++)
		if (wanted[i] != SAME_ID && wanted[i] != *held[0] && wanted[i] != *held[1] &&
		    wanted[i] != *held[2] && !cred_is_root(current->cred))
			return -EPERM;
	for (int i = 0; i < 3; i++)
		if (wanted[i] != SAME_ID)
			*held[i] = wanted[i];
	return 0;
}

int sys_setresuid32(uid_t real, uid_t effective, uid_t saved)
{
	struct cred *cred = current->cred;

	return set_ids((uid_t[]){ real, effective, saved },
	               (uid_t *[]){ &cred->real_uid, &cred->uid, &cred->saved_uid });
}

int sys_setresgid32(gid_t real, gid_t effective, gid_t saved)
{
	struct cred *cred = current->cred;

	return set_ids((gid_t[]){ real, effective, saved },
	               (gid_t *[]){ &cred->real_gid, &cred->gid, &cred->saved_gid });
}

int sys_tkill(pid_t thread, int signal)
{
	return thread <= 0 ? -EINVAL : sys_kill(thread, signal);
}

int sys_tgkill(pid_t pid, pid_t thread, int signal)
{
	return pid <= 0 || thread <= 0 ? -EINVAL : pid != thread ? -ESRCH : sys_kill(thread, signal);
}

int sys_pause(void)
{
	return signal_suspend(current->blocked_signals);
}
