/*
 * Copying one file's bytes without putting the target at risk. A new target is created, and removed again if
 * the copy fails. An old one is written in place, so that its other names and whoever has it open see the
 * new contents. That takes two phases, with signals held:
 *
 *   Prepare   Do all that is likely to fail, without changing an old byte: write the part that lies beyond
 *             the old end, read the rest of the source, and give blocks to the holes that will need them.
 *             After a failure or a signal, cutting the file to its old length undoes it.
 *   Commit    Write over the old bytes. This needs no new space, and goes on to the end despite any signal.
 *
 * A source that cannot be read twice, such as a pipe, is first saved in a temporary file.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/input.h>
#include <util/path.h>
#include <util/scratch.h>
#include <util/signals.h>
#include <util/status.h>

#define TO_THE_END LLONG_MAX
#define HOLE_SIZE 4096
#define SPARE_SPACE (256 * 1024) /* for partial and indirect blocks */

struct transfer {
	const char *source;
	struct place target;
	struct stat status; /* of the source */
	int in, out;
	int old;       /* the target, open for reading if we must look for its holes; or -1 */
	bool is_final; /* the commit has begun */
	off_t needed;  /* bytes that will go where the target may have holes */
};

/* What to do with some bytes of the source, which belong at `offset`. On failure errno says why. */
typedef bool action(struct transfer *transfer, const char *bytes, size_t length, off_t offset);

static char buffer[CHUNK_SIZE], zeros[HOLE_SIZE];

off_t free_space(const char *path)
{
	struct statfs volume;

	if (statfs(path, &volume) < 0)
		return 0;
	return (geteuid() == 0 ? volume.f_bfree : volume.f_bavail) * volume.f_frsize;
}

static bool has_room(const struct transfer *transfer, off_t bytes)
{
	return free_space(transfer->target.name) >= 2 * bytes + SPARE_SPACE;
}

/* At least this much of a file is holes. It may be more, since st_blocks counts indirect blocks too. */
static off_t hole_bytes(const struct stat *status)
{
	return MAX(status->st_size - (off_t)status->st_blocks * STAT_BLOCK_SIZE, 0);
}

static bool is_zero(const char *bytes, size_t length)
{
	return memcmp(bytes, zeros, length) == 0;
}

/* Nothing tells a hole from a block of zeros, so we take both for holes. */
static bool target_has_hole(const struct transfer *transfer, size_t length, off_t offset)
{
	static char piece[HOLE_SIZE];

	return pread(transfer->old, piece, length, offset) == (ssize_t)length && is_zero(piece, length);
}

static bool write_next(struct transfer *transfer, const char *bytes, size_t length, off_t offset)
{
	(void)offset;
	return write_fully(transfer->out, bytes, length);
}

static bool write_at(struct transfer *transfer, const char *bytes, size_t length, off_t offset)
{
	return lseek(transfer->out, offset, SEEK_SET) >= 0 && write_fully(transfer->out, bytes, length);
}

static bool write_unless_zero(struct transfer *transfer, const char *bytes, size_t length, off_t offset)
{
	return is_zero(bytes, length) || write_at(transfer, bytes, length, offset);
}

static bool count_hole(struct transfer *transfer, const char *bytes, size_t length, off_t offset)
{
	if (transfer->old >= 0 && !is_zero(bytes, length) && target_has_hole(transfer, length, offset))
		transfer->needed += length;
	return true;
}

static bool fill_hole(struct transfer *transfer, const char *bytes, size_t length, off_t offset)
{
	return is_zero(bytes, length) || !target_has_hole(transfer, length, offset) ||
	       write_at(transfer, zeros, length, offset);
}

static bool write_unless_hole(struct transfer *transfer, const char *bytes, size_t length, off_t offset)
{
	return (is_zero(bytes, length) && target_has_hole(transfer, length, offset)) ||
	       write_at(transfer, bytes, length, offset);
}

/*
 * Reads the source, which stands at `offset`, as far as `end`, and hands it to `act`. Returns the offset at
 * which it stopped, or -1.
 */
