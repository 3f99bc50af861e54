/*
 * Lab 1: what a symbolic link adds to a lookup. The operation is a stat of one file, reached by a plain path
 * and through links. Each link is compared with the plain path that it stands for.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/measure.h>

#define SHORT_TARGET "usr/tmp"
#define LONG_PARENT "a-directory-with-a-long-name-too"
#define LONG_TARGET LONG_PARENT "/another-directory-with-long-name" /* too long to fit in an inode */
#define LONGEST_CHAIN 16
#define COLD_TRIALS 4

static const struct route {
	const char *series;
	uint32_t links; /* a route with none is what the next ones are compared with */
	const char *path;
} routes[] = {
	{ "plain path", 0, SHORT_TARGET "/file" },
	{ "short link", 1, "link1/file" },
	{ "chain", 2, "link2/file" },
	{ "chain", 4, "link4/file" },
	{ "chain", 8, "link8/file" },
	{ "chain", LONGEST_CHAIN, "link16/file" },
	{ "long plain path", 0, LONG_TARGET "/file" },
	{ "long link", 1, "long/file" },
};

static const char *path;
static ino_t file_number;

/* Returns whether this kernel has links. */
static bool make_tree(void)
{
	static const char *const directories[] = { "usr", SHORT_TARGET, LONG_PARENT, LONG_TARGET };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(directories); i++)
		must(mkdir(directories[i], 0755), directories[i]);
	create_file(SHORT_TARGET "/file");
	must(link(SHORT_TARGET "/file", LONG_TARGET "/file"), "link");
	must(stat(SHORT_TARGET "/file", &status), "stat");
	file_number = status.st_ino;

	int made = symlink(SHORT_TARGET, "link1");
	if (made < 0 && errno == ENOSYS)
		return false;
	must(made, "symlink");
	must(symlink(LONG_TARGET, "long"), "symlink");
	for (int i = 2; i <= LONGEST_CHAIN; i++) {
		char name[16], target[16];

		snprintf(name, sizeof name, "link%d", i);
		snprintf(target, sizeof target, "link%d", i - 1);
		must(symlink(target, name), "symlink");
	}
	return true;
}

static void look_up(void)
{
	struct stat status;

	check(stat(path, &status) == 0, "stat %s: %s", path, strerror(errno));
	check(status.st_ino == file_number, "%s led to the wrong file", path);
}

/* `measure` reports on `path`, and returns its time. */
static void for_each_route(int64_t (*measure)(void))
{
	bool has_links = make_tree();
	int64_t plain = 0;

	for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
		row_at(route->series, "links", route->links);
		path = route->path;
		if (route->links == 0)
			plain = measure();
		else if (has_links)
			figure_time("added", measure() - plain);
		else
			row_needs_lab(1);
	}
}

static int64_t measure_warm(void)
{
	int64_t time = measure_loop(look_up, 1);

	figure_time("time", time);
	figure_counted("components", "namei.components");
	figure_counted("disk reads", "disk.reads");
	return time;
}

static int64_t measure_cold(void)
{
	int64_t time = 0, reads = 0;

	for (int i = 0; i < COLD_TRIALS; i++) {
		drop_caches();
		time += measure_once(look_up, 1);
		reads += measure_counted("disk.reads");
	}
	check(reads > 0, "a lookup with empty caches read nothing from a disk");
	figure_time("elapsed", time / COLD_TRIALS);
	figure_counted("components", "namei.components");
	figure("disk reads", "", reads, COLD_TRIALS, 1);
	return time / COLD_TRIALS;
}

static void warm(void)
{
	for_each_route(measure_warm);
}

static void cold(void)
{
	row("every path");
	need_real_disk(".");
	for_each_route(measure_cold);
}

static const struct test tests[] = {
	{ "warm", warm,
	  "A stat of one file, with everything cached. A short link holds 7 bytes and a long one 65. "
	  "'added' is the time beyond that of the plain path above, which the links stand for." },
	{ "cold", cold, "The same, with every cache emptied first. The time includes waiting for the disk." },
};

LAB_SUITE(1, tests);
