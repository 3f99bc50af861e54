/* A second disk: mounting and unmounting it, and filling it up. None of this runs on a Linux host. */
#include <sys/mount.h>
#include <sys/statfs.h>

#include "support/harness.h"

#define ON_DISK(name) MOUNT_POINT "/" name

static char block[32 * KB];

static struct statfs volume(void)
{
	struct statfs status;

	must(statfs(MOUNT_POINT, &status));
	return status;
}

static void mount_fresh_disk(const char *options)
{
	format_disk();
	must(mount(test_disk(), MOUNT_POINT, "ufs", 0, options));
}

/* Writes until there is no more room. Returns the number of bytes that were accepted. */
static int fill(int fd, int piece)
{
	int total = 0, size;

	memset(block, 'f', sizeof block);
	while ((size = write(fd, block, piece)) > 0)
		total += size;
	expect_error(size, ENOSPC);
	return total;
}

CASE(crossing, "paths cross a mount point in both directions; links and renames do not", .needs = DISK | ROOT)
{
	mount_fresh_disk(NULL);
	put_file("outside", "outside");
	put_file(ON_DISK("inside"), "inside");
	expect(status_of(MOUNT_POINT).st_dev != status_of(".").st_dev);
	expect_text(file_text(ON_DISK("../outside")), "outside");
	expect_error(link("outside", ON_DISK("new")), EXDEV);
	expect_error(rename(ON_DISK("inside"), "new"), EXDEV);
	expect_error(rmdir(MOUNT_POINT), EBUSY);
	expect_error(rename(MOUNT_POINT, "new"), EBUSY);
	make_directory("empty");
	expect_error(rename("empty", MOUNT_POINT), EBUSY);
	make_directory(ON_DISK("d"));
	in_child() {
		must(chdir(ON_DISK("d")));
		expect_text(strstr(working_directory(), "/case/"), "/case/" ON_DISK("d"));
	}
	unmount_and_check();
	expect(!exists(ON_DISK("inside")));
	mount_disk();
	expect_text(file_text(ON_DISK("inside")), "inside");
}

CASE(mount_errors, "mount says what is wrong with its device, directory or type", .needs = DISK | ROOT)
{
	format_disk();
	put_file("f", "");
	make_directory("second");
	expect_error(mount("f", MOUNT_POINT, "ufs", 0, NULL), ENOTBLK);
	expect_error(mount("/dev/null", MOUNT_POINT, "ufs", 0, NULL), ENOTBLK);
	expect_error(mount(test_disk(), "f", "ufs", 0, NULL), ENOTDIR);
	expect_error(mount(test_disk(), MOUNT_POINT, "unknown", 0, NULL), ENODEV);
	expect_error(mount(test_disk(), MOUNT_POINT, "ufs", 0, "unknown"), EINVAL);
	expect_error(remount_disk(0), EINVAL);
	expect_error(umount(MOUNT_POINT), EINVAL);
	mount_disk();
	expect_error(mount(test_disk(), "second", "ufs", 0, NULL), EBUSY);
	must(umount(MOUNT_POINT));

	int disk = must(open(test_disk(), O_WRONLY));
	expect_equal(write(disk, block, sizeof block), sizeof block);
	close(disk);
	expect_error(mount(test_disk(), MOUNT_POINT, "ufs", 0, NULL), EINVAL);
}

ROLE(idle)
{
	post((struct pipe){ 3, 4 });
	idle();
}

CASE(busy, "an open file, a working directory or a running program keeps a volume mounted",
     .needs = DISK | ROOT)
{
	struct pipe started = make_pipe();

	mount_fresh_disk(NULL);
	int fd = open_new(ON_DISK("f"));
	must(unlink(ON_DISK("f")));
	expect_error(umount(MOUNT_POINT), EBUSY);
	put_text(fd, "still works");
	close(fd);

	spawn(resident) {
		must(chdir(MOUNT_POINT));
		post(started);
		idle();
	}
	await(started);
	expect_error(umount(MOUNT_POINT), EBUSY);
	end_child(resident);

	copy_program(ON_DISK("program"), 0755);
	spawn(program)
		must(exec_role(ON_DISK("program"), "idle"));
	await(started);
	expect_error(umount(MOUNT_POINT), EBUSY);
	end_child(program);
	unmount_and_check();
}

