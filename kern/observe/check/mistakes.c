/* One of each mistake that the checking build reports. `kstat check.mistake=N` makes it. */
#include "kern/core/timer.h"
#include "kern/fs/mount.h"
#include "kern/fs/vnode.h"
#include "kern/observe/check/internal.h"
#include "kern/vm/heap.h"
#include "kern/vm/stack.h"

#define OBJECT_SIZE 40
#define PAUSE_MS 50

static struct sleep_lock first = { .queue = WAIT_QUEUE_INIT(first.queue) };
static struct sleep_lock second = { .queue = WAIT_QUEUE_INIT(second.queue) };

static void free_twice(void)
{
	void *object = heap_alloc(OBJECT_SIZE);

	heap_free(object);
	heap_free(object);
}

static void write_after_free(void)
{
	char *object = heap_alloc(OBJECT_SIZE);

	heap_free(object);
	object[OBJECT_SIZE / 2] = 0;
	heap_trim();
}

static void read_after_free(void)
{
	volatile int **object = heap_alloc_zeroed(OBJECT_SIZE);

	heap_free(object);
	**object;
}

static void write_past_end(void)
{
	char *object = heap_alloc(OBJECT_SIZE);

	object[OBJECT_SIZE] = 0;
	heap_free(object);
}

static void release_page_twice(void)
{
	struct page *page = page_alloc();

	page_release(page);
	page_release(page);
}

static void write_to_free_page(void)
{
	struct page *page = page_alloc();

	page_release(page);
	*(char *)page_data(page) = 0;
	page_alloc();
}

/* So large that it would step right over the guard page, if the compiler did not probe. */
static void use_huge_frame(void)
{
	volatile char buffer[KERNEL_STACK_SIZE + PAGE_SIZE];

	buffer[0] = 0;
	buffer[1] = buffer[0];
}

static void leak_vnode(void)
{
	vnode_hold(root_vnode);
}

static void leak_object(void)
{
	heap_alloc(OBJECT_SIZE);
}

static void forget_to_unlock(void)
{
	sleep_lock_acquire(&first);
}

static void lock_twice(void)
{
	sleep_lock_acquire(&first);
	sleep_lock_acquire(&first);
}

static void lock_backwards(void)
{
	sleep_lock_acquire(&second);
	sleep_lock_acquire(&first);
}

static void lock_forwards(void)
{
	sleep_lock_acquire(&first);
	kernel_task_start("rival", lock_backwards);
	sleep_ms(PAUSE_MS);
	sleep_lock_acquire(&second);
}

static void doze_in_timer(struct timer *timer)
{
	(void)timer;
	sleep_ms(PAUSE_MS);
}

static void start_dozing_timer(void)
{
	static struct timer timer;

	timer_init(&timer, doze_in_timer);
	timer_start_at(&timer, clock_now());
	sleep_ms(PAUSE_MS);
}

static void (*const mistakes[])(void) = {
	free_twice,         write_after_free, read_after_free,    write_past_end, release_page_twice,
	write_to_free_page, use_huge_frame,   leak_vnode,         leak_object,    forget_to_unlock,
	lock_twice,         lock_forwards,    start_dozing_timer,
};

static void make_mistake(void);
KNOB_WITH_HOOK(chosen, "check.mistake", 0, 0, ARRAY_SIZE(mistakes),
               "make this mistake of kern/observe/check/mistakes.c now, to see its report", make_mistake);

static void make_mistake(void)
{
	if (chosen > 0)
		mistakes[chosen - 1]();
	chosen = 0;
}
