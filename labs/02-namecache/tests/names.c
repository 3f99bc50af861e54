/*
 * The guest's half of lab 2's tests. It judges almost nothing: it plays a script that the host sends, one
 * step a line, and prints what each step gave. script.py writes the scripts, and knows the right answers.
 *
 * Every file is made with a group of its own, so its group says which file a name has led to.
 */
#include <sys/mount.h>
#include <sys/statfs.h>

#include "labs/support/lab.h"

#define DISK_DEVICE "/dev/hdb"
#define MOST_QUEUED 1024
#define KSTAT_LINE 256
#define RACE_ROUNDS 12
#define ONLOOKERS 2

/* Each step takes up to two words, and returns a number for the host, or -1 with errno set. */
typedef int step_function(const char *first, const char *second);

#define STEP(name)                                                        \
	static int step_##name(const char *first __attribute__((unused)), \
	                       const char *second __attribute__((unused)))

/* Looking */

STEP(lstat)
{
	struct stat status;

	return lstat(first, &status) < 0 ? -1 : (int)status.st_gid;
}

STEP(stranger)
{
	struct pipe answer = make_pipe();

	in_child() {
		become(ALICE, STAFF);
		int file = step_lstat(first, NULL);
		send_number(answer, file < 0 ? -errno : file);
	}
	int result = receive_number(answer);
	close(answer.reader);
	close(answer.writer);
	errno = -result;
	return result < 0 ? -1 : result;
}

/* Returns how many of these new names gave ENOENT. */
STEP(flood)
{
	int absent = 0;

	for (int left = atoi(second); left > 0; left--)
		absent += step_lstat(numbered(first, left), NULL) < 0 && errno == ENOENT;
	return absent;
}

/* Changing */

STEP(create)
{
	must(setgid(atoi(second)));
	int fd = open(first, O_WRONLY | O_CREAT | O_EXCL, 0644);
	return fd < 0 ? -1 : close(fd);
}

STEP(mkdir)
{
	must(setgid(atoi(second)));
	return mkdir(first, 0755);
}

STEP(mknod)
{
	must(setgid(atoi(second)));
	return mknod(first, S_IFIFO | 0644, 0);
}

/* A kernel without lab 1 has lost its points for that already. */
STEP(symlink)
{
	must(setgid(atoi(second)));
	int result = symlink("nowhere", first);
	return result < 0 && errno == ENOSYS ? step_mknod(first, second) : result;
}

STEP(unlink)
{
	return unlink(first);
}

STEP(rmdir)
{
	return rmdir(first);
}

STEP(chdir)
{
	return chdir(first);
}

STEP(chmod)
{
	return chmod(first, strtol(second, NULL, 8));
}

/* The file stays open until the script ends. */
STEP(open)
{
	return open(first, O_RDONLY) < 0 ? -1 : 0;
}

static int noted_inodes;

STEP(free_inodes)
{
	struct statfs volume;

	must(statfs(".", &volume));
	noted_inodes = volume.f_ffree;
	return 0;
}

/* Since free_inodes. */
STEP(inodes_lost)
{
	int before = noted_inodes;

	step_free_inodes(NULL, NULL);
	return abs(before - noted_inodes);
}

/* The second disk */

STEP(mount)
{
	int flags = (strstr(second, "ro") ? MS_RDONLY : 0) | (strstr(second, "remount") ? MS_REMOUNT : 0);

	return mount(DISK_DEVICE, first, "ufs", flags, "");
}

STEP(umount)
{
	return umount(first);
}

STEP(overwrite)
{
	int fd = must(open(DISK_DEVICE, O_WRONLY));

	must(lseek(fd, atoi(first), SEEK_SET));
	put_text(fd, second);
	return close(fd);
}

/* Knobs and counters */

STEP(knob)
{
	int fd = must(open("/dev/kstat", O_WRONLY));
	int written = write(fd, first, strlen(first)), error = errno;

	close(fd);
	errno = error;
	return written < 0 ? -1 : 0;
}

/* Sends all the values, in one message for each line that the lab is concerned with. */
STEP(kstat)
{
	static const char *const wanted[] = { "namecache.", "dir.", "vnode.active", "vnode.cached",
		                              "memory.free" };
	FILE *file = fopen("/dev/kstat", "r");
	char line[KSTAT_LINE];

	expect(file != NULL);
	while (fgets(line, sizeof line, file)) {
		strtok(line, " ");
		const char *name = strtok(NULL, " "), *value = strtok(NULL, " ");

		for (int i = 0; value && i < COUNT(wanted); i++)
			if (strncmp(name, wanted[i], strlen(wanted[i])) == 0)
				printf("%s=%s ", name, value);
	}
	return fclose(file);
}

/* Timing. Names are queued beforehand, so that reading the script is no part of the time. */

static char *queued[MOST_QUEUED];
static int queued_count;

STEP(queue)
{
	expect(queued_count < MOST_QUEUED);
	queued[queued_count] = strdup(first);
	expect(queued[queued_count++] != NULL);
	return 0;
}

STEP(queue_listing)
{
	DIR *directory = opendir(".");

	expect(directory != NULL);
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			step_queue(entry->d_name, NULL);
	return closedir(directory);
}

/* Looks the queued names up, for so many laps of a timer. Returns how many were found in the last. */
STEP(time)
{
	int found = 0;

	for (int laps = atoi(second); laps > 0; laps--) {
		struct stat status;

		found = 0;
		start_timer(first);
		for (int i = 0; i < queued_count; i++)
			found += lstat(queued[i], &status) == 0;
		stop_timer(first);
	}
	while (queued_count > 0)
		free(queued[--queued_count]);
	return found;
}

