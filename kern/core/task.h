/*
 * A task is what the scheduler runs: a kernel stack, and the few facts about it that every layer needs. Most
 * tasks belong to a process. The layers above keep their state behind pointers that this one never follows.
 */
#pragma once

#include "abi/signal.h"
#include "arch/x86/context.h"
#include "kern/core/usage.h"
#include "kern/lib/list.h"

#define ROOT_UID 0

/* Supplementary groups. Shared by reference, and never changed once made. */
struct group_list {
	unsigned references;
	unsigned count;
	gid_t ids[];
};

struct cred {
	uid_t uid, real_uid, saved_uid; /* `uid` is the effective one, which decides what is allowed */
	gid_t gid, real_gid, saved_gid;
	struct group_list *groups; /* null if there are none */
};

enum task_state {
	TASK_RUNNABLE, /* running, or in a run queue */
	TASK_SLEEPING, /* until woken or signalled */
	TASK_BLOCKED,  /* until woken */
	TASK_STOPPED,  /* until continued or killed */
	TASK_DEAD,
};

struct task {
	struct context context;

	/* Shared with interrupt handlers: mask interrupts to change these. */
	enum task_state state;
	struct list run_link;
	unsigned priority;   /* 0 is the most urgent */
	unsigned ticks_left; /* of its turn */
	uint32_t slept_at;   /* in ticks */
	sigset_t pending_signals;
	bool signalled; /* it must look at its signals before it next runs in user mode */
	bool killed_for_memory;

	/* Changed by the task itself. */
	sigset_t blocked_signals;
	sigset_t ignored_signals; /* those that would have no effect, and so are not worth waking for */
	bool may_use_reserve;     /* it frees memory, so it may take the last free pages */
	bool needed_disk;         /* set when the cache reads a page for it; see space_fault() */
	struct cred cred;
	struct usage usage;

	struct address_space *space; /* null in a kernel task, like the next two */
	struct files *files;
	struct process *process;
	const char *name;
};

extern struct task *current;

static inline bool cred_is_root(const struct cred *cred)
{
	return cred->uid == ROOT_UID;
}

bool cred_has_group(const struct cred *cred, gid_t gid);

/* Marks a signal as pending and wakes the task; it acts on its way to user mode. Safe in an interrupt. */
void task_post_signal(struct task *task, int signal);

/* Sets the current task's mask. */
void task_block_signals(sigset_t mask);

static inline bool task_has_signal(const struct task *task)
{
	return (task->pending_signals & ~task->blocked_signals) != 0;
}
