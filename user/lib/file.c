/* Calls on files whose POSIX form differs from the kernel's. */
#include "user/lib/internal.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Our off_t always has 64 bits. Unless it is told so, Linux stops a 32-bit program's files at 2 GB. */
int open(const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	return __sys_open(path, flags | O_LARGEFILE, mode);
}

int creat(const char *path, mode_t mode)
{
	return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

int mkfifo(const char *path, mode_t mode)
{
	return mknod(path, S_IFIFO | (mode & ALLPERMS), 0);
}

off_t lseek(int fd, off_t offset, int whence)
{
	off_t result;

	return __sys__llseek(fd, offset >> 32, offset, &result, whence) < 0 ? -1 : result;
}

/* Moves to `offset`, and returns where the file was. So pread and pwrite are not atomic. */
static off_t visit(int fd, off_t offset)
{
	off_t before = lseek(fd, 0, SEEK_CUR);

	return before < 0 || lseek(fd, offset, SEEK_SET) < 0 ? -1 : before;
}

ssize_t pread(int fd, void *buffer, size_t count, off_t offset)
{
	off_t before = visit(fd, offset);

	if (before < 0)
		return -1;

	ssize_t result = read(fd, buffer, count);

	lseek(fd, before, SEEK_SET);
	return result;
}

ssize_t pwrite(int fd, const void *buffer, size_t count, off_t offset)
{
	off_t before = visit(fd, offset);

	if (before < 0)
		return -1;

	ssize_t result = write(fd, buffer, count);

	lseek(fd, before, SEEK_SET);
	return result;
}

int truncate(const char *path, off_t size)
{
	int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return -1;

	int result = ftruncate(fd, size);

	close(fd);
	return result;
}

int fdatasync(int fd)
{
	return fsync(fd);
}

static struct timespec to_timespec(struct statx_timestamp stamp)
{
	return (struct timespec){ .tv_sec = stamp.tv_sec, .tv_nsec = stamp.tv_nsec };
}

/* statx is the only call of the family whose times outlast 2038. */
int fstatat(int directory, const char *path, struct stat *status, int flags)
{
	struct statx found;

	if (statx(directory, path, flags, STATX_BASIC_STATS, &found) < 0)
		return -1;
	*status = (struct stat){
		.st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
		.st_ino = found.stx_ino,
		.st_mode = found.stx_mode,
		.st_nlink = found.stx_nlink,
		.st_uid = found.stx_uid,
		.st_gid = found.stx_gid,
		.st_rdev = makedev(found.stx_rdev_major, found.stx_rdev_minor),
		.st_size = found.stx_size,
		.st_blksize = found.stx_blksize,
		.st_blocks = found.stx_blocks,
		.st_atim = to_timespec(found.stx_atime),
		.st_mtim = to_timespec(found.stx_mtime),
		.st_ctim = to_timespec(found.stx_ctime),
	};
	return 0;
}

int stat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat(int fd, struct stat *status)
{
	return fd < 0 ? __fail(EBADF) : fstatat(fd, "", status, AT_EMPTY_PATH);
}

int futimens(int fd, const struct timespec times[2])
{
	return fd < 0 ? __fail(EBADF) : utimensat(fd, NULL, times, 0);
}

int statfs(const char *path, struct statfs *status)
{
	return __sys_statfs64(path, sizeof(*status), status);
}

int umount(const char *target)
{
	return umount2(target, 0);
}

char *getcwd(char *buffer, size_t size)
{
	char path[PATH_MAX];

	if (!buffer)
		return __sys_getcwd(path, sizeof(path)) < 0 ? NULL : strdup(path);
	if (size == 0) {
		errno = EINVAL;
		return NULL;
	}
	return __sys_getcwd(buffer, size) < 0 ? NULL : buffer;
}
