/*
 * A kernel can be built without some folders (`make WITHOUT=net`). Their calls then link to this weak
 * default.
 */
#include "abi/errno.h"

static int absent(void)
{
	return -ENOSYS;
}

#define SYSCALL(number, name, ...) int sys_##name(void) __attribute__((weak, alias("absent")));
#include "kern/sys/syscalls.def"

__attribute__((weak)) int fcntl_lock(void)
{
	return -EINVAL;
}
