/*
 * Lab 2: the name cache. It must never change an answer, so most of these cases hold without it too.
 * Each looks a name up to get it cached, changes the truth, and looks again.
 */
#include <sys/mount.h>

#include "support/harness.h"

#define LARGE_DIRECTORY 400

static void expect_absent(const char *path)
{
	note("the name %s", path);
	for (int lookup = 0; lookup < 2; lookup++)
		expect_error(access(path, F_OK), ENOENT);
}

static void expect_leads_to(const char *path, const char *text)
{
	note("the name %s", path);
	for (int lookup = 0; lookup < 2; lookup++)
		expect_text(file_text(path), text);
}

static void put_and_look_up(const char *path, const char *text)
{
	put_file(path, text);
	expect_leads_to(path, text);
}

static void make_large_directory(void)
{
	put_file("name0", "");
	for (int i = 1; i < LARGE_DIRECTORY; i++)
		must(link("name0", numbered("name", i)));
}

CASE(unlink, "a name is gone after unlink, even while its file is open or has another name")
{
	put_and_look_up("a", "text");
	must(link("a", "b"));
	expect_leads_to("b", "text");
	must(unlink("a"));
	expect_absent("a");
	must(open("b", O_RDONLY));
	must(unlink("b"));
	expect_absent("b");
}

CASE(rename, "after rename the old name is gone, and the new one is there")
{
	make_directory("d");
	put_and_look_up("a", "text");
	expect_absent("b");
	expect_absent("d/c");
	must(rename("a", "b"));
	expect_absent("a");
	expect_leads_to("b", "text");
	must(rename("b", "d/c"));
	expect_absent("b");
	expect_leads_to("d/c", "text");
}

CASE(rename_over, "a name that rename replaces leads to the new file")
{
	put_and_look_up("a", "new");
	put_and_look_up("b", "old");
	must(link("b", "keeps_it_alive"));
	must(rename("a", "b"));
	expect_leads_to("b", "new");
}

CASE(rmdir, "a name is gone after rmdir, even while the directory is open")
{
	make_directory("d");
	expect_absent("d/f");
	must(open("d", O_RDONLY));
	must(rmdir("d"));
	expect_absent("d");
	put_and_look_up("d", "now a file");
}

CASE(negative, "a name that was missing is found once it is made, in whichever way")
{
	const char *const names[] = { "file", "directory", "fifo", "link", "symlink" };

	for (int i = 0; i < COUNT(names); i++)
		expect_absent(names[i]);
	put_file("file", "");
	make_directory("directory");
	must(mknod("fifo", S_IFIFO | 0644, 0));
	must(link("file", "link"));
	must(lab_solved(1) ? symlink("file", "symlink") : link("file", "symlink"));
	for (int i = 0; i < COUNT(names); i++) {
		note("the name %s", names[i]);
		must(access(names[i], F_OK));
	}
}

CASE(dot_dot, "after a directory has moved, its .. leads to the new parent")
{
	make_directory("old");
	make_directory("new");
	make_directory("old/d");
	put_file("old/f", "old");
	put_file("new/f", "new");
	expect_leads_to("old/d/../f", "old");
	must(rename("old/d", "new/d"));
	expect_leads_to("new/d/../f", "new");
}

CASE(same_name, "one name in many directories is many names")
{
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 20; i++) {
			if (round == 0)
				make_directory(numbered("d", i));
			must(chdir(numbered("d", i)));
			if (round == 0 && i % 2)
				put_file("f", numbered("", i));
			if (i % 2)
				expect_leads_to("f", numbered("", i));
			else
				expect_absent("f");
			must(chdir(".."));
		}
	}
}

CASE(long_names, "names that differ only in their last byte, or in length, are different names")
{
	static const int lengths[] = { 7, 14, 15, 23, 30, 31, 32, 39, 63, 64, 127, LONGEST_NAME - 1 };

	for (int i = 0; i < COUNT(lengths); i++) {
		const char *prefix = repeated('a' + i, lengths[i]);

		put_and_look_up(numbered(prefix, 1), "one");
		expect_absent(prefix);
		expect_absent(numbered(prefix, 2));
		put_and_look_up(numbered(prefix, 3), "three");
		expect_leads_to(numbered(prefix, 1), "one");
	}
}

CASE(permission, "a cached name, present or absent, still needs search permission", .needs = ROOT)
{
	must(mkdir("private", 0700));
	put_and_look_up("private/f", "text");
	expect_absent("private/missing");
	become(ALICE, STAFF);
	expect_error(access("private/f", F_OK), EACCES);
	expect_error(access("private/missing", F_OK), EACCES);
	make_directory("own");
	put_and_look_up("own/f", "text");
	must(chmod("own", 0600));
	expect_error(access("own/f", F_OK), EACCES);
}

CASE(inode_reuse, "a new directory knows nothing of the one whose inode or vnode it takes over")
{
	for (int i = 0; i < 6; i++) {
		make_directory(numbered("d", i));
		must(chdir(numbered("d", i)));
		expect_absent(numbered("f", !(i % 2)));
		put_and_look_up(numbered("f", i % 2), "text");
		must(rename(numbered("f", i % 2), "../moved"));
		must(chdir(".."));
		must(rmdir(numbered("d", i)));
	}
}

