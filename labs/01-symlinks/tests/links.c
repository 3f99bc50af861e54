/* Lab 1's tests that a script of calls cannot express. */
#include <sys/mount.h>
#include <sys/statfs.h>

#include "labs/support/lab.h"

#define ROUNDS 5
#define SECOND_DISK "/dev/hdb"
#define CALLS 40
#define UNMAPPED ((char *)16)
#define IN_KERNEL ((char *)0xc0100000)

static void expect_target(const char *link, const char *target)
{
	static char found[LONGEST_PATH + 1];

	found[must(readlink(link, found, LONGEST_PATH))] = '\0';
	expect_text(found, target);
}

CASE(bytes, "a target may hold any byte but NUL")
{
	char target[256] = "";

	for (int length = 51; length < 256; length += 204) {
		for (int first = 1; first + length <= 256; first += length) {
			note("bytes %d to %d", first, first + length - 1);
			for (int i = 0; i < length; i++)
				target[i] = first + i;
			must(symlink(target, "link"));
			expect_target("link", target);
			must(unlink("link"));
		}
	}
}

CASE(pointers, "a bad address is EFAULT")
{
	char *const addresses[] = { UNMAPPED, IN_KERNEL }, buffer[16];
	const char *link = random_name(8), *unused = random_name(9);

	must(symlink(random_name(random_between(1, 200)), link));
	for (int i = 0; i < COUNT(addresses); i++) {
		char *bad = addresses[i];

		note("bad = %p", bad);
		expect_error(symlink(bad, unused), EFAULT);
		expect_error(symlink(link, bad), EFAULT);
		expect_error(readlink(bad, buffer, sizeof buffer), EFAULT);
		expect_error(readlink(link, bad, sizeof buffer), EFAULT);
	}
	expect_equal(count_entries("."), 1);

	/* Memory ends in the middle of the target, and then of the buffer. */
	char *end = grow_heap(PAGE) + PAGE;

	note("the last bytes of the heap");
	must(symlink("longer than four", "other"));
	memset(end - 4, 'x', 4);
	expect_error(symlink(end - 4, unused), EFAULT);
	expect_error(readlink("other", end - 4, 100), EFAULT);
	expect_equal(readlink("other", end - 16, 100), 16);
}

/* With the caches empty, each reader sleeps in the middle of its walk while the others go on with theirs. */
CASE(together, "several processes follow long links at once")
{
	enum { READERS = 4 };
	const char *texts[READERS];
	pid_t readers[READERS];
	struct pipe go = make_pipe();
	char target[LONGEST_NAME];

	for (int i = 0; i < READERS; i++) {
		const char *directory = random_name(random_between(60, 100));

		make_directory(directory);
		snprintf(target, sizeof target, "%s/%s", directory, random_name(random_between(5, 50)));
		put_file(target, texts[i] = random_name(12));
		must(symlink(target, numbered("link", i)));
	}
	for (int i = 0; i < READERS; i++) {
		spawn(reader) {
			await(go);
			expect_text(file_text(numbered("link", i)), texts[i]);
		}
		readers[i] = reader;
		await_state(reader, 'S');
	}
	set_knob("memory.drop_caches", 1);
	for (int i = 0; i < READERS; i++)
		post(go);
	for (int i = 0; i < READERS; i++)
		expect_exit(readers[i], 0);
}

/* Each round starts the walk a little later, so that the replacement finds it asleep at another point. */
CASE(replaced, "a link is replaced while a walk waits for the disk")
{
	const char *names[] = { random_name(70), random_name(90) };

	put_file(names[0], "old");
	put_file(names[1], "new");
	for (int round = 0; round < ROUNDS; round++) {
		note("round %d", round);
		must(symlink(names[0], "link"));
		must(symlink(names[1], "next"));
		set_knob("memory.drop_caches", 1);
		slow_down_disk(10);
		spawn(reader) {
			sleep_for(round * 20 * MILLISECOND);
			const char *text = file_text("link");

			expect_text(text, text[0] == 'o' ? "old" : "new");
		}
		sleep_for(30 * MILLISECOND);
		must(rename("next", "link"));
		expect_text(file_text("link"), "new");
		expect_exit(reader, 0);
		slow_down_disk(0);
		must(unlink("link"));
	}
}

/* Error paths */

