/* Lab 1's tests. */
#include "labs/support/lab.h"

#define ROUNDS 5
#define CALLS 100

CASE(create, "symlink makes a link, and lstat describes it")
{
	const char *name = random_name(8), *target = random_name(random_between(1, 40));

	must(symlink(target, name));
	expect_equal(status_of(name).st_mode, S_IFLNK | 0777);
	expect_equal(status_of(name).st_size, strlen(target));
}

CASE(store, "makes the link that the host names")
{
	must(symlink(argument(1), argument(0)));
}

CASE(show, "tells the host where a link points")
{
	char target[LONGEST_PATH];
	int length = must(readlink(argument(0), target, sizeof target));

	observe("target", "%.*s", length, target);
}

static void time_stat(const char *path)
{
	struct stat status;

	for (int round = 0; round < ROUNDS; round++) {
		start_timer(path);
		for (int i = 0; i < CALLS; i++)
			must(stat(path, &status));
		stop_timer(path);
	}
}

CASE(speed, "times stat with and without a link")
{
	put_file("file", "");
	must(symlink("file", "link"));
	time_stat("file");
	time_stat("link");
}
