/* Users, groups and the permission bits. Root sets each scene, then becomes somebody else. */
#include <grp.h>

#include "support/harness.h"

static void give(const char *path, uid_t owner, gid_t group, mode_t mode)
{
	must(chown(path, owner, group));
	must(chmod(path, mode));
}

static void make_owned(const char *path, uid_t owner, gid_t group, mode_t mode)
{
	put_file(path, "text");
	give(path, owner, group, mode);
}

static void make_owned_program(const char *path, uid_t owner, gid_t group, mode_t mode)
{
	copy_program(path, 0700);
	give(path, owner, group, mode);
}

static void become_member(uid_t user, gid_t group, gid_t extra_group)
{
	must(setgroups(1, &extra_group));
	must(setgid(group));
	must(setuid(user));
}

static void expect_ids(uid_t real_user, uid_t effective_user, gid_t real_group, gid_t effective_group)
{
	expect_equal(getuid(), real_user);
	expect_equal(geteuid(), effective_user);
	expect_equal(getgid(), real_group);
	expect_equal(getegid(), effective_group);
}

/* `allowed` is a sum of R_OK, W_OK and X_OK. */
static void expect_rights(const char *path, int allowed)
{
	note("file %s", path);
	expect_equal(open(path, O_RDONLY) < 0 ? errno : 0, allowed & R_OK ? 0 : EACCES);
	expect_equal(open(path, O_WRONLY) < 0 ? errno : 0, allowed & W_OK ? 0 : EACCES);
	for (int wanted = 0; wanted <= (R_OK | W_OK | X_OK); wanted++)
		expect_equal(access(path, wanted) < 0 ? errno : 0, wanted & ~allowed ? EACCES : 0);
}

CASE(chmod, "chmod sets the twelve permission bits and no others")
{
	put_file("f", "");
	must(chown("f", -1, getegid()));
	must(chmod("f", S_IFDIR | 07531));
	expect_equal(status_of("f").st_mode, S_IFREG | 07531);
	expect_error(access("f", 8), EINVAL);
}

CASE(setuid, "root may become anybody, for good, and ids have 32 bits", .needs = ROOT)
{
	enum { LARGE = 65536 };

	in_child() {
		become(LARGE, LARGE);
		expect_ids(LARGE, LARGE, LARGE, LARGE);
		expect_error(setuid(0), EPERM);
	}
	expect_error(setuid(-1), EINVAL);
	expect_error(setgid(-1), EINVAL);
	become(ALICE, STAFF);
	in_child()
		expect_ids(ALICE, ALICE, STAFF, STAFF);
	must(setuid(ALICE));
	must(setgid(STAFF));
	expect_error(setuid(BOB), EPERM);
	expect_error(setgid(GUESTS), EPERM);
	expect_error(setgroups(0, NULL), EPERM);
}

CASE(groups, "getgroups returns what setgroups set, in this process alone", .needs = ROOT)
{
	const gid_t groups[] = { STAFF, GUESTS };
	gid_t found[4];

	must(setgroups(2, groups));
	in_child()
		must(setgroups(0, NULL));
	expect_equal(getgroups(0, NULL), 2);
	expect_equal(getgroups(4, found), 2);
	expect(found[0] == STAFF && found[1] == GUESTS);
	expect_error(getgroups(1, found), EINVAL);
	expect_error(getgroups(-1, found), EINVAL);
	expect_error(setgroups(100000, groups), EINVAL);
}

CASE(classes, "only the first class that fits applies: owner, then group, then others", .needs = ROOT)
{
	make_owned("own", ALICE, STAFF, 0477);
	make_owned("group", BOB, STAFF, 0727);
	make_owned("extra", BOB, GUESTS, 0757);
	make_owned("other", BOB, 0, 0771);
	become_member(ALICE, STAFF, GUESTS);
	expect_rights("own", R_OK);
	expect_rights("group", W_OK);
	expect_rights("extra", R_OK | X_OK);
	expect_rights("other", X_OK);
	expect_error(open("own", O_RDONLY | O_TRUNC), EACCES);
	expect_error(open("group", O_RDWR), EACCES);
	expect_text(file_text("own"), "text");
}

CASE(root, "root may read, write and search anything, but execute only what somebody may", .needs = ROOT)
{
	make_directory("d");
	make_owned("d/f", ALICE, STAFF, 0);
	give("d", ALICE, STAFF, 0);
	expect_rights("d/f", R_OK | W_OK);
	must(chmod("d/f", 0010));
	expect_rights("d/f", R_OK | W_OK | X_OK);
	must(unlink("d/f"));
}

CASE(checked_at_open, "rights are checked at open, and not at all for a file that open creates",
     .needs = ROOT)
{
	int earlier = open_new("roots");

	become(ALICE, STAFF);
	put_text(earlier, "text");
	int fd = must(open("f", O_RDWR | O_CREAT, 0));
	put_text(fd, "text");
	must(ftruncate(fd, 1));
	expect_equal(status_of("f").st_uid, ALICE);
	expect_equal(status_of("f").st_gid, STAFF);
	expect_rights("f", 0);
}

