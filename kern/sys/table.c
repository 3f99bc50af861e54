/* The table that syscall_entry, in arch/x86/entry.asm, calls through. */
#include "kern/core/kstat.h"
#include "kern/sys/syscalls.h"

static int sys_unknown(void)
{
	return -ENOSYS;
}

/* Every slot is filled first, so that the entry need not test for an empty one. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define SYSCALL(number, name, ...) [number] = sys_##name,
const void *const syscall_table[SYSCALL_TABLE_SIZE] = {
	[0 ... SYSCALL_TABLE_SIZE - 1] = sys_unknown,
#include "kern/sys/syscalls.def"
};

uint32_t syscall_limit = SYSCALL_TABLE_SIZE;

uint32_t syscall_count;
KSTAT(syscall_count, .kind = KSTAT_COUNTER, .name = "syscall.count", .description = "system calls");
