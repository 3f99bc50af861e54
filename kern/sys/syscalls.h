/*
 * The system calls' entry points. Each takes its arguments as the program gave them, so every pointer is to
 * user memory; checks and fetches them; and calls down. It returns the result, or a negative errno.
 */
#pragma once

#include "abi/compat.h"
#include "abi/fcntl.h"
#include "abi/poll.h"
#include "abi/resource.h"
#include "abi/signal.h"
#include "abi/stat.h"
#include "abi/system.h"
#include "arch/x86/trap.h"
#include "arch/x86/user.h"

#define SYSCALL(number, name, ...) int sys_##name(__VA_ARGS__);
#include "kern/sys/syscalls.def"
#undef SYSCALL

/* Shared with kern/compat/: what calls that differ only in their times have in common, and fcntl's locks. */
struct file;
int fetch_microseconds(const struct timespec32 *user, uint64_t *microseconds); /* rounds up */
int set_clock(int clock, struct timespec date);
int set_times_at(int dirfd, const char *path, const struct timespec wanted[2], int flags);
int fcntl_lock(const struct file *file, int command, struct flock64 *user);

#define SYSCALL_TABLE_SIZE 448

extern const void *const syscall_table[SYSCALL_TABLE_SIZE];