CASE(read_only, "a read-only volume refuses every change, and is not written to", .needs = DISK | ROOT)
{
	mount_fresh_disk(NULL);
	make_directory(ON_DISK("d"));
	int fd = open_new(ON_DISK("f"));
	put_text(fd, "text");
	expect_error(remount_disk(MS_RDONLY), EBUSY);
	close(fd);
	must(remount_disk(MS_RDONLY));
	sync();
	long long writes = gauge("disk.writes");
	expect_error(open(ON_DISK("f"), O_WRONLY), EROFS);
	expect_error(open(ON_DISK("f"), O_RDONLY | O_TRUNC), EROFS);
	expect_error(open(ON_DISK("new"), O_RDONLY | O_CREAT, 0644), EROFS);
	expect_error(access(ON_DISK("f"), W_OK), EROFS);
	expect_error(mkdir(ON_DISK("new"), 0755), EROFS);
	expect_error(mknod(ON_DISK("new"), S_IFIFO | 0644, 0), EROFS);
	expect_error(link(ON_DISK("f"), ON_DISK("new")), EROFS);
	expect_error(rename(ON_DISK("f"), ON_DISK("new")), EROFS);
	expect_error(unlink(ON_DISK("f")), EROFS);
	expect_error(rmdir(ON_DISK("d")), EROFS);
	expect_error(chmod(ON_DISK("f"), 0600), EROFS);
	expect_error(chown(ON_DISK("f"), ALICE, STAFF), EROFS);
	expect_error(utimensat(AT_FDCWD, ON_DISK("f"), NULL, 0), EROFS);
	expect_text(file_text(ON_DISK("f")), "text");
	expect_equal(gauge("disk.writes"), writes);
	must(remount_disk(0));
	must(unlink(ON_DISK("f")));
	unmount_and_check();
}

CASE(durable, "fsync and sync each put data on the disk before they return", .needs = DISK | ROOT)
{
	mount_fresh_disk("async");
	int fd = open_new(ON_DISK("f"));
	for (int i = 0; i < 2; i++) {
		sync();
		long long before = gauge("disk.sectors_written");
		expect_equal(write(fd, block, sizeof block), sizeof block);
		must(i ? fsync(fd) : syscall(SYS_sync));
		expect(gauge("disk.sectors_written") - before >= COUNT(block) / 512);
	}
}

CASE(full_disk, "a full disk is ENOSPC, keeps what it accepted, and gives all its space back",
     .needs = DISK | ROOT)
{
	mount_fresh_disk(NULL);
	struct statfs empty = volume();
	int small = open_new(ON_DISK("small")), sparse = open_new(ON_DISK("sparse")),
	    large = open_new(ON_DISK("large"));
	int size = fill(large, sizeof block);

	fill(small, 500);
	for (int i = 0; mkdir(numbered(ON_DISK("d"), i), 0755) == 0; i++)
		continue;
	expect_equal(errno, ENOSPC);
	must(lseek(sparse, 5 * GB, SEEK_SET));
	expect_error(write(sparse, "x", 1), ENOSPC);
	expect_equal(status_of_fd(sparse).st_size, 0);
	expect_between(size, empty.f_bfree * empty.f_frsize * 9 / 10, empty.f_bfree * empty.f_frsize);
	expect_equal(status_of_fd(large).st_size, size);

	set_knob("memory.drop_caches", 1);
	must(lseek(large, -KB, SEEK_END));
	expect_equal(read(large, memset(block, 0, KB), sizeof block), KB);
	expect_filled(block, KB, 'f');
	must(unlink(ON_DISK("large")));
	expect_error(write(sparse, "x", 1), ENOSPC); /* the file is still open */
	close(large);
	put_text(sparse, "room again");

	close(small);
	close(sparse);
	must(unlink(ON_DISK("small")));
	must(unlink(ON_DISK("sparse")));
	for (int i = 0; rmdir(numbered(ON_DISK("d"), i)) == 0; i++)
		continue;
	expect_equal(volume().f_bfree, empty.f_bfree);
	expect_equal(volume().f_ffree, empty.f_ffree);
	unmount_and_check();
}

CASE(reserve, "the last of the space is kept for root", .needs = DISK | ROOT)
{
	mount_fresh_disk("async");
	int fd = open_new(ON_DISK("f"));
	expect(volume().f_bavail < volume().f_bfree);
	in_child() {
		become(ALICE, STAFF);
		fill(fd, sizeof block);
	}
	expect(fill(fd, sizeof block) > 0);
}

CASE(no_inodes, "running out of inodes is ENOSPC, and they all come back", .needs = DISK | ROOT)
{
	int count = 0;

	mount_fresh_disk("async");
	int available = volume().f_ffree;
	while (mknod(numbered(ON_DISK(""), count), S_IFREG | 0644, 0) == 0)
		count++;
	expect_equal(errno, ENOSPC);
	expect_equal(count, available);
	expect_error(mkdir(ON_DISK("new"), 0755), ENOSPC);
	expect_error(open(ON_DISK("new"), O_RDWR | O_CREAT, 0644), ENOSPC);
	must(link(ON_DISK("0"), ON_DISK("link")));
	must(unlink(ON_DISK("link")));
	for (int i = 0; i < count; i++)
		must(unlink(numbered(ON_DISK(""), i)));
	expect_equal(volume().f_ffree, available);
	unmount_and_check();
}