static off_t pump(struct transfer *transfer, off_t offset, off_t end, action *act)
{
	bool may_block = !S_ISREG(transfer->status.st_mode);

	while (offset < end) {
		if (may_block ? !await_input(transfer->in, FOR_EVER)
		              : !transfer->is_final && signal_is_waiting())
			return -1;
		ssize_t got = read(transfer->in, buffer, MIN(end - offset, CHUNK_SIZE));
		if (got <= 0)
			return got == 0 || report("%s", transfer->source) ? offset : -1;
		for (ssize_t done = 0, piece; done < got; done += piece, offset += piece) {
			piece = act == write_next ? got : MIN(got - done, HOLE_SIZE - offset % HOLE_SIZE);
			if (!act(transfer, buffer + done, piece, offset)) {
				report("%s", transfer->target.path);
				return -1;
			}
		}
	}
	return offset;
}

static bool set_length(const struct transfer *transfer, off_t length)
{
	return ftruncate(transfer->out, length) == 0 || report("%s", transfer->target.path);
}

static bool seek_both(const struct transfer *transfer, off_t offset)
{
	return (lseek(transfer->in, offset, SEEK_SET) >= 0 || report("%s", transfer->source)) &&
	       (lseek(transfer->out, offset, SEEK_SET) >= 0 || report("%s", transfer->target.path));
}

/* Adds the rest of the source to the target, which is `length` long. Holes stay holes. */
static bool append(struct transfer *transfer, off_t length)
{
	bool holes = hole_bytes(&transfer->status) > 0;

	length = pump(transfer, length, TO_THE_END, holes ? write_unless_zero : write_next);
	return length >= 0 && (!holes || set_length(transfer, length));
}

static bool close_target(const struct transfer *transfer)
{
	return close(transfer->out) == 0 || report("%s", transfer->target.path);
}

/* One pass over the first `length` bytes of both files. */
static bool go_over(struct transfer *transfer, off_t length, action *act)
{
	off_t reached = seek_both(transfer, 0) ? pump(transfer, 0, length, act) : -1;

	return reached == length ||
	       (reached >= 0 && complain("%s: shrank during the copy", transfer->source));
}

static bool prepare(struct transfer *transfer, const struct stat *old, off_t shared)
{
	if (transfer->status.st_size > old->st_size &&
	    (!seek_both(transfer, old->st_size) || !append(transfer, old->st_size)))
		return false;
	if (hole_bytes(old) > 0 || !has_room(transfer, shared)) {
		transfer->old = open(transfer->target.name, O_RDONLY);
		transfer->needed = transfer->old < 0 ? shared : 0;
	}
	if (!go_over(transfer, shared, count_hole))
		return false;
	/* A hole that has been filled cannot be made again, so do not begin what cannot be finished. */
	if (transfer->needed > 0 &&
	    MIN(transfer->needed, hole_bytes(old)) > free_space(transfer->target.name))
		return complain("%s: %s", transfer->target.path, strerror(ENOSPC));
	return transfer->needed == 0 || go_over(transfer, shared, fill_hole);
}

static bool commit(struct transfer *transfer, const struct stat *old, off_t shared)
{
	const struct stat *new = &transfer->status;

	transfer->is_final = true;
	/* The only way to make holes where the target has data is to begin again from nothing. */
	if (hole_bytes(new) > 0 && has_room(transfer, new->st_size - hole_bytes(new)))
		return set_length(transfer, 0) && seek_both(transfer, 0) && append(transfer, 0);
	return go_over(transfer, shared, transfer->old < 0 ? write_next : write_unless_hole) &&
	       (new->st_size > old->st_size || set_length(transfer, shared));
}

/* Both files are regular. */
static bool overwrite(struct transfer *transfer, const struct stat *old)
{
	off_t shared = MIN(transfer->status.st_size, old->st_size);

	hold_signals();
	bool prepared = prepare(transfer, old, shared);
	bool done = prepared && commit(transfer, old, shared);
	if (!prepared && set_length(transfer, old->st_size))
		futimens(transfer->out, (struct timespec[]){ old->st_atim, old->st_mtim });
	if (prepared && !done)
		complain("%s: only partly written", transfer->target.path);
	if (transfer->old >= 0)
		close(transfer->old);
	release_signals();
	return done;
}