CASE(search, "looking up a name needs search permission; listing needs read permission", .needs = ROOT)
{
	become(ALICE, STAFF);
	make_directory("d");
	put_file("d/f", "text");
	must(chmod("d", 0600));
	expect_equal(count_entries("d"), 1);
	expect_error(open("d/f", O_RDONLY), EACCES);
	expect_error(access("d/missing", F_OK), EACCES);
	expect_error(access("d/..", F_OK), EACCES);
	expect_error(unlink("d/f"), EACCES);
	expect_error(chdir("d"), EACCES);
	must(chmod("d", 0100));
	expect_text(file_text("d/f"), "text");
	expect_error(open("d", O_RDONLY), EACCES);
}

CASE(directory_write, "making or removing a name needs write permission on its directory", .needs = ROOT)
{
	make_owned("roots", 0, 0, 0);
	become(ALICE, STAFF);
	must(unlink("roots"));
	make_directory("d");
	make_directory("d/sub");
	make_directory("e");
	put_file("d/f", "");
	put_file("g", "");
	must(chmod("d", 0555));
	expect_error(open("d/new", O_RDWR | O_CREAT, 0644), EACCES);
	expect_error(mkdir("d/new", 0755), EACCES);
	expect_error(mknod("d/new", S_IFIFO | 0644, 0), EACCES);
	expect_error(link("g", "d/new"), EACCES);
	expect_error(rename("g", "d/new"), EACCES);
	expect_error(rename("d/f", "new"), EACCES);
	expect_error(unlink("d/f"), EACCES);
	expect_error(rmdir("d/sub"), EACCES);
	expect_error(mkdir("d/sub", 0755), EEXIST);
	expect_error(unlink("d/missing"), ENOENT);
	must(open("d/f", O_RDWR | O_CREAT, 0644));
	expect_error(rename("d", "e/d"), EACCES); /* its .. would have to change */
	must(rename("d", "renamed"));
}

CASE(sticky, "in a sticky directory, only a file's owner or the directory's may remove it", .needs = ROOT)
{
	make_directory("d");
	make_directory("d/sub");
	make_owned("d/roots", 0, 0, 0666);
	give("d", BOB, STAFF, 01777);
	in_child() {
		become(ALICE, STAFF);
		put_file("d/own", "");
		expect_error(unlink("d/roots"), EPERM);
		expect_error(rmdir("d/sub"), EPERM);
		expect_error(rename("d/roots", "d/new"), EPERM);
		expect_error(rename("d/own", "d/roots"), EPERM);
		must(rename("d/own", "d/new"));
		must(unlink("d/new"));
	}
	become(BOB, STAFF);
	must(unlink("d/roots"));
}

CASE(hard_links, "a stranger may link only a plain file that they could open to read and write",
     .needs = ROOT)
{
	const mode_t refused[] = { 0600, 0604, 0602, 04666, 02676 };

	if (!on_metrix && strcmp(file_text("/proc/sys/fs/protected_hardlinks"), "1\n") != 0)
		return;
	must(chmod(".", 0777));
	for (int i = 0; i < COUNT(refused); i++)
		make_owned(numbered("refused", i), BOB, GUESTS, refused[i]);
	make_owned("shared", BOB, STAFF, 0660);
	make_owned("own", ALICE, GUESTS, 0);
	must(mknod("fifo", S_IFIFO, 0));
	must(chmod("fifo", 0666));
	must(link("refused0", "by_root"));
	become(ALICE, STAFF);
	for (int i = 0; i < COUNT(refused); i++)
		expect_error(link(numbered("refused", i), "new"), EPERM);
	expect_error(link("fifo", "new"), EPERM);
	expect_error(link("refused0", "own"), EEXIST);
	must(link("shared", "new"));
	must(link("own", "newer"));
}

CASE(ownership, "only root gives a file away; its owner may set the mode, and a group of her own",
     .needs = ROOT)
{
	make_owned("own", ALICE, STAFF, 0644);
	make_owned("bobs", BOB, STAFF, 0666);
	become_member(ALICE, STAFF, GUESTS);
	expect_error(chmod("bobs", 0777), EPERM);
	expect_error(chown("bobs", ALICE, -1), EPERM);
	expect_error(chown("bobs", -1, GUESTS), EPERM);
	expect_error(chown("own", BOB, -1), EPERM);
	expect_error(chown("own", -1, 0), EPERM);
	must(chown("own", ALICE, -1));
	expect_equal(status_of("own").st_gid, STAFF);
	must(lchown("own", -1, GUESTS));
	expect_equal(status_of("own").st_uid, ALICE);
	expect_equal(status_of("own").st_gid, GUESTS);
}

CASE(times, "a writer may set a file's times to the present; only its owner to anything else", .needs = ROOT)
{
	const struct timespec times[2] = { { .tv_sec = 1 }, { .tv_sec = 1 } };

	make_owned("own", ALICE, STAFF, 0);
	make_owned("writable", BOB, STAFF, 0666);
	make_owned("readable", BOB, STAFF, 0644);
	become(ALICE, STAFF);
	must(utimensat(AT_FDCWD, "own", times, 0));
	must(utimensat(AT_FDCWD, "writable", NULL, 0));
	expect_error(utimensat(AT_FDCWD, "writable", times, 0), EPERM);
	expect_error(utimensat(AT_FDCWD, "readable", NULL, 0), EACCES);
}

