/*
 * Copying one file's bytes without putting the target at risk. There are three ways:
 *
 *   A new target is created, and removed again if the copy fails.
 *   An old target is replaced by rename() with a finished copy that has its owner and mode.
 *   Where that would show (the target has other names, or is not ours) it is overwritten in place, but the
 *   part that makes it longer is written first, so that a full disk is met before any old byte is gone.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/input.h>
#include <util/path.h>
#include <util/status.h>

#define TO_THE_END LLONG_MAX
#define HOLE_SIZE 4096

struct transfer {
	const char *source, *target;
	const struct stat *status; /* of the source */
	int in, out;
	off_t copied;
};

static char buffer[CHUNK_SIZE];

static bool write_with_holes(int fd, const char *bytes, size_t length)
{
	static char zeros[HOLE_SIZE];

	for (size_t piece; length > 0; bytes += piece, length -= piece) {
		piece = length < HOLE_SIZE ? length : HOLE_SIZE;
		bool hole = memcmp(bytes, zeros, piece) == 0;
		if (hole ? lseek(fd, piece, SEEK_CUR) < 0 : !write_fully(fd, bytes, piece))
			return false;
	}
	return true;
}

static bool pump(struct transfer *transfer, off_t limit, bool holes)
{
	while (limit > 0) {
		ssize_t got = read(transfer->in, buffer, limit < CHUNK_SIZE ? limit : CHUNK_SIZE);
		if (got <= 0)
			return got == 0 || report("%s", transfer->source);
		if (!(holes ? write_with_holes(transfer->out, buffer, got)
		            : write_fully(transfer->out, buffer, got)))
			return report("%s", transfer->target);
		transfer->copied += got;
		limit -= got;
	}
	return true;
}

static bool set_length(const struct transfer *transfer, off_t length)
{
	return ftruncate(transfer->out, length) == 0 || report("%s", transfer->target);
}

static bool close_target(const struct transfer *transfer)
{
	return close(transfer->out) == 0 || report("%s", transfer->target);
}

/* Fills the file just created at `path`, or removes it. */
static bool fill_new(struct transfer *transfer, const char *path)
{
	bool holes = (off_t)transfer->status->st_blocks * STAT_BLOCK_SIZE < transfer->status->st_size;
	bool done = pump(transfer, TO_THE_END, holes) && (!holes || set_length(transfer, transfer->copied));

	done &= close_target(transfer);
	if (!done)
		unlink(path);
	return done;
}

/* Returns the name of a new file beside the target, open as transfer->out, or NULL. */
static char *create_stand_in(struct transfer *transfer, mode_t mode, const struct stat *owner)
{
	char *path = path_beside(transfer->target);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, owner ? S_IRUSR | S_IWUSR : mode);

	if (fd >= 0 &&
	    (!owner || (chown(path, owner->st_uid, owner->st_gid) == 0 && chmod(path, mode) == 0))) {
		transfer->out = fd;
		return path;
	}
	if (fd >= 0) {
		close(fd);
		unlink(path);
	}
	free(path);
	return NULL;
}

static bool replace_with(struct transfer *transfer, char *stand_in)
{
	bool done = fill_new(transfer, stand_in);

	if (done && rename(stand_in, transfer->target) < 0) {
		done = report("%s", transfer->target);
		unlink(stand_in);
	}
	free(stand_in);
	return done;
}

static bool seek_both(const struct transfer *transfer, off_t offset)
{
	return (lseek(transfer->in, offset, SEEK_SET) >= 0 || report("%s", transfer->source)) &&
	       (lseek(transfer->out, offset, SEEK_SET) >= 0 || report("%s", transfer->target));
}

static bool overwrite(struct transfer *transfer, const struct stat *old)
{
	if (!S_ISREG(old->st_mode))
		return pump(transfer, TO_THE_END, false);
	if (transfer->status->st_size <= old->st_size)
		return pump(transfer, TO_THE_END, false) && set_length(transfer, transfer->copied);
	if (!seek_both(transfer, old->st_size) || !pump(transfer, TO_THE_END, false)) {
		set_length(transfer, old->st_size);
		return false;
	}
	return seek_both(transfer, 0) && pump(transfer, old->st_size, false) &&
	       set_length(transfer, transfer->copied);
}

static bool copy_over(struct transfer *transfer, mode_t mode, bool force)
{
	struct stat old;
	char *stand_in;
	int fd = open(transfer->target, O_WRONLY);

	if (fd < 0 && errno == ENOENT)
		return complain("%s: will not write through a link that leads nowhere", transfer->target);
	if (fd < 0) {
		stand_in = force ? create_stand_in(transfer, mode, NULL) : NULL;
		return stand_in ? replace_with(transfer, stand_in) : report("%s", transfer->target);
	}
	bool replaceable = lstat(transfer->target, &old) == 0 && S_ISREG(old.st_mode) && old.st_nlink == 1 &&
	                   old.st_size > 0;
	if (replaceable && (stand_in = create_stand_in(transfer, old.st_mode & PERMISSION_BITS, &old))) {
		close(fd);
		return replace_with(transfer, stand_in);
	}
	transfer->out = fd;
	bool done = fstat(fd, &old) == 0 ? overwrite(transfer, &old) : report("%s", transfer->target);
	return close_target(transfer) && done;
}

bool copy_open_file(int fd, const char *source, const char *target, mode_t mode, bool force)
{
	struct stat status;
	struct transfer transfer = { .source = source, .target = target, .status = &status, .in = fd };

	if (fstat(fd, &status) < 0)
		return report("%s", source);
	transfer.out = open(target, O_WRONLY | O_CREAT | O_EXCL, mode);
	if (transfer.out >= 0)
		return fill_new(&transfer, target);
	return errno == EEXIST ? copy_over(&transfer, mode, force) : report("%s", target);
}

bool copy_contents(const char *source, const char *target, mode_t mode, bool force)
{
	int fd = open(source, O_RDONLY);

	if (fd < 0)
		return report("%s", source);
	bool done = copy_open_file(fd, source, target, mode, force);
	close(fd);
	return done;
}
