/* What vfork costs, in time and in memory. The host judges. */
#include "loan.h"

#define LAPS 5
#define TABLE_SPAN (4 * MB)

static void with_vfork(void)
{
	borrow(child)
		continue;
	expect_exit(child, 0);
}

static void with_fork(void)
{
	pid_t child = must(fork());

	if (child == 0)
		_exit(0);
	expect_exit(child, 0);
}

static void time_laps(const char *timer, void (*create)(void))
{
	for (int i = 0; i < LAPS; i++) {
		start_timer(timer);
		create();
		stop_timer(timer);
	}
}

CASE(speed, "KILOBYTES: times fork and vfork with no heap, and vfork with that much")
{
	int size = number_argument(0) * KB;

	time_laps("fork", with_fork);
	time_laps("small", with_vfork);
	touch_pages(grow_heap(size), size, 1);
	time_laps("large", with_vfork);
}

CASE(repeat, "COUNT: calls vfork that many times")
{
	for (int i = number_argument(0); i > 0; i--)
		with_vfork();
}

static long long pages_taken_once(void)
{
	static volatile long long free_in_child;

	sleep_for(100 * MILLISECOND); /* for the proctor to go back to sleep: it takes pages too */

	long long before = free_pages();

	borrow(child)
		free_in_child = free_pages();
	expect_exit(child, 0);
	return before - free_in_child;
}

/* The median of three, since the proctor may wake in the middle of one, the more so if the kernel is slow. */
static long long pages_taken_by_child(void)
{
	long long one = pages_taken_once(), other = pages_taken_once(), third = pages_taken_once();
	long long least = one < other ? one : other, most = one + other - least;

	return third < least ? least : third > most ? most : third;
}

CASE(tables, "TABLES PAGES: what a child takes, before and after its parent has that many more of each")
{
	int tables = number_argument(0), size = number_argument(1) * PAGE;

	pages_taken_once(); /* touches all the pages that measuring needs */
	observe("small", "%lld", pages_taken_by_child());
	char *heap = grow_heap(tables * TABLE_SPAN + 1);
	for (int i = 1; i <= tables; i++)
		heap[i * TABLE_SPAN] = 1;
	touch_pages(heap, size, 1);
	observe("large", "%lld", pages_taken_by_child());

	long long inherited = gauge("fork.pages_copied") + gauge("fork.pages_shared");
	with_vfork();
	observe("inherited", "%lld", gauge("fork.pages_copied") + gauge("fork.pages_shared") - inherited);
	long long faults = gauge("vm.faults");
	touch_pages(heap, size, 2);
	observe("faults", "%lld", gauge("vm.faults") - faults);
}