int staging_file(const char *target)
{
	int fd = scratch_file_beside(target);

	return fd >= 0 ? fd : scratch_file();
}

/* An empty stream is not saved, so that `cp /dev/null log` works on a full disk. */
static bool overwrite_from_stream(struct transfer *transfer, const struct stat *old)
{
	if (!await_input(transfer->in, FOR_EVER))
		return false;
	ssize_t got = read(transfer->in, buffer, CHUNK_SIZE);
	if (got <= 0)
		return got == 0 ? set_length(transfer, 0) : report("%s", transfer->source);
	struct transfer saving = *transfer;
	transfer->in = saving.out = staging_file(transfer->target.name);
	bool done = (write_fully(saving.out, buffer, got) || report("%s", transfer->target.path)) &&
	            append(&saving, got) && fstat(transfer->in, &transfer->status) == 0 &&
	            overwrite(transfer, old);
	close(saving.out);
	return done;
}

static bool write_existing(struct transfer *transfer)
{
	const struct stat *source = &transfer->status;
	struct stat old, named;

	if (fstat(transfer->out, &old) < 0 || stat(transfer->target.name, &named) < 0)
		return report("%s", transfer->target.path);
	/* /dev/stdin and /dev/stdout show what they stand for only once they are open. */
	if (S_ISREG(old.st_mode) && same_file(source, &old))
		return complain("%s and %s are the same file", transfer->source, transfer->target.path);
	if (!S_ISREG(named.st_mode))
		return pump(transfer, 0, TO_THE_END, write_next) >= 0;
	if (old.st_size == 0 && !S_ISREG(source->st_mode)) {
		bool done = append(transfer, 0);
		if (!done)
			set_length(transfer, 0);
		return done;
	}
	if (S_ISREG(source->st_mode) && source->st_size > 0 && lseek(transfer->in, 0, SEEK_CUR) == 0)
		return overwrite(transfer, &old);
	return overwrite_from_stream(transfer, &old);
}

/* Puts a new file in the place of one that we may not write. */
static bool replace(struct transfer *transfer, mode_t mode)
{
	const char *stand_in = stand_in_begin(transfer->target.name);

	transfer->out = open(stand_in, O_WRONLY | O_CREAT | O_EXCL, mode);
	bool done = transfer->out >= 0 || report("%s", transfer->target.path);
	if (done) {
		done = append(transfer, 0);
		done = close_target(transfer) && done &&
		       (rename(stand_in, transfer->target.name) == 0 || report("%s", transfer->target.path));
	}
	stand_in_end();
	return done;
}

static bool copy_over(struct transfer *transfer, mode_t mode, bool force)
{
	transfer->out = open(transfer->target.name, O_WRONLY);
	if (transfer->out < 0 && errno == ENOENT)
		return complain("%s: will not write through a link that leads nowhere",
		                transfer->target.path);
	if (transfer->out < 0)
		return force ? replace(transfer, mode) : report("%s", transfer->target.path);
	bool done = write_existing(transfer);
	return close_target(transfer) && done;
}

/* What has come from a pipe or a device cannot be had again, so a signal does not remove it. */
static bool fill_new(struct transfer *transfer)
{
	bool repeatable = S_ISREG(transfer->status.st_mode);

	if (repeatable)
		hold_signals();
	bool done = append(transfer, 0);
	done &= close_target(transfer);
	if (!done)
		unlink(transfer->target.name);
	if (repeatable)
		release_signals();
	return done;
}

bool copy_contents(int fd, const char *source, struct place target, mode_t mode, bool force)
{
	struct transfer transfer = { .source = source, .target = target, .in = fd, .old = -1 };

	if (fstat(fd, &transfer.status) < 0)
		return report("%s", source);
	transfer.out = open(target.name, O_WRONLY | O_CREAT | O_EXCL, mode);
	if (transfer.out >= 0)
		return fill_new(&transfer);
	return errno == EEXIST ? copy_over(&transfer, mode, force) : report("%s", target.path);
}
