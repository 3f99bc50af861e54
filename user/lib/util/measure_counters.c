/*
 * How far the kernel's counters move during a measurement. The values are kept in a table of a fixed size,
 * and their names are not kept at all, so a kernel with more counters does not make this process larger.
 */
#include "user/lib/util/measure_report.h"
#include <errno.h>
#include <kstat.h>
#include <string.h>
#include <sys/param.h>

#define MOST_COUNTERS 512

/* In the order of /dev/kstat. */
static struct {
	uint32_t latest, moved;
} counters[MOST_COUNTERS];
static uint32_t operations_done;

struct walk {
	void (*visit)(const struct kstat *counter, size_t index);
	size_t count;
};

static void step(const struct kstat *entry, void *context)
{
	struct walk *walk = context;

	if (entry->kind == KSTAT_COUNTER) {
		check(walk->count < MOST_COUNTERS, "the kernel has more than %d counters", MOST_COUNTERS);
		walk->visit(entry, walk->count++);
	}
}

/* Linux has none. */
static void for_each_counter(void (*visit)(const struct kstat *counter, size_t index))
{
	if (kstat_scan(step, &(struct walk){ visit, 0 }) < 0)
		check(errno == ENOENT, "%s: %s", KSTAT_DEVICE, strerror(errno));
}

/* Notes how far it has moved since the last reading, less what it moved before that. */
static void read_counter(const struct kstat *counter, size_t index)
{
	uint32_t rise = counter->value - counters[index].latest;

	counters[index].moved = rise - MIN(counters[index].moved, rise);
	counters[index].latest = counter->value;
}

static void start_counter(const struct kstat *counter, size_t index)
{
	counters[index].latest = counter->value;
}

/* Reading and waiting are work that the counters count. So they are done once with nothing else, first. */
int64_t counters_watch(int64_t (*timed)(void), uint32_t operations)
{
	memset(counters, 0, sizeof counters);
	for_each_counter(start_counter);
	await_tick();
	for_each_counter(read_counter);
	await_tick();
	int64_t time = timed();
	for_each_counter(read_counter);
	operations_done = operations;
	return time;
}

uint32_t measure_operations(void)
{
	return operations_done;
}

static const char *wanted;
static int64_t found;

static void find_counter(const struct kstat *counter, size_t index)
{
	if (strcmp(counter->name, wanted) == 0)
		found = counters[index].moved;
}

int64_t measure_counted(const char *counter)
{
	wanted = counter;
	found = -1;
	for_each_counter(find_counter);
	return found;
}

void figure_counted(const char *metric, const char *counter)
{
	int64_t count = measure_counted(counter);

	if (count >= 0)
		figure(metric, "", count, operations_done, count % operations_done ? 1 : 0);
}

/* One that moved by less than shows in three decimals is noise, such as the clock's own ticks. */
static void figure_if_moved(const struct kstat *counter, size_t index)
{
	if (counters[index].moved * 1000LL >= operations_done)
		figure(counter->name, "", counters[index].moved, operations_done, 3);
}

void figure_all_counted(void)
{
	for_each_counter(figure_if_moved);
}
