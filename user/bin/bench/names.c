/* Name translation, which took a fifth of the kernel's time in 4.2BSD: long paths, and large directories. */
#include "bench.h"
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEEP "usr/src/sys/kern/vfs"
#define CONTENTS "seven b"

#define BIG_DIRECTORY "big"
#define FILES 600
#define STRIDE 257 /* has no factor in common with FILES, so that it visits them all */
#define NAME_FORMAT "file%03u"
#define LISTING "listing"

static const char *const directories[] = { "usr", "usr/src", "usr/src/sys", "usr/src/sys/kern", DEEP };

static const char *const paths[] = {
	[SHORT_PATH] = "lookup.c",         [DEEP_PATH] = DEEP "/lookup.c",
	[MISSING_PATH] = DEEP "/absent.c", [LINKED_PATH] = "sys/kern/vfs/lookup.c",
	[COLD_PATH] = DEEP "/lookup.c",
};

static const char *path, *ls;
static struct stat status;

static struct {
	char name[sizeof "file000"];
	ino_t inode;
} files[FILES];

static void find_path(void)
{
	status.st_size = 0;
	check(stat(path, &status) == 0 && status.st_size == sizeof CONTENTS, "stat did not find %s", path);
}

static void miss_path(void)
{
	check(stat(path, &status) < 0 && errno == ENOENT, "stat found %s, which is not there", path);
}

static void make_tree(void)
{
	for (size_t i = 0; i < COUNT_OF(directories); i++)
		must(mkdir(directories[i], 0755), "mkdir");
	close(create_with(paths[DEEP_PATH], CONTENTS, sizeof CONTENTS));
	must(link(paths[DEEP_PATH], paths[SHORT_PATH]), "link");
	if (benchmark->variant == LINKED_PATH)
		need_lab(1, symlink("usr/src/sys", "sys") == 0);
}

void time_path(void)
{
	path = paths[benchmark->variant];
	make_tree();
	if (benchmark->variant == COLD_PATH) {
		if (!on_metrix())
			test_skip("needs Metrix, to empty the caches");
		forget_file(path);
		report_time(measure_once(find_path, 1));
	} else if (benchmark->variant == MISSING_PATH) {
		time_operations(miss_path, 1);
		must(link(paths[DEEP_PATH], path), "link");
		find_path();
	} else {
		time_operations(find_path, 1);
	}

	/* Whatever made that fast must notice a change. */
	must(rename("usr/src", "usr/old"), "rename");
	must(unlink(paths[SHORT_PATH]), "unlink");
	miss_path();
}

/* Leaves us inside it. */
static void make_big_directory(void)
{
	need_inodes(FILES);
	must(mkdir(BIG_DIRECTORY, 0755), "mkdir");
	must(chdir(BIG_DIRECTORY), "chdir");
	for (unsigned i = 0; i < FILES; i++) {
		snprintf(files[i].name, sizeof files[i].name, NAME_FORMAT, i);
		create_file(files[i].name);
		must(stat(files[i].name, &status), "stat");
		files[i].inode = status.st_ino;
		check(i == 0 || files[i].inode != files[i - 1].inode, "two files have one inode");
	}
}

static void find_all_files(void)
{
	for (unsigned left = FILES, i = 0; left > 0; left--, i = (i + STRIDE) % FILES)
		check(stat(files[i].name, &status) == 0 && status.st_ino == files[i].inode,
		      "stat found the wrong file");
}

void time_big_directory(void)
{
	make_big_directory();
	time_operations(find_all_files, FILES);
}

static void list_directory(void)
{
	run_program((const char *[]){ ls, "-l", BIG_DIRECTORY, NULL }, LISTING);
}

void time_listing(void)
{
	ls = program_path("ls");
	make_big_directory();
	must(chdir(".."), "chdir");
	time_operations(list_directory, 1);
	check(count_lines(LISTING) == FILES + 1, "ls did not print a total and %d files", FILES);
}
