/*
 * Waiting for children. A status is code << 8 after exit, the signal after a kill, signal << 8 | 0x7f after a
 * stop.
 */
#pragma once

#include "abi/resource.h"
#include <signal.h>

#define WEXITSTATUS(status) ((status) >> 8 & 0xff)
#define WSTOPSIG(status) WEXITSTATUS(status)
#define WTERMSIG(status) (0x7f & (status))
#define WCOREDUMP(status) (0x80 & (status))
#define WIFEXITED(status) (WTERMSIG(status) == 0)
#define WIFSIGNALED(status) (WTERMSIG(status) != 0 && WTERMSIG(status) != 0x7f)
#define WIFSTOPPED(status) ((0xff & (status)) == 0x7f)
#define WIFCONTINUED(status) ((status) == 0xffff)

pid_t wait(int *status);
pid_t waitpid(pid_t pid, int *status, int options);
pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage);
