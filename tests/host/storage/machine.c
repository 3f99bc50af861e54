/*
 * A stand-in for the kernel around the storage code. Wherever the real thing could sleep, a task chosen by
 * the seeded generator runs instead, so a run tries many interleavings and can be repeated exactly.
 */
#include "tests/host/storage/machine.h"

#include <sanitizer/asan_interface.h>

#include "arch/x86/user.h"
#include "kern/lib/string.h"
#include "kern/vm/heap.h"
#include "kern/vm/mapping.h"
#include "kern/vm/stack.h"
#include "tests/host/storage/coroutine.h"

#define MAX_TASKS 8
#define MICROSECONDS_PER_SWITCH 2000
#define READ_AND_WRITE 3
#define MAP_SHARED 0x01
#define MAP_PRIVATE_ANONYMOUS 0x22
#define MAP_FIXED_NOREPLACE 0x100000
#define JUNK 0xa5

struct faults faults;
static uint64_t random_state;

uint32_t random_below(uint32_t limit)
{
	random_state = random_state * 6364136223846793005u + 1442695040888963407u;
	return (random_state >> 32) * limit >> 32;
}

static bool strikes(uint32_t rate)
{
	bool struck = rate > 0 && random_below(rate) == 0;

	faults.injected += struck;
	return struck;
}

void log_printf(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	vprintf(pattern, arguments);
	va_end(arguments);
}

void assertion_failed(const char *file, int line, const char *condition)
{
	printf("%s:%d: failed: %s\n", file, line, condition);
	exit(1);
}

/* Tasks and time */

static struct task first_task;
struct task *current = &first_task;
struct timestamp clock_coarse_date = { .seconds = 1000000000 };
static struct coroutine *coroutines[MAX_TASKS];
static struct task *tasks[MAX_TASKS] = { &first_task };
static unsigned task_count = 1, running, switches_without_progress;
static uint64_t now;

uint64_t clock_now(void)
{
	return now;
}

static void switch_tasks(void)
{
	unsigned previous = running;

	now += MICROSECONDS_PER_SWITCH;
	running = random_below(task_count);
	current = tasks[running];
	if (running != previous)
		coroutine_switch(coroutines[previous], coroutines[running]);
}

void yield(void)
{
	assert(++switches_without_progress < 1000000); /* a deadlock, or a lost wake-up */
	switch_tasks();
}

void kernel_task_start(struct task *task, const char *name, void (*function)(void))
{
	assert(task_count < MAX_TASKS);
	task->name = name;
	tasks[task_count] = task;
	coroutines[task_count++] = coroutine_create(function);
}

int wait_until(struct wait_queue *queue, uint64_t deadline)
{
	struct waiter waiter = { .task = current };

	list_append(&queue->waiters, &waiter.link);
	while (!list_is_empty(&waiter.link) && now < deadline)
		yield();
	list_remove(&waiter.link);
	return now < deadline ? 0 : -ETIMEDOUT;
}

void wait_on(struct wait_queue *queue)
{
	wait_until(queue, NO_DEADLINE);
}

void wake_waiters(struct wait_queue *queue)
{
	while (!list_is_empty(&queue->waiters))
		list_detach(queue->waiters.next);
}

void sleep_lock_wait(struct sleep_lock *lock)
{
	assert(lock->holder != current);
	while (lock->holder)
		wait_on(&lock->queue);
}

/* Memory */

struct page *page_array;
uint32_t pages_total, pages_free, heap_objects;
static struct list free_pages = LIST_INIT(free_pages);

static bool memory_fails(void)
{
	return !current->may_use_reserve && strikes(faults.memory_rate);
}

struct page *page_alloc(void)
{
	struct page *page;

	if (memory_fails())
		return NULL;
	if (pages_free > 0) {
		page = list_first(&free_pages, struct page, link);
		list_remove(&page->link);
		pages_free--;
	} else if (!(page = cache_reclaim())) {
		return NULL;
	}
	assert(page->references == 0 && !page->object);
	page->references = 1;
	ASAN_UNPOISON_MEMORY_REGION(page_data(page), PAGE_SIZE);
	memset(page_data(page), JUNK, PAGE_SIZE);
	return page;
}

void page_unused(struct page *page)
{
	if (page->object) {
		cache_page_unused(page);
		return;
	}
	ASAN_POISON_MEMORY_REGION(page_data(page), PAGE_SIZE);
	list_append(&free_pages, &page->link);
	pages_free++;
}

/* No file is mapped here. */
void mappings_write_protect(const struct page *page)
{
	(void)page;
}

