/*
 * /dev/kprof. Writing "sample RATE" or "exact" starts a profile, the first read stops it and gives it as
 * text, and closing the file discards it. So a profiler that is killed leaves nothing running.
 */
#include "kern/io/device.h"
#include "kern/core/clock.h"
#include "kern/fs/snapshot.h"
#include "kern/lib/string.h"
#include "kern/observe/internal.h"
#include "kern/observe/profile/internal.h"

#define KPROF_DEVICE makedev(10, 4)
#define FORMAT_VERSION 1
#define SAMPLED_PAGES 64 /* for the tree, at most */
#define EXACT_PAGES 256
#define REQUEST_SIZE sizeof "sample 12345678"

static struct file *owner; /* of the profile that is running */
static void (*stop_collecting)(void);
static struct profile_scale scale;
static uint64_t started, elapsed;

static void discard(void)
{
	tree_close();
	functions_close();
	owner = NULL;
}

/* Returns 0 unless `request` is "sample RATE". */
static uint32_t requested_rate(const char *request)
{
	uint32_t rate = 0;

	if (strncmp(request, "sample ", strlen("sample ")) != 0)
		return 0;
	for (request += strlen("sample "); *request >= '0' && *request <= '9'; request++)
		rate = rate * 10 + (*request - '0');
	return *request ? 0 : rate;
}

static int start(struct file *file, const char *request)
{
	bool exact = strcmp(request, "exact") == 0;
	uint32_t rate = requested_rate(request);

	if (!exact && !rate)
		return -EINVAL;
	if (owner || file->data)
		return -EBUSY;

	int error = functions_open();
	if (!error)
		error = tree_open(exact ? EXACT_PAGES : SAMPLED_PAGES);
	if (!error)
		error = exact ? probes_start(&scale) : sampler_start(rate, &scale);
	if (error) {
		discard();
		return error;
	}
	owner = file;
	stop_collecting = exact ? probes_stop : sampler_stop;
	started = clock_now();
	return 0;
}

static int kprof_write(struct file *file, const void *user, size_t count)
{
	char request[REQUEST_SIZE];

	int error = snapshot_fetch_command(request, sizeof request, user, count);
	if (!error)
		error = start(file, request);
	return error ? error : (int)count;
}

static void write_node(const struct call_node *node, unsigned depth, void *snapshot)
{
	static const char *const labels[PLACE_COUNT] = {
		[PLACE_USER] = "[user]",        [PLACE_IDLE] = "[idle]",
		[PLACE_KERNEL_TASK] = "[task]", [PLACE_INTERRUPT] = "[interrupt]",
		[PLACE_MASKED] = "[masked]",
	};
	uintptr_t address = 0;
	const char *name =
	        node->place < PLACE_COUNT ? labels[node->place] : function_at(node->place, &address);
	/* Noise can make this negative. It is left so, or sums would come out too high. */
	int64_t self = node->self - (uint64_t)node->intervals * scale.probe_cost / COST_PARTS;

	snapshot_printf(snapshot, "node %u %lld %u %x %s\n", depth, self, node->calls, address, name);
}

static void write_profile(struct snapshot *snapshot)
{
	snapshot_printf(snapshot, "kprof %u\nmode %s\nunit %s\nrate %llu\n", FORMAT_VERSION, scale.mode,
	                scale.unit, scale.rate);
	snapshot_printf(snapshot, "elapsed %llu\nprobe %u\noverflow %u\n", elapsed,
	                (scale.probe_cost + COST_PARTS / 2) / COST_PARTS, tree_refusals);
	tree_visit(write_node, snapshot);
	snapshot_printf(snapshot, "end\n");
}

static int kprof_read(struct file *file, void *user, size_t count)
{
	if (file == owner) {
		stop_collecting();
		elapsed = clock_now() - started;

		int error = snapshot_open(file, write_profile);
		discard();
		if (error) {
			file->data = NULL;
			return error;
		}
	}
	return file->data ? snapshot_read(file, user, count) : 0;
}

static void kprof_close(struct file *file)
{
	if (file == owner) {
		stop_collecting();
		discard();
	}
	if (file->data)
		snapshot_close(file);
}

void profile_device_init(void)
{
	static const struct file_ops ops = { .read = kprof_read, .write = kprof_write, .close = kprof_close };
	static struct device device = { .name = "kprof", .number = KPROF_DEVICE, .ops = &ops };

	device_register(&device);
}
