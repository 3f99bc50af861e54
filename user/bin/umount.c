/* umount: detaches volumes, named by their directory or their device, and leaves them clean. */
#include <errno.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>
#include <util/command.h>
#include <util/mounts.h>

const char usage_text[] = "umount DIRECTORY|DEVICE...";

static void detach(const char *path)
{
	const struct mntent *entry = find_mount(path);

	/* umount() reports no failed write. The volume is detached all the same, so that fsck can have it. */
	if (entry)
		sync_volume(entry->mnt_dir);
	if (umount(entry ? entry->mnt_dir : path) == 0)
		return;
	if (errno == EPERM)
		complain("only root may unmount");
	else if (entry && strcmp(entry->mnt_dir, "/") == 0)
		complain("the root volume cannot be unmounted; `mount -o remount,ro /` leaves it clean");
	else if (errno == EINVAL)
		complain("%s is not mounted", path);
	else if (errno == EBUSY)
		complain("%s is busy: a process has a file open or its working directory there", path);
	else
		report("%s", path);
}

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	if (optind == argc)
		usage_error();
	for (; optind < argc; optind++)
		detach(argv[optind]);
	return finish();
}
