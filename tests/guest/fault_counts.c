/* Which faults are major. The counts are the kernel's own, but only lab 4 reports them. */
#include <sys/resource.h>

#include "abi/mman.h"
#include "support/harness.h"

#define FILE_NAME MOUNT_POINT "/file"
#define PAGES 64
#define FAR_PAGE 1000 /* under an indirect block */

enum access { LOAD, STORE, COPY_OUT };

struct counts {
	long major, minor, reads;
};

static struct pipe channel;

static struct counts counts_now(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_SELF, &usage));
	return (struct counts){ usage.ru_majflt, usage.ru_minflt, usage.ru_inblock };
}

static __attribute__((noinline)) struct counts cost_of(enum access access, volatile char *address)
{
	if (access == COPY_OUT)
		put_text(channel.writer, "x");

	struct counts before = counts_now();
	if (access == LOAD)
		(void)*address;
	else if (access == STORE)
		*address = 1;
	else
		must(read(channel.reader, (char *)address, 1));

	struct counts after = counts_now();
	return (struct counts){ after.major - before.major, after.minor - before.minor,
		                after.reads - before.reads };
}

/* Maps a file that has data, a hole, and one more byte. None of it is in memory; all of our own code is. */
static char *map_cold_file(int flags)
{
	static char data[PAGES * PAGE];
	int fd = open_new(FILE_NAME);

	memset(data, 'd', sizeof data);
	expect_equal(write(fd, data, sizeof data), sizeof data);
	expect_equal(pwrite(fd, data, 1, (FAR_PAGE + PAGES) * PAGE), 1);
	must(fsync(fd));

	char *memory = (char *)(long)must(
	        syscall(SYS_mmap2, 0, (FAR_PAGE + PAGES) * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0));
	must(close(fd));
	must(unlink(FILE_NAME));
	sync();
	set_knob("memory.drop_caches", 1);
	for (int round = 0; round < 2; round++)
		for (enum access access = LOAD; access <= COPY_OUT; access++)
			cost_of(access, data);
	return memory;
}

static void expect_one_major_fault(struct counts cost)
{
	expect_equal(cost.major, 1);
	expect_equal(cost.minor, 0);
}

static void prepare(void)
{
	channel = make_pipe();
	format_disk();
	mount_disk();
}

CASE(mapped, "a fault on a mapped file counts once, and as major if it reads the disk", .needs = DISK,
     .lab = 4)
{
	prepare();
	for (int flags = MAP_SHARED; flags <= MAP_PRIVATE; flags++) {
		for (enum access access = LOAD; access <= COPY_OUT; access++) {
			in_child() {
				char *memory = map_cold_file(flags);

				note("flags %d, access %d", flags, access);
				expect_one_major_fault(cost_of(access, memory));
				for (int page = 1; page < PAGES; page++) {
					struct counts cost = cost_of(access, memory + page * PAGE);

					expect_equal(cost.major + cost.minor, 1);
					expect_between(cost.major, cost.reads > 0, 1);
				}
			}
		}
	}
	unmount_and_check();
}

CASE(hole, "a fault on a hole is major if it reads an indirect block or a bitmap", .needs = DISK, .lab = 4)
{
	prepare();
	in_child() {
		char *hole = map_cold_file(MAP_SHARED) + FAR_PAGE * PAGE;

		expect_one_major_fault(cost_of(LOAD, hole));

		note("the next page, whose indirect block is now in memory");
		struct counts cost = cost_of(LOAD, hole + PAGE);
		expect_equal(cost.major + cost.reads, 0);
		expect_equal(cost.minor, 1);

		note("a store, which has to find a free block");
		expect_one_major_fault(cost_of(STORE, hole));
	}
	unmount_and_check();
}
