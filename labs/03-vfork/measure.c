/*
 * Lab 3: what a new process costs, against the size of its parent. A fork that copies pays for every page,
 * one that shares pages until they are written pays for every entry of the page tables, and vfork should pay
 * for neither.
 */
#include <unistd.h>
#include <util/measure.h>

#define KILOBYTE 1024
#define PAGE_KILOBYTES 4
#define SPARE_KILOBYTES 512 /* for page tables, stacks and the programs themselves */
#define CHILD_STATUS 42
#define NULL_PROGRAM "/bin/true"

static const uint32_t heap_sizes[] = { 0, 64, 256, 1024, 2048, 4096, 8192 }; /* kilobytes */

static bool child_execs;

/* All that a child of vfork may do: exec, or _exit. */
static _Noreturn void be_child(void)
{
	static char *const arguments[] = { NULL_PROGRAM, NULL }, *const environment[] = { NULL };

	if (child_execs)
		execve(NULL_PROGRAM, arguments, environment);
	_exit(CHILD_STATUS);
}

static void with_fork(void)
{
	pid_t child = fork();

	if (child == 0)
		be_child();
	reap(must(child, "fork"), child_execs ? 0 : CHILD_STATUS);
}

static void with_vfork(void)
{
	pid_t child = vfork();

	if (child == 0)
		be_child();
	reap(must(child, "vfork"), child_execs ? 0 : CHILD_STATUS);
}

static bool vfork_shares_memory(void)
{
	static volatile bool written;
	pid_t child = vfork();

	if (child == 0) {
		written = true;
		_exit(CHILD_STATUS);
	}
	reap(must(child, "vfork"), CHILD_STATUS);
	return written;
}

/*
 * A page that has never been written costs a fork nothing, so each one is. They do not come from malloc,
 * which would hand out some that the process has already.
 */
static void grow_heap(uint32_t kilobytes)
{
	volatile char *memory = sbrk(kilobytes * KILOBYTE);

	check(memory != (void *)-1, "no room for a heap of %u KB", kilobytes);
	for (uint32_t i = 0; i < kilobytes; i += PAGE_KILOBYTES)
		memory[i * KILOBYTE] = 1;
}

static void measure_way(const char *series, void (*create)(void), bool copy_on_write, uint32_t heap)
{
	check(knob_try("fork.copy_on_write", copy_on_write), "there is no knob fork.copy_on_write");
	row_at(series, "heap (KB)", heap);
	figure_time("time", measure_loop(create, 1));
	figure_counted("pages copied", "fork.pages_copied");
	figure_counted("pages shared", "fork.pages_shared");
}

/* In a new process, so that every size starts from the same memory. */
static void measure_heap(uint32_t heap)
{
	pid_t child = must(fork(), "fork");

	if (child == 0) {
		grow_heap(heap);
		measure_way("fork, copying", with_fork, false, heap);
		measure_way("fork, copy-on-write", with_fork, true, heap);
		measure_way("vfork", with_vfork, true, heap);
		_exit(0);
	}
	reap(child, 0);
}

static void sweep(void)
{
	/* A remark either way: the next test's processes inherit the memory that held these results. */
	test_remark("This kernel's vfork %s.", vfork_shares_memory()
	                                               ? "lends the parent's memory to its child"
	                                               : "is only a fork: its child gets memory of its own");
	drop_caches();
	uint32_t free_kilobytes = gauge_read("memory.free") * PAGE_KILOBYTES;

	for (size_t i = 0; i < COUNT_OF(heap_sizes); i++) {
		if (2 * heap_sizes[i] + SPARE_KILOBYTES > free_kilobytes && i > 0) {
			test_remark(
			        "The sweep stops at %u KB: memory cannot hold two copies of a larger heap.",
			        heap_sizes[i - 1]);
			return;
		}
		measure_heap(heap_sizes[i]);
	}
}

static void sweep_with_exec(void)
{
	child_execs = true;
	sweep();
}

static const struct test tests[] = {
	{ "exit", sweep,
	  "Create a child that exits at once, and wait for it. The parent has written to every page of a "
	  "heap of "
	  "the given size, on top of what this program needs itself." },
	{ "exec", sweep_with_exec, "The same, but the child runs " NULL_PROGRAM "." },
};

LAB_SUITE(3, tests);
