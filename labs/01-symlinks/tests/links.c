/* Lab 1's tests that a script of calls cannot express. */
#include "labs/support/lab.h"

#define ROUNDS 5
#define CALLS 40
#define UNMAPPED ((char *)16)
#define IN_KERNEL ((char *)0xc0100000)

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
