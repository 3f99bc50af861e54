/* SYS_read and the other numbers that syscall() takes. */
#pragma once

enum {
#define SYSCALL(number, name, ...) SYS_##name = number,
#include "kern/sys/syscalls.def"
#undef SYSCALL
};
