/* Lab 1: symbolic links. */
#include <sys/statfs.h>

#include "support/harness.h"

#define LONGEST_IN_INODE 59
#define LINK_LIMIT 40

static const char *target_of(const char *path)
{
	static char target[LONGEST_PATH + 1];

	target[must(readlink(path, target, LONGEST_PATH))] = '\0';
	return target;
}

/* A path of the given length that leads to "f". */
static const char *padded_path(int length)
{
	static char path[LONGEST_PATH + 1];

	snprintf(path, sizeof path, ".%sf", repeated('/', length - 2));
	return path;
}

CASE(absent, "until lab 1 is solved, symlink is ENOSYS", .before_lab = 1)
{
	expect_error(symlink("f", "link"), ENOSYS);
	expect(!exists("link"));
}

CASE(follow, "open and stat follow a link; lstat describes the link itself", .lab = 1)
{
	struct stat status;

	put_file("file", "some text");
	must(symlink("file", "link"));
	expect_text(file_text("link"), "some text");
	must(stat("link", &status));
	expect_equal(status.st_ino, status_of("file").st_ino);
	expect_equal(status_of("link").st_mode, S_IFLNK | 0777);
	expect_equal(status_of("link").st_size, strlen("file"));
	expect_equal(status_of("file").st_nlink, 1);
}

CASE(relative, "a relative target starts from the link's directory, not the working directory", .lab = 1)
{
	make_directory("d");
	put_file("f", "outer");
	put_file("d/f", "inner");
	must(symlink("f", "d/here"));
	must(symlink("../f", "d/up"));
	must(symlink("d/here", "chain"));
	expect_text(file_text("d/here"), "inner");
	expect_text(file_text("d/up"), "outer");
	expect_text(file_text("chain"), "inner");
}

CASE(absolute, "an absolute target starts from the root", .lab = 1)
{
	make_directory("d");
	must(symlink(working_directory(), "d/top"));
	must(symlink("/", "root"));
	put_file("f", "text");
	expect_text(file_text("d/top/f"), "text");
	expect_equal(status_of("root/").st_ino, status_of("/").st_ino);
}

CASE(any_component, "a link is followed in any component, also within another link's target", .lab = 1)
{
	make_directory("a");
	make_directory("a/b");
	must(symlink("a", "to_a"));
	must(symlink("to_a/b/", "to_b"));
	put_file("to_b/f", "text");
	expect_text(file_text("a/b/f"), "text");
	expect(S_ISREG(status_of("to_b/f").st_mode));
	expect_equal(status_of("to_b/..").st_ino, status_of("a").st_ino);
	must(open("to_b/f", O_RDONLY | O_NOFOLLOW));
	must(unlink("to_a/b/f"));
	must(chdir("to_b"));
	expect_text(strstr(working_directory(), "/case/a"), "/case/a/b");
}

CASE(readlink, "readlink returns the target's bytes, cut to fit, and adds no NUL", .lab = 1)
{
	char buffer[] = "..........";

	must(symlink("target", "link"));
	expect_equal(readlink("link", buffer, 3), 3);
	expect_text(buffer, "tar.......");
	expect_equal(readlink("link", buffer, 10), 6);
	expect_text(buffer, "target....");
	expect_error(readlink("link", buffer, 0), EINVAL);
	expect_error(readlink("link", buffer, -1), EINVAL);
	expect_error(readlink(".", buffer, 10), EINVAL);
}

CASE(creation_errors, "symlink needs a new name, and a target that is neither empty nor too long", .lab = 1)
{
	must(symlink("missing", "link"));
	expect_error(symlink("other", "link"), EEXIST);
	expect_error(symlink("", "new"), ENOENT);
	expect_error(symlink("other", "new/"), ENOENT);
	expect_error(symlink(repeated('x', LONGEST_PATH + 1), "new"), ENAMETOOLONG);
	expect_equal(count_entries("."), 1);
}

