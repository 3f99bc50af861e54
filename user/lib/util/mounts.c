/* Volumes are recognised by device and inode numbers, since a path can be spelled in many ways. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/command.h>
#include <util/mounts.h>

FILE *open_mounts(void)
{
	FILE *table = setmntent(_PATH_MOUNTED, "r");

	if (!table)
		err(1, _PATH_MOUNTED);
	return table;
}

static bool matches(const struct mntent *entry, const struct stat *wanted, bool anywhere_inside)
{
	struct stat found;

	if (S_ISBLK(wanted->st_mode))
		return stat(entry->mnt_fsname, &found) == 0 && found.st_rdev == wanted->st_rdev;
	return stat(entry->mnt_dir, &found) == 0 && found.st_dev == wanted->st_dev &&
	       (anywhere_inside || found.st_ino == wanted->st_ino);
}

static struct mntent *search(const char *path, bool anywhere_inside)
{
	struct mntent *entry;
	struct stat wanted;

	if (stat(path, &wanted) < 0)
		return NULL;

	FILE *table = open_mounts();

	while ((entry = getmntent(table)) && !matches(entry, &wanted, anywhere_inside))
		continue;
	endmntent(table);
	return entry;
}

struct mntent *find_mount(const char *path)
{
	return search(path, false);
}

struct mntent *find_mount_holding(const char *path)
{
	return search(path, true);
}

bool sync_volume(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY);

	/* A volume that the caller cannot open is not one whose files are theirs. */
	if (fd < 0)
		return errno == EACCES || errno == ENOENT || report("%s", directory);

	bool written = syncfs(fd) == 0 ||
	               report("%s: a write failed, so recent changes there may be lost", directory);

	close(fd);
	return written;
}