void mappings_truncate(const struct object *object, off_t size)
{
	(void)object;
	(void)size;
}

void *table_alloc(size_t size)
{
	return calloc(1, size);
}

void *heap_alloc_zeroed(size_t size)
{
	if (size > PAGE_SIZE || memory_fails())
		return NULL;
	heap_objects++;
	return calloc(1, size);
}

void *heap_alloc(size_t size)
{
	void *memory = heap_alloc_zeroed(size);

	return memory ? memset(memory, JUNK, size) : NULL;
}

void heap_free(void *memory)
{
	heap_objects -= memory != NULL;
	free(memory);
}

char *user_buffer_create(void)
{
	char *buffer = malloc(2 * USER_BUFFER_SIZE);

	ASAN_POISON_MEMORY_REGION(buffer + USER_BUFFER_SIZE, USER_BUFFER_SIZE);
	return buffer;
}

static int copy(void *to, const void *from, size_t size, const void *user)
{
	switches_without_progress = 0;
	if (random_below(8) == 0)
		switch_tasks();
	if (__asan_region_is_poisoned((void *)user, size))
		return -EFAULT;
	memcpy(to, from, size);
	return 0;
}

int copy_from_user(void *to, const void *user, size_t size)
{
	return copy(to, user, size, user);
}

int copy_to_user(void *user, const void *from, size_t size)
{
	return copy(user, from, size, user);
}

/* The disk */

struct unflushed_sector {
	struct list link;
	char *place;
	char before[SECTOR_SIZE];
};

struct list devices = LIST_INIT(devices);
struct disk test_disk = { .device = { .name = "hdb", .disk = &test_disk } };
static char *medium;
static struct list unflushed = LIST_INIT(unflushed); /* newest first */

bool disks_overlap(const struct disk *a, const struct disk *b)
{
	return a == b;
}

static void remember_sectors(char *place, uint32_t length)
{
	for (uint32_t offset = 0; offset < length; offset += SECTOR_SIZE) {
		struct unflushed_sector *sector = malloc(sizeof(*sector));

		assert(sector);
		sector->place = place + offset;
		memcpy(sector->before, sector->place, SECTOR_SIZE);
		list_prepend(&unflushed, &sector->link);
	}
}

static void cut_power(void)
{
	list_for_each (struct unflushed_sector, sector, &unflushed, link) {
		if (random_below(2))
			memcpy(sector->place, sector->before, SECTOR_SIZE);
	}
	printf("power cut\n");
	exit(0);
}

int disk_transfer(struct disk *disk, enum disk_operation operation, uint32_t sector, struct disk_piece piece)
{
	assert(piece.length > 0 && piece.offset + piece.length <= PAGE_SIZE && piece.page->references > 0);
	assert(operation == DISK_READ || disk->mounted_writable);
	assert(sector > 0 && sector < disk->sectors && piece.length / SECTOR_SIZE <= disk->sectors - sector);

	char *place = medium + sector * SECTOR_SIZE, *data = (char *)page_data(piece.page) + piece.offset;

	switches_without_progress = 0;
	switch_tasks();
	if (strikes(operation == DISK_READ ? faults.read_rate : faults.write_rate))
		return -EIO;
	if (operation == DISK_READ) {
		memcpy(data, place, piece.length);
	} else {
		if (faults.power_cut_rate > 0)
			remember_sectors(place, piece.length);
		memcpy(place, data, piece.length);
		if (strikes(faults.power_cut_rate))
			cut_power();
	}
	switch_tasks();
	return 0;
}

int disk_flush(struct disk *disk)
{
	assert(disk == &test_disk);
	list_for_each_safe (struct unflushed_sector, sector, &unflushed, link)
		free(sector);
	list_init(&unflushed);
	switch_tasks();
	return 0;
}

void machine_start(const char *image, uint32_t pages, uint32_t seed)
{
	int descriptor = open64(image, O_RDWR);
	size_t size = lseek64(descriptor, 0, SEEK_END);
	void *memory = mmap(physical_to_kernel(0), pages * PAGE_SIZE, READ_AND_WRITE,
	                    MAP_PRIVATE_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	assert(descriptor >= 0 && memory == physical_to_kernel(0));
	medium = mmap(NULL, size, READ_AND_WRITE, MAP_SHARED, descriptor, 0);
	test_disk.sectors = size / SECTOR_SIZE;
	random_state = seed;
	coroutines[0] = coroutine_create(NULL);
	page_array = calloc(pages, sizeof(*page_array));
	for (pages_total = 0; pages_total < pages; pages_total++)
		page_unused(&page_array[pages_total]);
}
