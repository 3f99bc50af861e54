/*
 * What this machine has to offer. A benchmark that does not fit is scaled down, and one that cannot run is
 * skipped; its row always says so.
 */
#include "bench.h"
#include <errno.h>
#include <fcntl.h>
#include <kstat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <util/path.h>

#define MEMORY_SHARE 4 /* a buffer gets at most a quarter, and leaves the rest to the cache */
#define LEAST_BYTES (64 * KB)
#define LINUX_FADVISE64 250
#define LINUX_FADV_DONTNEED 4

const char *program_path(const char *name)
{
	const char *path = path_join(path_parent(test_program), name);

	if (access(path, X_OK) < 0)
		test_skip("needs %s, which this system lacks", path);
	return path;
}

bool on_metrix(void)
{
	return access(KSTAT_DEVICE, F_OK) == 0;
}

/* A student's solution counts before the stage says so. Once it does, a missing feature is a failure. */
void need_lab(int lab, bool seems_solved)
{
	if (!seems_solved && on_metrix() && gauge_read("system.stage") < (uint32_t)lab)
		test_skip(NEEDS_LAB, lab);
	check(seems_solved, "what lab %d adds does not work", lab);
}

/* What is free, or only holds copies of files. */
static int64_t memory_at_hand(void)
{
	if (on_metrix())
		return (int64_t)(gauge_read("memory.free") + gauge_read("cache.pages")) * getpagesize();

	FILE *file = fopen("/proc/meminfo", "r");
	long long kilobytes, sum = 0;
	char line[80];

	check(file, "/proc/meminfo: %s", strerror(errno));
	while (fgets(line, sizeof line, file))
		if (sscanf(line, "MemFree: %lld", &kilobytes) == 1 ||
		    sscanf(line, "Cached: %lld", &kilobytes) == 1)
			sum += kilobytes * KB;
	fclose(file);
	return sum;
}

/* Halving, so that a little more or less free space seldom changes the benchmark. */
static size_t halve_to_fit(size_t bytes, int64_t room)
{
	while (bytes > room && bytes / 2 >= LEAST_BYTES)
		bytes /= 2;
	return bytes;
}

size_t fit_memory(size_t bytes, const char *what)
{
	size_t fitting = halve_to_fit(bytes, memory_at_hand() / MEMORY_SHARE);

	if (fitting < bytes)
		row_remark("scaled: %s is %zu KB, to fit memory", what, fitting / KB);
	return fitting;
}

static struct statfs this_volume(void)
{
	struct statfs volume;

	must(statfs(".", &volume), "statfs");
	return volume;
}

size_t fit_disk(size_t bytes, int copies)
{
	struct statfs volume = this_volume();
	int64_t available = volume.f_bavail * volume.f_frsize;
	int64_t room =
	        (available - available / 8) / copies; /* the rest is for indirect blocks and other users */
	size_t fitting = halve_to_fit(bytes, room);

	if (fitting > room)
		test_skip("the disk is full");
	if (fitting < bytes)
		row_remark("scaled: the file is %zu KB, to fit the disk", fitting / KB);
	return fitting;
}

void need_inodes(unsigned count)
{
	struct statfs volume = this_volume();

	/* Some of Linux's filesystems make inodes as they go, and report none at all. */
	if (volume.f_files > 0 && volume.f_ffree < count + count / 8)
		test_skip("the disk has no room for %u files", count);
}

void forget_file(const char *path)
{
	if (on_metrix()) {
		if (geteuid() != 0)
			test_skip("needs root, to empty the caches");
		need_real_disk(".");
		drop_caches();
		return;
	}

	int fd = must(open(path, O_RDONLY), path);
	must(syscall(LINUX_FADVISE64, fd, 0, 0, 0, LINUX_FADV_DONTNEED), "fadvise");
	close(fd);
}
