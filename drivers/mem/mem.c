/*
 * /dev/null, /dev/zero and the random devices. All of them accept any write and any seek, and keep nothing.
 */
#include "drivers/mem/mem.h"

#include "arch/x86/user.h"
#include "kern/core/random.h"
#include "kern/core/scheduler.h"
#include "kern/fs/file.h"
#include "kern/io/device.h"

#define MEMORY_MAJOR 1

static int null_read(struct file *file, void *user, size_t count)
{
	(void)file;
	(void)user;
	(void)count;
	return 0;
}

static int discard(struct file *file, const void *user, size_t count)
{
	(void)file;
	(void)user;
	return count;
}

/*
 * Fills the buffer in parts. A large one takes long, so between pages others get their turn, and a signal
 * ends it.
 */
static int generate(char *user, size_t count, size_t part_size, int (*fill)(void *user, size_t size))
{
	size_t done = 0;

	while (done < count) {
		size_t part = MIN(count - done, part_size);

		if (fill(user + done, part) < 0)
			return done ? (int)done : -EFAULT;
		done += part;
		if (done % PAGE_SIZE == 0 && attention_needed) {
			if (task_has_signal(current))
				break;
			scheduler_pause();
		}
	}
	return done;
}

static int zero_read(struct file *file, void *user, size_t count)
{
	(void)file;
	return generate(user, count, PAGE_SIZE, zero_user);
}

#define RANDOM_PART 256

static int fill_randomly(void *user, size_t size)
{
	uint8_t bytes[RANDOM_PART];

	random_fill(bytes, size);
	return copy_to_user(user, bytes, size);
}

static int random_read(struct file *file, void *user, size_t count)
{
	(void)file;
	return generate(user, count, RANDOM_PART, fill_randomly);
}

static const struct file_ops null_ops = { .read = null_read, .write = discard, .ignores_seeks = true };
static const struct file_ops zero_ops = { .read = zero_read, .write = discard, .ignores_seeks = true };
static const struct file_ops random_ops = { .read = random_read, .write = discard, .ignores_seeks = true };

void mem_devices_init(void)
{
	static struct device table[] = {
		{ .name = "null", .number = makedev(MEMORY_MAJOR, 3), .ops = &null_ops },
		{ .name = "zero", .number = makedev(MEMORY_MAJOR, 5), .ops = &zero_ops },
		{ .name = "random", .number = makedev(MEMORY_MAJOR, 8), .ops = &random_ops },
		{ .name = "urandom", .number = makedev(MEMORY_MAJOR, 9), .ops = &random_ops },
	};

	for (unsigned i = 0; i < ARRAY_SIZE(table); i++)
		device_register(&table[i]);
}
