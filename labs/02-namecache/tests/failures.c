/* Lab 2's error paths: each allocation and each disk request of a lookup or a change fails in turn. */
#include <sys/mount.h>

#include "labs/support/lab.h"

#define SECOND_DISK "/dev/hdb"
#define FILLERS 150 /* with their long names, enough for a directory of two pages */

/* What the directory itself says, for readdir does not ask the cache. 0 if the name is absent. */
static ino_t listed(const char *name)
{
	DIR *directory = opendir(".");
	ino_t number = 0;

	expect(directory != NULL);
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (strcmp(entry->d_name, name) == 0)
			number = entry->d_ino;
	closedir(directory);
	return number;
}

static void expect_as_listed(const char *name)
{
	struct stat status;

	for (int twice = 0; twice < 2; twice++) {
		if (listed(name))
			expect_equal(status_of(name).st_ino, listed(name));
		else
			expect_error(lstat(name, &status), ENOENT);
	}
}

CASE(no_memory, "with blocks and vnodes in memory, a lookup needs no more of it")
{
	const int fd = open_new("held");
	struct stat status;

	for_each_failure("lstat of a name that is not cached")
	{
		set_knob("memory.drop_caches", 1);
		listed("");
		start_failing();
		int result = lstat("held", &status);
		stop_failing();
		must(result);
		expect_as_listed("held");
	}
	for_each_failure("lstat of an absent name")
	{
		set_knob("memory.drop_caches", 1);
		listed("");
		start_failing();
		int result = lstat("absent", &status);
		stop_failing();
		expect_error(result, ENOENT);
		expect_as_listed("absent");
	}
	close(fd);
	must(unlink("held"));
}

static void fail_lookup(const char *name, const char *before)
{
	const bool present = listed(name);
	struct stat status;

	for_each_failure(present ? "lstat, with nothing cached"
	                         : "lstat of an absent name, with nothing cached")
	{
		expect(exists(before)); /* sets the offset */
		set_knob("memory.drop_caches", 1);
		start_failing();
		int result = lstat(name, &status), injected = stop_failing();

		if (present)
			expect_only_injected(result, injected);
		else if (errno != ENOENT || result == 0)
			expect_error(result, injected ?: ENOENT);
		expect_as_listed(name);
	}
}

CASE(failed_lookups, "a search that fails says nothing about the name")
{
	const char *stem = random_name(24), *place = random_name(8);

	make_directory(place);
	must(chdir(place));
	put_file("first", "");
	for (int i = 0; i < FILLERS; i++)
		must(link("first", numbered(stem, i)));

	char *last = strdup(numbered(stem, FILLERS - 1));

	fail_lookup("first", last);
	fail_lookup(last, "first");
	fail_lookup("absent", "first");
	fail_lookup("absent", last);
	must(chdir(".."));
	remove_tree(place);
}

static int create(void)
{
	return mknod("new", S_IFREG | 0644, 0);
}

static int make_folder(void)
{
	return mkdir("new", 0755);
}

static int add_name(void)
{
	return link("file", "new");
}

static int remove_file(void)
{
	return unlink("file");
}

static int move_file(void)
{
	return rename("file", "new");
}

static void fail_change(const char *what, int (*change)(void))
{
	for_each_failure(what)
	{
		/* A write that fails stops the volume until it has been repaired. */
		expect_equal(run_program((const char *[]){ "/bin/fsck", "-p", SECOND_DISK, NULL }), 0);
		must(mount(SECOND_DISK, "/mnt", "ufs", 0, NULL));
		must(chdir("/mnt"));
		remove("new");
		put_file("file", "");
		set_knob("memory.drop_caches", 1);
		expect(exists("file") && !exists("new"));
		start_failing();
		int result = change(), injected = stop_failing();

		expect_only_injected(result, injected);
		expect_as_listed("file");
		expect_as_listed("new");
		must(chdir("/"));
		must(umount("/mnt"));
	}
}

CASE(failed_changes, "however far a change got, a lookup agrees with the directory")
{
	fail_change("mknod", create);
	fail_change("mkdir", make_folder);
	fail_change("link", add_name);
	fail_change("unlink", remove_file);
	fail_change("rename", move_file);
}
