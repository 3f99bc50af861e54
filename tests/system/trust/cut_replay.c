/*
 * Replays QEMU's log of a disk's writes, and cuts the power after every one.
 *
 *	cut_replay DISK                                   judges a disk that has been repaired
 *	cut_replay DISK LOG FSCK [LOGGING-FSCK EVERY]     DISK is as it was before the log
 *
 * A drive may keep any of the sectors that it was given since the last flush. So each point is tried with all
 * of them, with the newest write alone, and with a random half. After one cut in EVERY, the repair is logged
 * too (see tests/host/write_log.c) and cut in the same ways. Its files go in the working directory.
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kern/ufs/format.h"
#include "tests/system/trust/cut_checker.h"
#include "tests/system/trust/promise.h"
#include "tests/system/trust/seeded.h"

#define TABLE_START (1 * SECTOR)
#define VOLUME_START (64 * SECTOR)
#define LOG_FLUSH 1
#define MAX_UNFLUSHED 4096

enum survivors { ALL, NEWEST, RANDOM_HALF, FIRST_SECTORS, NONE };

struct write {
	uint64_t offset, length;
	const uint8_t *bytes;
};

struct drive {
	uint8_t *medium;
	struct write unflushed[MAX_UNFLUSHED];
	unsigned count;
	unsigned long cuts;
};

static struct drive workload, repair;
static uint8_t *table, *trial; /* the promises, and the file that fsck works on */
static size_t volume_size;
static char *fsck, *logging_fsck;
static unsigned long every, entry;

static uint8_t *map_file(const char *path, int sharing, size_t *size)
{
	int fd = open(path, O_RDWR);
	void *bytes = mmap(NULL, *size = lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE, sharing, fd, 0);

	if (bytes == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	return bytes;
}

static void fail(const char *problem)
{
	fflush(stdout);
	if (system("cat fsck.out") != 0)
		warnx("no output from fsck");
	errx(1, "log entry %lu, cut %lu (%lu in fsck): %s", entry, workload.cuts, repair.cuts, problem);
}

static bool passes(char *program, char *option)
{
	char *arguments[] = { program, option, "trial", NULL };
	char *environment[] = { "WRITE_LOG=fsck.log", "ASAN_OPTIONS=detect_leaks=0", NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "fsck.out", O_WRONLY | O_CREAT | O_TRUNC,
	                                 0644);
	if (posix_spawn(&child, program, &actions, NULL, arguments, environment) != 0)
		errx(1, "cannot run %s", program);
	posix_spawn_file_actions_destroy(&actions);
	return waitpid(child, &status, 0) == child && status == 0;
}

static void repair_and_judge(char *program)
{
	if (!passes(program, "-p"))
		fail("fsck -p gave up");
	if (!passes(fsck, "-n"))
		fail("the second check was not clean");

	const char *problem = check_volume(trial, table);

	if (problem)
		fail(problem);
}

static void apply(const struct drive *drive, enum survivors survivors, uint8_t *medium)
{
	for (unsigned i = 0; i < drive->count; i++) {
		const struct write *write = &drive->unflushed[i];

		for (uint64_t done = 0; done < write->length; done += SECTOR) {
			if (survivors == ALL || (survivors == NEWEST && i == drive->count - 1) ||
			    (survivors == RANDOM_HALF && below(2)) ||
			    (survivors == FIRST_SECTORS && done == 0))
				memcpy(medium + write->offset + done, write->bytes + done, SECTOR);
		}
	}
}

static void flush(struct drive *drive)
{
	apply(drive, ALL, drive->medium);
	drive->count = 0;
}

static void cut_the_repair(void);

static void cut(struct drive *drive, enum survivors survivors)
{
	memcpy(trial, drive->medium, volume_size);
	apply(drive, survivors, trial);
	drive->cuts++;
	if (drive == &workload && every && drive->cuts % every == 0)
		cut_the_repair();
	else
		repair_and_judge(fsck);
}

static void write_and_cut(struct drive *drive, struct write write)
{
	if (drive->count == MAX_UNFLUSHED || write.offset + write.length > volume_size ||
	    (write.offset | write.length) % SECTOR != 0)
		errx(1, "log entry %lu: a write that cannot be replayed", entry);
	drive->unflushed[drive->count++] = write;
	cut(drive, ALL);
	if (drive->count > 1)
		cut(drive, NEWEST);
	if (drive->count > 2 || write.length > SECTOR)
		cut(drive, RANDOM_HALF);
	if (write.offset == UFS_SUPERBLOCK_OFFSET) /* the clean flag, without the totals that follow it */
		cut(drive, FIRST_SECTORS);
}

static void cut_the_repair(void)
{
	size_t size;

	memcpy(repair.medium, trial, volume_size);
	unlink("fsck.log");
	repair_and_judge(logging_fsck);
	if (access("fsck.log", F_OK) != 0) /* the volume was clean */
		return;

	uint8_t *log = map_file("fsck.log", MAP_PRIVATE, &size);

	for (size_t position = 0; position < size;) {
		const uint64_t *header = (const void *)(log + position);
		struct write write = { header[0], header[1], (const void *)(header + 2) };

		if (write.length > 0)
			write_and_cut(&repair, write);
		else
			flush(&repair);
		position = write.bytes + write.length - log;
	}
	repair.count = 0;
	munmap(log, size);
}

/* The log is Linux's dm-log-writes: a sector that counts the entries, then for each a sector and its data. */
static void replay(const uint8_t *log)
{
	uint64_t entries = ((const uint64_t *)log)[2];

	for (log += SECTOR; entry < entries; entry++) {
		const uint64_t *header = (const void *)log;
		struct write write = { header[0] * SECTOR, header[1] * SECTOR, log + SECTOR };

		if (header[2] & LOG_FLUSH) {
			flush(&workload);
		} else if (write.offset >= VOLUME_START) {
			write.offset -= VOLUME_START;
			write_and_cut(&workload, write);
		} else {
			memcpy(table + write.offset - TABLE_START, write.bytes, write.length);
			cut(&workload, NONE); /* a new promise may not rest on anything unflushed */
		}
		log = write.bytes + write.length;
	}
}

int main(int argc, char **argv)
{
	size_t size;

	if (argc != 2 && argc != 4 && argc != 6)
		errx(2, "usage: cut_replay DISK [LOG FSCK [LOGGING-FSCK EVERY]]");

	uint8_t *disk = map_file(argv[1], MAP_PRIVATE, &size);

	table = disk + TABLE_START;
	workload.medium = disk + VOLUME_START;
	volume_size = size - VOLUME_START;
	if (argc == 2) {
		const char *problem = check_volume(workload.medium, table);

		if (problem)
			errx(1, "%s", problem);
	} else {
		fsck = argv[3];
		logging_fsck = argv[4];
		every = argc == 6 ? atoi(argv[5]) : 0;
		repair.medium = malloc(volume_size);
		if (!repair.medium || close(creat("trial", 0644)) != 0 || truncate("trial", volume_size) != 0)
			err(1, "trial");
		trial = map_file("trial", MAP_SHARED, &size);
		seed(0);
		replay(map_file(argv[2], MAP_PRIVATE, &size));
	}
	printf("cuts=%lu fsck_cuts=%lu promises=%lu renames=%lu directory_renames=%lu\n", workload.cuts,
	       repair.cuts, tally.promises, tally.renames, tally.directory_renames);
	return 0;
}