CASE(lengths, "targets of every length work, on both sides of the 59 bytes that fit in an inode", .lab = 1)
{
	static const int lengths[] = { 3, 48, 58, 59, 60, 61, 255, 1000 };

	put_file("f", "text");
	for (int i = 0; i < COUNT(lengths); i++)
		must(symlink(padded_path(lengths[i]), numbered("link", i)));
	if (on_metrix && geteuid() == 0)
		set_knob("memory.drop_caches", 1);
	for (int i = 0; i < COUNT(lengths); i++) {
		note("a target of %d bytes", lengths[i]);
		expect_text(target_of(numbered("link", i)), padded_path(lengths[i]));
		expect_text(file_text(numbered("link", i)), "text");
		expect_equal(status_of(numbered("link", i)).st_size, lengths[i]);
	}
}

CASE(in_the_inode, "a target of up to 59 bytes takes no block, and a longer one does", .needs = METRIX,
     .lab = 1)
{
	must(symlink(padded_path(LONGEST_IN_INODE), "short"));
	must(symlink(padded_path(LONGEST_IN_INODE + 1), "long"));
	expect_equal(status_of("short").st_blocks, 0);
	expect(status_of("long").st_blocks > 0);
}

CASE(limit, "one path may pass through 40 links, and no more", .lab = 1)
{
	char target[32];

	make_directory("link0");
	put_file("link0/f", "text");
	for (int i = 1; i <= LINK_LIMIT + 1; i++) {
		snprintf(target, sizeof target, "link%d/.", i - 1);
		must(symlink(target, numbered("link", i)));
	}
	expect_text(file_text("link20/../link20/f"), "text");
	expect_text(file_text("link40/f"), "text");
	expect_error(open("link41/f", O_RDONLY), ELOOP);
	expect_error(open("link20/../link21/f", O_RDONLY), ELOOP);
}

CASE(loops, "a loop is ELOOP, and leaves no vnode referenced", .lab = 1)
{
	make_directory("d");
	must(symlink("self", "self"));
	must(symlink("d/pong", "ping"));
	must(symlink("../ping", "d/pong"));
	must(symlink("growing/x", "growing"));
	long long before = on_metrix ? gauge("vnode.active") : 0;
	expect_error(open("self", O_RDWR | O_CREAT, 0644), ELOOP);
	expect_error(open("ping", O_RDONLY), ELOOP);
	expect_error(open("ping/f", O_RDONLY), ELOOP);
	expect_error(open("growing", O_RDONLY), ELOOP);
	if (on_metrix)
		expect_equal(gauge("vnode.active"), before);
}

CASE(not_followed, "unlink, rename, link and rmdir act on the link, and leave its target alone", .lab = 1)
{
	put_file("f", "target");
	put_file("g", "other");
	make_directory("d");
	must(symlink("f", "first"));
	must(symlink("d", "to_d"));
	must(rename("first", "second"));
	must(link("second", "third"));
	expect_text(target_of("third"), "f");
	must(unlink("second"));
	must(rename("g", "third"));
	expect_text(file_text("f"), "target");
	expect_text(file_text("third"), "other");
	expect_error(rmdir("to_d"), ENOTDIR);
	expect_error(rmdir("to_d/"), ENOTDIR);
	expect_error(unlink("to_d/"), ENOTDIR);
	must(unlink("to_d"));
	expect(exists("d"));
}

CASE(no_follow, "O_NOFOLLOW refuses a link, and a trailing slash follows one to a directory", .lab = 1)
{
	put_file("f", "");
	must(symlink("f", "to_file"));
	must(symlink("f/", "to_file_with_slash"));
	must(symlink(".", "to_directory"));
	expect_error(open("to_file", O_RDONLY | O_NOFOLLOW), ELOOP);
	expect_error(open("to_file", O_RDWR | O_CREAT | O_NOFOLLOW, 0644), ELOOP);
	expect_error(open("to_file/", O_RDONLY), ENOTDIR);
	expect_error(open("to_file_with_slash", O_RDONLY), ENOTDIR);
	must(open("to_directory/", O_RDONLY | O_NOFOLLOW));
	expect(S_ISDIR(status_of("to_directory/").st_mode));
}

