/*
 * Lab 2: what name translation costs, and how often the name cache knows the answer. Each load is written
 * down beforehand as a script of steps, so that making up the names is not part of the time.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <util/measure.h>
#include <util/path.h>
#include <util/walk.h>

#define PATH_SIZE 40
#define LISTED_FILES 600
#define LARGEST_DIRECTORY 2048
#define SAMPLED_NAMES 32
#define SOURCES 20
#define HEADERS 60
#define HEADERS_PER_SOURCE 12
#define COMMANDS 40 /* in each of bin and usr/bin */
#define COMMANDS_RUN 100

enum action { FIND, MISS, REPLACE };

static struct step {
	enum action action;
	char *path;
} * script;
static size_t step_count;

/* The result lasts until the next call. */
static PRINTF_LIKE const char *named(const char *format, ...)
{
	static char path[PATH_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof path, format, arguments);
	va_end(arguments);
	return path;
}

static void add_step(enum action action, const char *path)
{
	script = make_room(script, step_count, sizeof *script);
	script[step_count++] = (struct step){ action, must_copy(path, strlen(path)) };
}

static void clear_script(void)
{
	while (step_count > 0)
		free(script[--step_count].path);
	free(script);
	script = NULL;
	srand(1);
}

static void play(void)
{
	struct stat status;

	for (const struct step *step = script, *end = script + step_count; step < end; step++) {
		if (step->action == FIND) {
			check(stat(step->path, &status) == 0, "stat %s: %s", step->path, strerror(errno));
		} else if (step->action == MISS) {
			check(stat(step->path, &status) < 0 && errno == ENOENT, "stat %s did not give ENOENT",
			      step->path);
		} else {
			must(unlink(step->path), step->path);
			create_file(step->path);
		}
	}
}

/* What ls -l does: a stat of each name, in the directory's order. */
static void add_listing(const char *directory)
{
	struct names list = { 0 };

	check(read_names(directory, &list), "cannot read the directory %s", directory);
	for (size_t i = 0; i < list.count; i++) {
		if (is_dot_or_dot_dot(list.names[i]))
			continue;
		add_step(FIND, strcmp(directory, ".") == 0 ? list.names[i]
		                                           : named("%s/%s", directory, list.names[i]));
	}
	free_names(&list);
}

static uint64_t free_inodes(void)
{
	struct statfs volume;

	must(statfs(".", &volume), "statfs");
	return volume.f_ffree;
}

/* The 600 files */

static int listed_files;

/*
 * Leaves the files' blocks in memory, but none of their names ever looked up. Their inodes are fetched by
 * other names, which the directory "twins" has for the same files.
 */
static void warm_the_blocks(void)
{
	struct stat status;

	drop_caches();
	for (int i = 0; i < listed_files; i++)
		must(stat(named("../twins/%d", i), &status), "stat");
	clear_script();
	add_listing(".");
	check((int)step_count == listed_files, "the directory lists %zu files", step_count);
}

static int open_file;

static void stat_open_file(void)
{
	struct stat status;

	must(fstat(open_file, &status), "fstat");
}

/* A kernel without the knobs can give no figures for `series`. */
static void list_twice(const char *series, bool possible)
{
	int64_t without_lookup = measure_loop(stat_open_file, 1);

	if (possible)
		warm_the_blocks();
	for (int pass = 1; pass <= 2; pass++) {
		row_at(series, "pass", pass);
		if (!possible) {
			row_needs_lab(2);
			continue;
		}
		int64_t time = measure_once(play, step_count);
		figure_time("time", time);
		figure_time("lookup", time - without_lookup);
		figure("entries", "", measure_counted("dir.entries_scanned"), step_count, 1);
		if (measure_counted("disk.reads") > 0)
			row_remark("not warm: %lld disk reads", measure_counted("disk.reads"));
	}
}

/* The lab's figures are those of its two steps, so a directory hash is left out of them. */
static void without_challenge(void)
{
	knob_try("dir.hash", 0);
}