/* A name for the working directory, so long that a link to it is kept in a block. */
static const char *long_way(const char *name)
{
	static char path[LONGEST_NAME];

	snprintf(path, sizeof path, ".%s%s", repeated('/', 100), name);
	return path;
}

static void fail_reading(const char *link, const char *target)
{
	char buffer[LONGEST_NAME];

	for_each_failure("readlink")
	{
		set_knob("memory.drop_caches", 1);
		memset(buffer, 0, sizeof buffer);
		start_failing();
		int result = readlink(link, buffer, sizeof buffer), injected = stop_failing();

		expect_text(buffer, expect_only_injected(result, injected) ? target : "");
		expect_target(link, target);
	}
}

static void fail_following(const char *path, const char *file, int flags)
{
	ino_t wanted = status_of(file).st_ino;
	int entries = count_entries(".");

	for_each_failure(flags & O_CREAT ? "open with O_CREAT, through three links"
	                                 : "open, through three links")
	{
		set_knob("memory.drop_caches", 1);
		start_failing();
		int fd = open(path, flags, 0644), injected = stop_failing();

		if (!expect_only_injected(fd, injected))
			fd = must(open(path, O_RDONLY));
		expect_equal(status_of_fd(fd).st_ino, wanted);
		expect_equal(count_entries("."), entries);
		close(fd);
	}
}

CASE(failed_reads, "a link that cannot be read now gives the right error, and works later")
{
	set_knob("check.poison_stack", 1);
	put_file("file", "");
	must(symlink("file", "short"));
	must(symlink(long_way("."), "here"));
	must(symlink(long_way("short"), "long"));
	fail_reading("short", "file");
	fail_reading("long", long_way("short"));
	fail_following("here/long", "file", O_RDONLY);
	fail_following("here/long", "file", O_RDONLY | O_CREAT);
	for (const char *const *name = (const char *[]){ "file", "short", "here", "long", NULL }; *name;
	     name++)
		must(unlink(*name));
}

static long long free_space(void)
{
	struct statfs volume;

	must(statfs("/mnt", &volume));
	return volume.f_bfree + volume.f_ffree;
}

/* A write that fails stops the volume until it has been repaired. Nothing else may leave it in need of that.
 */
static void check_and_mount(bool repair)
{
	expect_equal(run_program((const char *[]){ "/bin/fsck", repair ? "-p" : "-n", SECOND_DISK, NULL }),
	             0);
	must(mount(SECOND_DISK, "/mnt", "ufs", 0, NULL));
}

CASE(failed_symlink, "a link that cannot be made leaves nothing behind")
{
	const char *target = random_name(number_argument(0)), *link = "/mnt/link";

	check_and_mount(false);
	long long space = free_space();
	for_each_failure("symlink")
	{
		set_knob("memory.drop_caches", 1);
		start_failing();
		int result = symlink(target, link), injected = stop_failing();
		bool made = expect_only_injected(result, injected);

		must(umount("/mnt"));
		check_and_mount(injected == EIO);
		/* Only the last write's report may have been lost, so then the link can be there, but whole.
		 */
		if (made || (injected == EIO && exists(link))) {
			expect_target(link, target);
			must(unlink(link));
		}
		expect(!exists(link));
		if (injected == EIO) /* fsck may have put the inode in lost+found */
			space = free_space();
		expect_equal(free_space(), space);
	}
	must(umount("/mnt"));
}

/* Without a path it times fstat, which does all that stat does except the walk. */
static void time_stat(const char *timer, const char *path, int fd)
{
	struct stat wanted = status_of_fd(fd), status;

	for (int round = 0; round < ROUNDS; round++) {
		status.st_ino = 0;
		start_timer(timer);
		for (int i = 0; i < CALLS; i++)
			must(path ? stat(path, &status) : fstat(fd, &status));
		stop_timer(timer);
		expect_equal(status.st_ino, wanted.st_ino);
	}
}

CASE(speed, "times stat with and without a link")
{
	char plain[32], linked[32];
	const char *usr = random_name(3), *tmp = random_name(4), *link = random_name(5);

	make_directory(usr);
	snprintf(plain, sizeof plain, "%s/%s", usr, tmp);
	make_directory(plain);
	must(symlink(plain, link));
	strcat(plain, "/file");
	snprintf(linked, sizeof linked, "%s/file", link);

	int fd = open_new(plain);
	time_stat("fstat", NULL, fd);
	time_stat("plain", plain, fd);
	time_stat("linked", linked, fd);
}