CASE(dangling, "O_CREAT creates a dangling link's target, but not together with O_EXCL", .lab = 1)
{
	make_directory("d");
	must(symlink("target", "d/link"));
	expect_error(open("d/link", O_RDONLY), ENOENT);
	expect_error(open("d/link", O_RDWR | O_CREAT | O_EXCL, 0644), EEXIST);
	expect_error(mkdir("d/link", 0755), EEXIST);
	expect_error(mknod("d/link", S_IFIFO | 0644, 0), EEXIST);
	expect(!exists("d/target"));
	put_file("d/link", "text");
	expect_text(file_text("d/target"), "text");
	expect_text(target_of("d/link"), "target");
}

CASE(attributes, "chmod, chown and utimensat follow a link unless told not to", .needs = ROOT, .lab = 1)
{
	const struct timespec times[2] = { { .tv_sec = 1000 }, { .tv_sec = 1000 } };

	put_file("f", "");
	must(symlink("f", "link"));
	must(chmod("link", 0600));
	must(chown("link", ALICE, STAFF));
	must(lchown("link", BOB, GUESTS));
	set_times("link", 2000, 2000);
	must(utimensat(AT_FDCWD, "link", times, AT_SYMLINK_NOFOLLOW));
	expect_equal(permissions_of("f"), 0600);
	expect_equal(status_of("f").st_uid, ALICE);
	expect_equal(status_of("link").st_uid, BOB);
	expect_equal(status_of("f").st_mtime, 2000);
	expect_equal(status_of("link").st_mtime, 1000);
}

CASE(no_short_cut, "a link does not lead past a directory that may not be searched", .needs = ROOT, .lab = 1)
{
	must(mkdir("private", 0700));
	put_file("private/f", "");
	must(symlink("private/f", "link"));
	become(ALICE, STAFF);
	expect_error(open("link", O_RDONLY), EACCES);
	expect_text(target_of("link"), "private/f");
}

CASE(stored, "links are still there after the disk has been unmounted", .needs = DISK | ROOT, .lab = 1)
{
	static const int lengths[] = { 3, LONGEST_IN_INODE, LONGEST_IN_INODE + 1, 1000 };

	format_disk();
	mount_disk();
	for (int i = 0; i < COUNT(lengths); i++)
		must(symlink(padded_path(lengths[i]), numbered(MOUNT_POINT "/link", i)));
	unmount_and_check();
	mount_disk();
	for (int i = 0; i < COUNT(lengths); i++)
		expect_text(target_of(numbered(MOUNT_POINT "/link", i)), padded_path(lengths[i]));
}

CASE(freed, "removing a link frees its block, and never takes a short target for addresses",
     .needs = DISK | ROOT, .lab = 1)
{
	struct statfs before, after;

	format_disk();
	mount_disk();
	must(statfs(MOUNT_POINT, &before));
	for (int length = 1; length <= LONGEST_IN_INODE + 2; length += 2) {
		must(symlink(repeated('x', length), MOUNT_POINT "/link"));
		must(unlink(MOUNT_POINT "/link"));
	}
	must(statfs(MOUNT_POINT, &after));
	expect_equal(after.f_bfree, before.f_bfree);
	expect_equal(after.f_ffree, before.f_ffree);
	unmount_and_check();
}

CASE(create_with_slash, "O_CREAT refuses a trailing slash without following the link before it", .lab = 1)
{
	must(symlink("loop", "loop"));
	must(symlink("missing/name", "broken"));
	must(symlink("loop/", "to_loop_with_slash"));
	expect_error(open("loop/", O_RDWR | O_CREAT, 0644), EISDIR);
	expect_error(open("broken/", O_RDWR | O_CREAT, 0644), EISDIR);
	expect_error(open("to_loop_with_slash", O_RDWR | O_CREAT, 0644), EISDIR);
}

CASE(planted_link, "in a sticky directory open to all, O_CREAT refuses a stranger's link", .needs = ROOT,
     .lab = 1)
{
	make_directory("d");
	must(chmod("d", 01777));
	must(symlink("target", "d/link"));
	expect_error(open("d/link", O_RDWR | O_CREAT | O_NOFOLLOW, 0644), ELOOP);
	must(lchown("d/link", 1000, 1000));
	expect_error(open("d/link", O_RDWR | O_CREAT | O_NOFOLLOW, 0644), EACCES);
}