/* Returns whether this kernel can do as asked. A step that it lacks is off already. */
static bool use_steps(bool offset, bool cache)
{
	bool has_offset = knob_try("dir.remember_offset", offset);
	bool has_cache = knob_try("namecache.enabled", cache);

	return (has_offset || !offset) && (has_cache || !cache);
}

static void listing(void)
{
	without_challenge();
	must(mkdir("files", 0755), "mkdir");
	must(mkdir("twins", 0755), "mkdir");
	must(chdir("files"), "chdir");
	listed_files = MAX(MIN(free_inodes(), LISTED_FILES), 1);
	if (listed_files < LISTED_FILES)
		test_remark("The disk has room for only %d files, so that is how many there are.",
		            listed_files);
	for (int i = 0; i < listed_files; i++) {
		char name[PATH_SIZE];

		snprintf(name, sizeof name, "file%03d", i);
		create_file(name);
		must(link(name, named("../twins/%d", i)), "link");
	}
	if (gauge_read("vnode.cached") < (uint32_t)listed_files)
		test_remark("Memory holds fewer vnodes than there are files, so each stat also loads one "
		            "from its block.");
	open_file = must(open("file000", O_RDONLY), "open");

	list_twice("as booted", true);
	list_twice("neither step", use_steps(false, false));
	list_twice("offset only", use_steps(true, false));
	list_twice("name cache only", use_steps(false, true));
}

/* The loads */

static void make_small_system(void)
{
	static const char *const directories[] = {
		"bin", "usr", "usr/bin", "usr/include", "usr/local", "usr/local/bin", "usr/local/include",
		"src", "obj"
	};

	for (size_t i = 0; i < COUNT_OF(directories); i++)
		must(mkdir(directories[i], 0755), directories[i]);
	for (int i = 0; i < 2 * COMMANDS; i++)
		create_file(named("%s/command%d", i % 2 ? "bin" : "usr/bin", i));
	for (int i = 0; i < HEADERS; i++)
		create_file(named("usr/include/header%d.h", i));
	for (int i = 0; i < SOURCES; i++) {
		create_file(named("src/source%d.c", i));
		create_file(named("obj/source%d.o", i));
	}
}

/* A number below `count`. Small ones come up most, as a few commands and headers do. */
static int popular(int count)
{
	return rand() % (1 + rand() % count);
}

/* What a shell does with PATH=usr/local/bin:usr/bin:bin. */
static void add_path_search(int command)
{
	add_step(MISS, named("usr/local/bin/command%d", command));
	add_step(command % 2 ? MISS : FIND, named("usr/bin/command%d", command));
	if (command % 2)
		add_step(FIND, named("bin/command%d", command));
}

static void add_listings(void)
{
	add_listing("src");
	add_listing("usr/bin");
	add_listing("usr/include");
}

static void add_commands(void)
{
	for (int i = 0; i < COMMANDS_RUN; i++)
		add_path_search(popular(2 * COMMANDS));
}

/* For each source: compare its date, find the compiler, search for its headers, and write the object anew. */
static void add_build(void)
{
	for (int source = 0; source < SOURCES; source++) {
		add_step(FIND, named("src/source%d.c", source));
		add_step(FIND, named("obj/source%d.o", source));
		add_path_search(0);
		for (int i = 0; i < HEADERS_PER_SOURCE; i++) {
			int header = popular(HEADERS);

			add_step(MISS, named("usr/local/include/header%d.h", header));
			add_step(FIND, named("usr/include/header%d.h", header));
		}
		add_step(REPLACE, named("obj/source%d.o", source));
		add_step(FIND, named("obj/source%d.o", source));
	}
}

static void add_mix(void)
{
	add_listings();
	add_commands();
	add_build();
}

