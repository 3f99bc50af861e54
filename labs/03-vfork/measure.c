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

static bool child_execs, parent_writes;
static volatile char *heap_start;
static uint32_t heap_kilobytes;

static void write_heap(void)
{
	for (uint32_t i = 0; i < heap_kilobytes; i += PAGE_KILOBYTES)
		heap_start[i * KILOBYTE] = 1;
}

/* All that a child of vfork may do: exec, or _exit. */
static _Noreturn void be_child(void)
{
	static char *const arguments[] = { NULL_PROGRAM, NULL }, *const environment[] = { NULL };

	if (child_execs)
		execve(NULL_PROGRAM, arguments, environment);
	_exit(CHILD_STATUS);
}

static void collect(pid_t child)
{
	reap(child, child_execs ? 0 : CHILD_STATUS);
	if (parent_writes)
		write_heap();
}

static void with_fork(void)
{
	pid_t child = fork();

	if (child == 0)
		be_child();
	collect(must(child, "fork"));
}

static void with_vfork(void)
{
	pid_t child = vfork();

	if (child == 0)
		be_child();
	collect(must(child, "vfork"));
}

/* The child lives until the writing is done, so that every page is still shared when its turn comes. */
static void with_fork_writing_early(void)
{
	int ends[2];

	must(pipe(ends), "pipe");
	pid_t child = must(fork(), "fork");
	if (child == 0) {
		close(ends[1]);
		read(ends[0], &(char){ 0 }, 1);
		be_child();
	}
	write_heap();
	close(ends[0]);
	close(ends[1]);
	reap(child, CHILD_STATUS);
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
	heap_start = sbrk(kilobytes * KILOBYTE);
	heap_kilobytes = kilobytes;
	check(heap_start != (void *)-1, "no room for a heap of %u KB", kilobytes);
	write_heap();
}

static void measure_way(const char *series, void (*create)(void), bool copy_on_write, uint32_t heap)
{
	check(knob_try("fork.copy_on_write", copy_on_write), "there is no knob fork.copy_on_write");
	row_at(series, "heap (KB)", heap);
	figure_time("time", measure_loop(create, 1));
	figure_counted("pages copied", "fork.pages_copied");
	figure_counted("pages shared", "fork.pages_shared");
	if (parent_writes)
		figure_counted("faults", "vm.faults");
}

/* In a new process, so that every size starts from the same memory. */
static void measure_heap(uint32_t heap)
{
	pid_t child = must(fork(), "fork");

	if (child == 0) {
		grow_heap(heap);
		measure_way("fork, copying", with_fork, false, heap);
		measure_way("fork, copy-on-write", with_fork, true, heap);
		if (parent_writes)
			measure_way("copy-on-write, child alive", with_fork_writing_early, true, heap);
		measure_way("vfork", with_vfork, true, heap);
		_exit(0);
	}
	reap(child, 0);
}

static void sweep(void)
{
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

static void sweep_with_writing(void)
{
	parent_writes = true;
	sweep();
}

static const struct test tests[] = {
	{ "exit", sweep,
	  "Create a child that exits at once, and wait for it. The parent has written to every page of a "
	  "heap of the given size, on top of what this program needs itself." },
	{ "exec", sweep_with_exec, "The same, but the child runs " NULL_PROGRAM "." },
	{ "write", sweep_with_writing,
	  "As in 'exit', and then the parent writes to every page of its heap again. "
	  "In the rows 'child alive' it does so before the child has gone." },
};

LAB_SUITE(3, tests);