CASE(group_directory, "a set-group-id directory passes on its group, and its bit to directories",
     .needs = ROOT)
{
	make_directory("d");
	give("d", 0, GUESTS, 02777);
	become(ALICE, STAFF);
	put_file("d/f", "");
	make_directory("d/sub");
	expect_equal(status_of("d/f").st_gid, GUESTS);
	expect_equal(status_of("d/sub").st_gid, GUESTS);
	expect_equal(permissions_of("d/sub"), 02755);
	must(open("d/program", O_RDWR | O_CREAT, 02755));
	expect_equal(permissions_of("d/program"), 0755);
}

CASE(set_id_cleared, "set-id bits do not survive a new owner, or a change by an ordinary user", .needs = ROOT)
{
	make_owned("given", ALICE, STAFF, 06755);
	make_owned("written", BOB, STAFF, 06777);
	make_owned("truncated", BOB, STAFF, 06777);
	make_owned("emptied", BOB, STAFF, 06777);
	make_owned("foreign_group", ALICE, GUESTS, 0755);
	must(chown("given", BOB, -1));
	expect_equal(permissions_of("given"), 0755);
	put_text(must(open("written", O_WRONLY)), "by root");
	expect_equal(permissions_of("written"), 06777);

	become(ALICE, STAFF);
	put_text(must(open("written", O_WRONLY)), "x");
	expect_equal(permissions_of("written"), 0777);
	must(ftruncate(must(open("truncated", O_WRONLY)), 1));
	expect_equal(permissions_of("truncated"), 0777);
	must(open("emptied", O_WRONLY | O_TRUNC));
	expect_equal(permissions_of("emptied"), 0777);
	must(chmod("foreign_group", 02755));
	expect_equal(permissions_of("foreign_group"), 0755);
}

ROLE(alice_as_bob)
{
	expect_ids(ALICE, BOB, STAFF, GUESTS);
	must(open("bobs", O_RDONLY));
	expect_error(access("bobs", R_OK), EACCES); /* access asks about the real user */
	must(setuid(ALICE));
	must(setgid(STAFF));
	expect_ids(ALICE, ALICE, STAFF, STAFF);
	expect_error(open("bobs", O_RDONLY), EACCES);
	must(setuid(BOB));
	must(setgid(GUESTS));
	expect_ids(ALICE, BOB, STAFF, GUESTS);
	return 0;
}

ROLE(plain_alice)
{
	expect_ids(ALICE, ALICE, STAFF, STAFF);
	expect_error(setuid(BOB), EPERM);
	return 0;
}

CASE(set_id_exec, "a set-id program runs with its file's ids, and may drop and regain them", .needs = ROOT)
{
	make_owned("bobs", BOB, 0, 0600);
	make_owned_program("program", BOB, GUESTS, 06711);
	become(ALICE, STAFF);
	in_child()
		must(exec_role("./program", "alice_as_bob"));
}

CASE(set_id_ignored, "set-id bits count neither on a script nor in an exec that fails", .needs = ROOT)
{
	make_owned_program("program", BOB, GUESTS, 0755);
	put_file("script", "#!./program --role=plain_alice\n");
	give("script", BOB, GUESTS, 06755);
	make_owned("broken", BOB, GUESTS, 06755);
	make_owned("private", BOB, GUESTS, 06744);
	become(ALICE, STAFF);
	expect_error(exec_role("./broken", ""), ENOEXEC);
	expect_error(exec_role("./private", ""), EACCES);
	in_child()
		must(exec_role("./script", ""));
}

CASE(kill, "a user may signal only her own processes, apart from SIGCONT within the session", .needs = ROOT)
{
	pid_t roots = start_idler();

	in_child() {
		become(ALICE, STAFF);
		expect_error(kill(roots, 0), EPERM);
		expect_error(kill(roots, SIGKILL), EPERM);
		must(kill(roots, SIGCONT));
		end_child(start_idler());
	}
	end_child(roots);
}

CASE(privileged_calls, "only root may mount, set the date, make a device or turn a knob",
     .needs = METRIX | ROOT)
{
	const struct timespec date = { .tv_sec = time(NULL) };

	become(ALICE, STAFF);
	expect_error(syscall(SYS_mount, "/dev/null", ".", "ufs", 0, NULL), EPERM);
	expect_error(syscall(SYS_umount2, ".", 0), EPERM);
	expect_error(syscall(SYS_reboot, 0, 0, 0, 0), EPERM);
	expect_error(clock_settime(CLOCK_REALTIME, &date), EPERM);
	expect_error(mknod("null", S_IFCHR | 0666, 1 << 8 | 3), EPERM);
	expect_error(open("/dev/hda", O_RDONLY), EACCES);
	int knobs = open("/dev/kstat", O_WRONLY);
	expect(knobs < 0 || write(knobs, "memory.drop_caches=1", 20) < 0);
	expect(errno == EACCES || errno == EPERM);
}
