/*
 * Bochs's magic breakpoint. `make debug` stops at it; everywhere else the instruction does nothing.
 * The build puts this file before every source file, of the kernel and of programs, so none need include it.
 * It lives with the rules because they also build kernels from commits that are older than it.
 */
#define MAGIC_BREAKPOINT() __asm__ volatile("xchg %%bx, %%bx" ::: "memory")
