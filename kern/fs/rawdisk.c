/*
 * A disk as a file: /dev/hda and the like, for fsck, newfs and dd.
 *
 * Nothing is cached, so a read shows what is on the disk and a write is there when it returns. Bytes pass
 * through borrowed pages, a window of whole sectors at a time. A write that covers only part of a sector
 * reads the rest first.
 */
#include "abi/system.h"
#include "arch/x86/user.h"
#include "kern/fs/file.h"
#include "kern/io/disk.h"
#include "kern/vm/runs.h"

/* The sectors around some bytes of a disk, and the pages to hold them. */
struct window {
	struct disk_request request;
	size_t skip;    /* bytes before the first that is wanted */
	size_t length;  /* bytes wanted */
	size_t rounded; /* bytes in all */
};

/* Two writes to different bytes of one sector must not undo each other. */
static struct sleep_lock write_lock = { .queue = WAIT_QUEUE_INIT(write_lock.queue) };

static off_t raw_size(struct file *file)
{
	return (off_t)file->device->disk->sectors * SECTOR_SIZE;
}

/* Covers as many of the next `count` bytes as one request and free memory allow. */
static int window_open(struct window *window, const struct file *file, size_t count)
{
	struct disk_request *request = &window->request;
	size_t skip = (uint64_t)file->offset % SECTOR_SIZE;
	size_t wanted = ROUND_UP(skip + count, SECTOR_SIZE), covered = 0;
	struct disk_segment piece = { 0 };

	request->disk = file->device->disk;
	request->sector = (uint64_t)file->offset / SECTOR_SIZE;
	request->segment_count = 0;
	while (covered < wanted && request->segment_count < DISK_MAX_SEGMENTS) {
		piece.page =
		        piece.page ? run_next_page(piece.page) : run_first_page((wanted - 1) / PAGE_SIZE + 1);
		piece.length = MIN(wanted - covered, PAGE_SIZE);
		if (!piece.page)
			break;
		request->segments[request->segment_count++] = piece;
		covered += piece.length;
	}
	if (covered == 0)
		return -ENOMEM;
	window->skip = skip;
	window->length = MIN(count, covered - skip);
	window->rounded = covered;
	return 0;
}

static void window_close(struct window *window)
{
	for (unsigned i = 0; i < window->request.segment_count; i++)
		page_release(window->request.segments[i].page);
}

/* Copies the wanted bytes in the direction that the request's operation needs. */
static int window_copy(struct window *window, char *user)
{
	size_t end = window->skip + window->length;

	for (size_t at = window->skip; at < end;) {
		char *data =
		        (char *)page_data(window->request.segments[at / PAGE_SIZE].page) + at % PAGE_SIZE;
		size_t size = MIN(end - at, PAGE_SIZE - at % PAGE_SIZE);
		int error = window->request.operation == DISK_READ ? copy_to_user(user, data, size)
		                                                   : copy_from_user(data, user, size);

		if (error)
			return error;
		user += size;
		at += size;
	}
	return 0;
}

/* Reads the one sector that starts `at` bytes into the window. */
static int window_fetch(struct window *window, size_t at)
{
	struct disk_request *request = &window->request;
	struct disk_segment piece = { request->segments[at / PAGE_SIZE].page, at % PAGE_SIZE, SECTOR_SIZE };

	return disk_transfer(request->disk, DISK_READ, request->sector + at / SECTOR_SIZE, piece);
}

/* A filesystem that is writing believes its cache, and would undo or be misled by our changes. */
static bool is_in_use(const struct disk_request *request, uint32_t sectors)
{
	struct disk range = { .whole = request->disk->whole,
		              .start = request->disk->start + request->sector,
		              .sectors = sectors };

	list_for_each (struct device, device, &devices, link)
		if (device->disk && device->disk->mounted_writable && disks_overlap(device->disk, &range))
			return true;
	return false;
}

static int window_read(struct window *window, char *user)
{
	int error = disk_perform(&window->request);

	return error ? error : window_copy(window, user);
}

static int window_write(struct window *window, char *user)
{
	size_t last_sector = window->rounded - SECTOR_SIZE;
	bool ragged_start = window->skip > 0, ragged_end = window->skip + window->length < window->rounded;
	int error = 0;

	sleep_lock_acquire(&write_lock);
	if (ragged_start)
		error = window_fetch(window, 0);
	if (!error && ragged_end && !(ragged_start && last_sector == 0))
		error = window_fetch(window, last_sector);
	if (!error)
		error = window_copy(window, user);
	/* Checked last, as a volume may have been mounted while we slept. */
	if (!error && is_in_use(&window->request, window->rounded / SECTOR_SIZE))
		error = -EBUSY;
	if (!error)
		error = disk_perform(&window->request);
	sleep_lock_release(&write_lock);
#ifdef SOLVED_RUSAGE
	if (!error)
		current->usage.sectors_written += window->rounded / SECTOR_SIZE;
#endif
	return error;
}

static int transfer(struct file *file, enum disk_operation operation, char *user, size_t count)
{
	size_t done = 0;
	int error = 0;

	while (!error && done < count && file->offset < raw_size(file)) {
		struct window window = { .request.operation = operation };
		off_t offset = file->offset;

		error = window_open(&window, file, MIN((off_t)(count - done), raw_size(file) - offset));
		if (!error)
			error = operation == DISK_READ ? window_read(&window, user + done)
			                               : window_write(&window, user + done);
		window_close(&window);
		if (!error) {
			done += window.length;
			file->offset = offset + window.length;
		}
	}
	return done > 0 ? (int)done : error;
}

static int raw_read(struct file *file, void *user, size_t count)
{
	return transfer(file, DISK_READ, user, count);
}

static int raw_write(struct file *file, const void *user, size_t count)
{
	if (count > 0 && file->offset >= raw_size(file))
		return -ENOSPC;
	return transfer(file, DISK_WRITE, (void *)user, count);
}

static int raw_sync(struct file *file)
{
	return disk_flush(file->device->disk);
}

static int raw_ioctl(struct file *file, uint32_t request, void *user)
{
	struct disk *disk = file->device->disk;

	(void)user;
	if (request != BLKRRPART)
		return -ENOTTY;
	if (!file->writable)
		return -EACCES;
	return disk == disk->whole ? disk_reread_partitions(disk) : -EINVAL;
}

static int raw_open(struct file *file)
{
	file->device->disk->opened++;
	return 0;
}

/* Nobody else would flush the drive's cache before the power goes, as nothing is mounted there. */
static void raw_close(struct file *file)
{
	if (file->writable)
		raw_sync(file);
	file->device->disk->opened--;
}

const struct file_ops raw_disk_ops = {
	.open = raw_open,
	.close = raw_close,
	.read = raw_read,
	.write = raw_write,
	.size = raw_size,
	.sync = raw_sync,
	.ioctl = raw_ioctl,
};
