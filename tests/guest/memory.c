/* A process's memory: the break, the growing stack, and pages that appear on first use. */
#include "support/harness.h"

static uintptr_t move_break(uintptr_t address)
{
	return syscall(SYS_brk, address);
}

CASE(brk, "brk returns the break as it now stands: the new one, or the old if it refuses")
{
	uintptr_t start = move_break(0);

	expect_equal(move_break(start + 1), start + 1);
	expect_equal(move_break(start + 10000), start + 10000);
	expect_equal(move_break(0), start + 10000);
	expect_equal(move_break(start), start);
	expect_equal(move_break(PAGE), start);
	expect_equal(move_break(-1), start);
	expect_equal(move_break(-PAGE), start);
	expect_equal(move_break((uintptr_t)&start), start);
}

CASE(fresh_pages, "new heap is zero, also where the heap has been before")
{
	enum { SIZE = 64 * KB };
	char *heap = grow_heap(SIZE);

	expect_filled(heap, SIZE, 0);
	memset(heap, 'x', SIZE);
	move_break((uintptr_t)heap + PAGE);
	move_break((uintptr_t)heap + SIZE);
	expect_filled(heap, PAGE, 'x');
	expect_filled(heap + PAGE, SIZE - PAGE, 0);
}

CASE(given_back, "memory above the break is gone at once, for the program and for the kernel")
{
	spawn(child) {
		char *heap = grow_heap(2 * PAGE);

		touch_pages(heap, 2 * PAGE, 1);
		move_break((uintptr_t)heap + PAGE);
		expect_error(write(make_pipe().writer, heap + PAGE, 1), EFAULT);
		touch_pages(heap + PAGE, PAGE, 1);
	}
	expect_killed(child, SIGSEGV);
}

CASE(untouched_buffers, "the kernel reads and writes pages that the program has not yet touched")
{
	static char in_bss[4 * PAGE];
	char *heap = grow_heap(sizeof in_bss);
	int fd = open_new("f");

	expect_equal(write(fd, heap, sizeof in_bss - 4), sizeof in_bss - 4);
	put_text(fd, "end");
	must(lseek(fd, 0, SEEK_SET));
	expect_equal(read(fd, in_bss, sizeof in_bss), sizeof in_bss - 1);
	expect_filled(in_bss, sizeof in_bss - 4, 0);
	expect_text(in_bss + sizeof in_bss - 4, "end");
}

/* Returns the depth that it reached. */
static __attribute__((noinline)) int descend(int levels)
{
	volatile int frame[250];

	frame[0] = levels;
	int below = levels > 1 ? descend(levels - 1) : 0;
	expect_equal(frame[0], levels);
	return below + 1;
}

CASE(stack_grows, "the stack grows as calls nest")
{
	expect_equal(descend(500), 500);
}

CASE(stack_leaps, "the stack grows for one large frame, even if the kernel is first to touch it")
{
	char frame[MB];

	expect(syscall(SYS_getcwd, frame, PAGE) > 0);
	expect_equal(frame[0], '/');
}

CASE(stack_overflow, "endless recursion ends in SIGSEGV", .needs = METRIX | ROOMY)
{
	spawn(child)
		descend(INT32_MAX);
	expect_killed(child, SIGSEGV);
}

CASE(on_demand, "heap costs memory when it is touched, and returns it when released", .needs = METRIX | ROOT)
{
	enum { PAGES = 128, SLACK = 8 };

	free_pages(); /* so that reading the gauge does not move the break again */
	long long before = free_pages();
	char *heap = grow_heap(PAGES * PAGE);
	expect_between(before - free_pages(), -SLACK, SLACK);
	touch_pages(heap, PAGES * PAGE, 1);
	expect_between(before - free_pages(), PAGES - SLACK, PAGES + SLACK);
	sbrk(-PAGES * PAGE);
	expect_between(before - free_pages(), -SLACK, SLACK);
}