CASE(vnode_reuse, "names stay right when their vnodes have been recycled for other files",
     .needs = METRIX | ROOT)
{
	enum { FILES = 40 };
	ino_t inodes[FILES];

	for (int i = 0; i < FILES; i++) {
		put_file(numbered("f", i), "");
		inodes[i] = status_of(numbered("f", i)).st_ino;
	}
	set_knob("memory.drop_caches", 1);
	for (int i = FILES - 1; i >= 0; i--)
		expect_equal(status_of(numbered("f", i)).st_ino, inodes[i]);
}

CASE(search_wraps, "a search that starts where the last one stopped still finds every name")
{
	make_large_directory();
	if (on_metrix && geteuid() == 0)
		set_knob("memory.drop_caches", 1);
	for (int i = LARGE_DIRECTORY - 1; i >= 0; i -= 7)
		must(access(numbered("name", i), F_OK));
	for (int i = 1; i < LARGE_DIRECTORY - 1; i++) {
		must(access(numbered("name", i + 1), F_OK));
		must(unlink(numbered("name", i)));
	}
	expect_error(link("name0", numbered("name", LARGE_DIRECTORY - 1)), EEXIST);
	expect_equal(count_entries("."), 2);
}

CASE(mounts, "mounting hides cached names, and unmounting forgets the volume's", .needs = DISK | ROOT)
{
	format_disk();
	put_and_look_up(MOUNT_POINT "/under", "text");
	expect_absent(MOUNT_POINT "/over");
	mount_disk();
	expect_absent(MOUNT_POINT "/under");
	put_and_look_up(MOUNT_POINT "/over", "text");
	must(umount(MOUNT_POINT));
	expect_leads_to(MOUNT_POINT "/under", "text");
	expect_absent(MOUNT_POINT "/over");
	format_disk();
	mount_disk();
	expect_absent(MOUNT_POINT "/over");
}

CASE(nothing_pinned, "the cache holds no references to vnodes", .needs = METRIX, .lab = 2)
{
	long long before = gauge("vnode.active");

	make_directory("d");
	for (int i = 0; i < 10; i++)
		put_and_look_up(numbered("d/f", i), "text");
	expect_equal(gauge("vnode.active"), before);
}

/* The best of several tries, in microseconds, to look up two names in turn. */
static long long lookup_time(const char *first, const char *second)
{
	long long best = INT32_MAX;

	for (int try = 0; try < 8; try++) {
		long long start = now();

		for (int i = 0; i < 100; i++) {
			access(second, F_OK);
			access(first, F_OK);
		}
		long long time = now() - start;
		best = time < best ? time : best;
	}
	return best;
}

/* Compares times, not counters: a cache could count its hits and search all the same. */
static void expect_no_searching(void)
{
	long long present = lookup_time("name150", "name390"), absent = lookup_time("none150", "none390");

	must(chdir("small"));
	long long in_small_directory = lookup_time("name150", "name390");
	expect_between(present, 0, 2 * in_small_directory);
	expect_between(absent, 0, 2 * in_small_directory);
}

static void make_both_directories(void)
{
	make_large_directory();
	make_directory("small");
	put_file("small/name150", "");
	put_file("small/name390", "");
}

CASE(hits_do_not_search, "a repeated lookup, of a present or absent name, costs no more in a large directory",
     .needs = METRIX, .lab = 2)
{
	make_both_directories();
	expect_no_searching();
}

CASE(eviction, "a flood of names neither eats memory nor keeps new names out", .needs = METRIX, .lab = 2)
{
	enum { FLOOD = 20000, ALLOWED_PAGES = 128 };

	make_both_directories();
	long long before = gauge("memory.free");
	for (int i = 0; i < FLOOD; i++)
		expect_error(access(numbered("small/x", i), F_OK), ENOENT);
	expect(before - gauge("memory.free") < ALLOWED_PAGES);
	expect_no_searching();
}
/* BEGIN SOLUTION 2 */

static void expect_every_third_absent(int count)
{
	for (int i = 1; i < count; i++) {
		note("name%d", i);
		expect_equal(exists(numbered("name", i)), i % 3 != 0);
	}
}

CASE(filling_is_not_quadratic, "a new name costs no pass over a large directory, and none is lost",
     .needs = METRIX, .knob = "dir.hash")
{
	enum { NAMES = 1600 }; /* enough for the index to fill up and be made again */
	long long before = gauge("dir.entries_scanned");

	put_file("name0", "");
	for (int i = 1; i < NAMES; i++)
		must(link("name0", numbered("name", i)));
	expect_between((gauge("dir.entries_scanned") - before) / NAMES, 0, 50);

	for (int i = 3; i < NAMES; i += 3)
		must(unlink(numbered("name", i)));
	expect_every_third_absent(NAMES);
	must(rename("name1", "a name that is too long for any of the gaps"));
	must(rename("a name that is too long for any of the gaps", "name1"));
	expect_error(link("name0", "name1"), EEXIST);
	set_knob("memory.drop_caches", 1);
	expect_every_third_absent(NAMES);
}
/* END SOLUTION */
