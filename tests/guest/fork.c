/* fork: what the child gets, and that afterwards neither side sees the other's changes. */
#include "support/harness.h"

#define HEAP_SIZE (128 * KB)

static volatile int in_data = 1;
static volatile int in_bss;

/* Metrix can fork in two ways. A rule about memory must hold for both. */
static void with_each_kind_of_fork(void (*check)(void))
{
	if (!on_metrix || geteuid() != 0) {
		check();
		return;
	}
	int usual = gauge("fork.copy_on_write");
	for (int kind = 0; kind < 2; kind++) {
		note("fork.copy_on_write=%d", kind ? usual : !usual);
		set_knob("fork.copy_on_write", kind ? usual : !usual);
		in_child()
			check();
	}
}

CASE(identity, "the child has a new process id, which fork gives to its parent")
{
	struct pipe answer = make_pipe();
	pid_t parent = getpid();

	spawn(child) {
		expect_equal(getppid(), parent);
		expect_equal(getpgid(0), parent);
		send_number(answer, getpid());
	}
	expect_equal(receive_number(answer), child);
	expect(child != parent);
}

CASE(inheritance, "the child inherits umask, actions and mask, but no pending signal and no timer")
{
	struct itimerval left, off = { 0 };

	umask(052);
	set_action(SIGUSR1, count_signal, 0);
	block_signal(SIGUSR1);
	must(raise(SIGUSR1));
	set_timer(100 * SECOND, 0);
	pid_t child = must(fork());
	if (child == 0) {
		expect_equal(umask(0), 052);
		expect(is_blocked(SIGUSR1));
		unblock_signal(SIGUSR1);
		expect_equal(times_caught[SIGUSR1], 0);
		must(raise(SIGUSR1));
		expect_equal(times_caught[SIGUSR1], 1);
		must(setitimer(ITIMER_REAL, &off, &left));
		expect_equal(microseconds(left.it_value), 0);
		_exit(0);
	}
	expect_exit(child, 0);
	expect_equal(umask(0), 052);
}

static void check_separation(void)
{
	struct pipe parent_wrote = make_pipe();
	volatile int on_stack = 1;
	char *heap = grow_heap(HEAP_SIZE);

	in_bss = 1;
	memset(heap, 1, HEAP_SIZE / 2);
	spawn(child) {
		await(parent_wrote);
		expect(in_data == 1 && in_bss == 1 && on_stack == 1);
		expect_filled(heap, HEAP_SIZE / 2, 1);
		expect_filled(heap + HEAP_SIZE / 2, HEAP_SIZE / 2, 0);
		in_data = in_bss = on_stack = 3;
		memset(heap, 3, HEAP_SIZE);
	}
	in_data = in_bss = on_stack = 2;
	memset(heap + HEAP_SIZE / 4, 2, HEAP_SIZE / 2);
	post(parent_wrote);
	expect_exit(child, 0);
	expect(in_data == 2 && in_bss == 2 && on_stack == 2);
	expect_filled(heap, HEAP_SIZE / 4, 1);
	expect_filled(heap + HEAP_SIZE / 4, HEAP_SIZE / 2, 2);
	expect_filled(heap + HEAP_SIZE / 4 * 3, HEAP_SIZE / 4, 0);
}

CASE(separate_memory, "data, bss, heap and stack start equal, and then go their own ways")
{
	with_each_kind_of_fork(check_separation);
}

static void check_kernel_writes(void)
{
	char *heap = grow_heap(2 * PAGE), *across_pages = heap + PAGE - 2;

	memset(heap, 'p', 2 * PAGE);
	put_file("f", "text");
	in_child() {
		expect_equal(read(must(open("f", O_RDONLY)), across_pages, 4), 4);
		expect(memcmp(across_pages, "text", 4) == 0);
	}
	expect_filled(heap, 2 * PAGE, 'p');
}

CASE(kernel_writes, "what the kernel writes for one process does not appear in the other")
{
	with_each_kind_of_fork(check_kernel_writes);
}

static void descend(char *pages, int generation, int generations)
{
	if (generation == generations)
		return;
	memset(pages + generation * PAGE, 'a' + generation, PAGE);
	in_child()
		descend(pages, generation + 1, generations);
	for (int i = 0; i < generations; i++)
		expect_filled(pages + i * PAGE, PAGE, i <= generation ? 'a' + i : 0);
	memset(pages, '!', generations * PAGE);
}

static void check_generations(void)
{
	descend(grow_heap(5 * PAGE), 0, 5);
}

CASE(generations, "a page that many generations share is each one's own to change")
{
	with_each_kind_of_fork(check_generations);
}

static void check_survival(void)
{
	struct pipe parent_gone = make_pipe(), done = make_pipe();

	in_child() {
		char *heap = memset(grow_heap(HEAP_SIZE), 'p', HEAP_SIZE);

		spawn(orphan) {
			await(parent_gone);
			memset(grow_heap(HEAP_SIZE), 'x', HEAP_SIZE); /* would reuse pages freed too soon */
			expect_filled(heap, HEAP_SIZE, 'p');
			post(done);
		}
	}
	post(parent_gone);
	await(done);
}

CASE(outliving, "a child's memory outlives its parent")
{
	with_each_kind_of_fork(check_survival);
}

CASE(cost, "copy-on-write shares the heap, and the other kind of fork copies it", .needs = METRIX | ROOT)
{
	enum { PAGES = 100 };
	long long usual = gauge("fork.copy_on_write"), cost[2];

	touch_pages(grow_heap(PAGES * PAGE), PAGES * PAGE, 1);
	for (int sharing = 0; sharing < 2; sharing++) {
		set_knob("fork.copy_on_write", sharing);
		long long before = free_pages();
		pid_t child = start_idler();
		cost[sharing] = before - free_pages();
		end_child(child);
	}
	set_knob("fork.copy_on_write", usual);
	expect_between(cost[0], PAGES, 2 * PAGES);
	expect_between(cost[1], 1, PAGES / 4);
}
