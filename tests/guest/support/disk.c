/* The disk that $TEST_DISK names. Only cases that need DISK come here, so never on a Linux host. */
#include <sys/mount.h>

#include "harness.h"

const char *test_disk(void)
{
	expect(on_metrix);
	return getenv("TEST_DISK");
}

void format_disk(void)
{
	expect_equal(run_program((const char *[]){ "/bin/newfs", "-y", test_disk(), NULL }), 0);
	if (!exists(MOUNT_POINT))
		make_directory(MOUNT_POINT);
}

void mount_disk(void)
{
	must(mount(test_disk(), MOUNT_POINT, "ufs", 0, NULL));
}

int remount_disk(unsigned long flags)
{
	return mount(test_disk(), MOUNT_POINT, "ufs", MS_REMOUNT | flags, NULL);
}

void unmount_and_check(void)
{
	must(umount(MOUNT_POINT));
	expect_equal(run_program((const char *[]){ "/bin/fsck", "-n", test_disk(), NULL }), 0);
}