static step_function *step_named(const char *name)
{
#define NAMED(step)                \
	{                          \
#step, step_##step \
	}
	static const struct {
		const char *name;
		step_function *run;
	} steps[] = { NAMED(lstat),         NAMED(queue),     { "link", link },   { "rename", rename },
		      NAMED(stranger),      NAMED(flood),     NAMED(create),      NAMED(mkdir),
		      NAMED(mknod),         NAMED(symlink),   NAMED(unlink),      NAMED(rmdir),
		      NAMED(chdir),         NAMED(chmod),     NAMED(open),        NAMED(mount),
		      NAMED(umount),        NAMED(overwrite), NAMED(knob),        NAMED(kstat),
		      NAMED(queue_listing), NAMED(time),      NAMED(free_inodes), NAMED(inodes_lost) };

	for (int i = 0; i < COUNT(steps); i++)
		if (strcmp(steps[i].name, name) == 0)
			return steps[i].run;
	fail(SITE("a step of the script"), "a known step", name);
}

CASE(play, "plays the script on its input")
{
	for (char *line; (line = input_line());) {
		step_function *step = step_named(strtok(line, " "));
		const char *first = strtok(NULL, " "), *second = strtok(NULL, " ");
		int result = step(first, second);

		printf("%d\n", result < 0 ? -errno : result);
	}
}

/*
 * Whatever the hash, some of so many names share a bucket. A present name and an absent one differ in a
 * single byte, or in their length, or in nothing but their directory.
 */
CASE(similar, "no absent name is taken for a present one that is nearly equal")
{
	enum { PRESENT = 240, LENGTH = 6, BYTES = 200 };
	char name[2 * LENGTH] = "";

	put_file("file", "");
	memcpy(name, random_name(LENGTH), LENGTH);
	for (int i = 0; i < 3; i++) {
		int place = (int[]){ 0, LENGTH / 2, LENGTH - 1 }[i];
		char kept = name[place];

		for (int pass = 0; pass < 3; pass++) {
			for (int byte = '0'; byte < '0' + BYTES; byte++) {
				name[place] = byte;
				note("names that differ in byte %d, which is %d here", place, byte);
				if (byte == kept)
					continue;
				if (pass == 0 && byte % 2)
					must(link("file", name));
				expect_equal(exists(name), byte % 2);
			}
		}
		name[place] = kept;
	}

	/* The buckets fill with names that start alike, and then each start is looked up. */
	make_directory("other");
	for (int number = 0; number < 10 * PRESENT; number++)
		expect(!exists(numbered("other/", number)) && !exists(numbered("x", 10 * PRESENT + number)));
	for (int pass = 0; pass < 2; pass++) {
		for (int number = 0; number < PRESENT; number++) {
			note("x%d and %d, among absent names that start alike or lie elsewhere", number,
			     number);
			if (pass == 0)
				must(link("file", numbered("x", number))),
				        must(link("file", numbered("", number)));
			expect(exists(numbered("x", number)) && exists(numbered("", number)));
		}
	}
	for (int number = 0; number < 10 * PRESENT; number++) {
		note("other/%d and x%d", number, 10 * PRESENT + number);
		expect(!exists(numbered("other/", number)) && !exists(numbered("x", 10 * PRESENT + number)));
	}
}

/* A hit has to load the vnode, and sleeps. Meanwhile the file is removed, and a new one may take its number.
 */
static void hit_while_replaced(void)
{
	make_directory("inside");
	must(chdir("inside"));
	set_knob("vnode.limit", 1);
	for (int round = 0; round < 4; round++) {
		note("a lookup that starts %d ticks into the removal", round);
		must(step_create("old", "1"));
		expect_equal(step_lstat("old", NULL), 1);
		expect(exists("/bin/true") && exists("/bin/sh"));
		spawn(onlooker) {
			sleep_for(round * 10 * MILLISECOND);
			int file = step_lstat("old", NULL);

			if (file != 1)
				expect_error(file, ENOENT);
		}
		must(unlink("old"));
		must(step_create("new", "2"));
		expect_exit(onlooker, 0);
		expect_error(step_lstat("old", NULL), ENOENT);
		must(unlink("new"));
	}
}

/* Each change sleeps for the disk, and the onlookers then ask for the very names that are changing. */
CASE(races, "a change is seen as soon as it returns, though others looked the name up meanwhile")
{
	const char *name = random_name(random_between(4, 20)), *other = random_name(21);
	pid_t onlookers[ONLOOKERS];

	for (int i = 0; i < ONLOOKERS; i++) {
		spawn(child) {
			for (;; sleep_for(MILLISECOND)) {
				step_lstat(name, NULL);
				step_lstat(other, NULL);
			}
		}
		onlookers[i] = child;
	}
	for (int file = 1; file <= RACE_ROUNDS; file++) {
		note("round %d", file);
		/* In later rounds the disk is slow, so that the onlookers' own searches sleep too. */
		slow_down_disk(file > RACE_ROUNDS / 2 ? 10 : 0);
		must((file % 2 ? step_mkdir : step_create)(name, numbered("", file)));
		expect_equal(step_lstat(name, NULL), file);
		if (file % 3 == 0)
			set_knob("memory.drop_caches", 1);
		must(rename(name, other));
		expect_error(step_lstat(name, NULL), ENOENT);
		expect_equal(step_lstat(other, NULL), file);
		must((file % 2 ? rmdir : unlink)(other));
		expect_error(step_lstat(other, NULL), ENOENT);
	}
	for (int i = 0; i < ONLOOKERS; i++)
		end_child(onlookers[i]);
	hit_while_replaced();
}