/* Returns false if this kernel does not count them. Knowing that a name is absent is a hit too. */
static bool figure_hits(const char *metric)
{
	int64_t hits = measure_counted("namecache.hits"), misses = measure_counted("namecache.misses");

	if (hits < 0 || misses < 0)
		return false;
	hits += MAX(measure_counted("namecache.negative_hits"), 0);
	figure_percent(metric, hits, MAX(hits + misses, 1), 1);
	return true;
}

static void run_load(void (*add_steps)(void))
{
	clear_script();
	add_steps();
	drop_caches();
	measure_once(play, step_count);
	figure_hits("first hits");
	int64_t time = measure_once(play, step_count);
	bool counted = figure_hits("later hits");
	figure_time("time", time);
	if (!counted)
		row_remark("hits skipped: " NEEDS_LAB, 2);
}

static void run_load_with(void (*add_steps)(void), const char *knob, uint32_t value)
{
	if (knob_try(knob, value))
		run_load(add_steps);
	else
		row_needs_lab(2);
}

static void loads(void)
{
	if (on_ram_disk("."))
		test_remark("This is a RAM disk, so the build's writes wait for nothing.");
	without_challenge();
	make_small_system();
	row("ls -l");
	run_load(add_listings);
	row("PATH search");
	run_load(add_commands);
	row("build");
	run_load(add_build);
	row("mixed");
	run_load(add_mix);
	row("PATH search, no negatives");
	run_load_with(add_commands, "namecache.negative", 0);
	row("mixed, no negatives");
	run_load_with(add_mix, "namecache.negative", 0);
}

static void cache_size(void)
{
	without_challenge();
	make_small_system();
	for (uint32_t size = 8; size <= 512; size *= 2) {
		row_at("mixed", "cache size", size);
		run_load_with(add_mix, "namecache.size", size);
	}
}

/* The size of a directory */

static void sample_directory(const char *series, enum action action, uint32_t size)
{
	clear_script();
	/* An odd stride visits every sample once, and jumps about in doing so. */
	for (uint32_t i = 0; i < SAMPLED_NAMES; i++) {
		uint32_t sample = i * 13 % SAMPLED_NAMES;

		add_step(action, named(action == FIND ? "name%04u" : "none%04u",
		                       (2 * sample + 1) * size / (2 * SAMPLED_NAMES)));
	}
	row_at(series, "directory size", size);
	figure_time("time", measure_loop(play, step_count));
	figure("entries", "", measure_counted("dir.entries_scanned"), measure_operations(), 1);
}

/* The names are all links to one file, so the sweep needs 40 KB of disk and memory, and no more inodes. */
static void directory_size(void)
{
	uint32_t count = 1;

	without_challenge();
	create_file("name0000");
	for (uint32_t size = 8; size <= LARGEST_DIRECTORY; size *= 4) {
		for (; count < size; count++) {
			int made = link("name0000", named("name%04u", count));

			if (made < 0 && errno == ENOSPC) {
				test_remark("The sweep stops early: the disk has room for only %u names.",
				            count);
				return;
			}
			must(made, "link");
		}
		sample_directory("present", FIND, size);
		sample_directory("absent", MISS, size);
	}
}

static const struct test tests[] = {
	{ "listing", listing,
	  "A stat of each of 600 files in directory order, twice. Blocks and inodes are warm; no name has "
	  "been "
	  "looked up before pass 1. 'lookup' is the time less that of an fstat; 'entries' are those "
	  "searched." },
	{ "loads", loads,
	  "Each load runs twice: first with every cache empty, then again, when it is timed. Hits are a "
	  "share "
	  "of the components looked up. The time is for one path, and includes the build's writes to the "
	  "disk." },
	{ "cache-size", cache_size, "The mixed load, against the number of names that the cache may hold." },
	{ "directory-size", directory_size,
	  "A stat of names spread through a directory, and of names that are not in it: up to 32 of each, "
	  "over "
	  "and over, in scattered order." },
};

LAB_SUITE(2, tests);
