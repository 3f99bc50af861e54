/*
 * Between those who want sectors and the drivers that move them.
 *
 * A request is checked, translated from its partition to the drive, and put on the drive's queue. The driver
 * takes requests from there when it is free, in the order that elevator.c gave them, and reports each one's
 * end from its interrupt handler. Waiting is a convenience built on top, so a task may have many requests
 * under way.
 */
#include "kern/io/disk.h"

#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/wait.h"
#include "kern/io/elevator.h"
#include "kern/io/partition.h"
#include "kern/lib/format.h"

COUNTER(reads, "disk.reads", "read requests");
COUNTER(writes, "disk.writes", "write requests");
COUNTER(sectors_read, "disk.sectors_read", "sectors in read requests");
COUNTER(sectors_written, "disk.sectors_written", "sectors in write requests");
COUNTER(flushes, "disk.flushes", "requests to flush a drive's cache");
COUNTER(seek_distance, "disk.seek_distance",
        "sectors between the end of one transfer and the start of the next");
COUNTER(errors, "disk.errors", "requests that failed");

static uint32_t count_sectors(const struct disk_request *request)
{
	uint32_t bytes = 0;

	assert(request->segment_count <= DISK_MAX_SEGMENTS);
	for (unsigned i = 0; i < request->segment_count; i++) {
		const struct disk_segment *piece = &request->segments[i];

		assert(piece->length > 0 && piece->offset + piece->length <= PAGE_SIZE);
		assert((piece->offset | piece->length) % SECTOR_SIZE == 0);
		bytes += piece->length;
	}
	return bytes / SECTOR_SIZE;
}

static bool lies_within_disk(const struct disk_request *request)
{
	uint32_t size = request->disk->sectors;

	return request->sector_count > 0 && request->sector < size &&
	       request->sector_count <= size - request->sector;
}

static void count_request(const struct disk_request *request)
{
	switch (request->operation) {
	case DISK_READ:
		reads++;
		sectors_read += request->sector_count;
#ifdef SOLVED_RUSAGE
		current->usage.sectors_read += request->sector_count;
#endif
		break;
	case DISK_WRITE:
		writes++;
		sectors_written += request->sector_count;
		break;
	case DISK_FLUSH:
		flushes++;
		break;
	}
}

void disk_enqueue(struct disk_request *request)
{
	struct disk_drive *drive = container_of(request->disk->whole, struct disk_drive, whole);

	elevator_insert(drive, request);
	drive->start(drive);
}

void disk_submit(struct disk_request *request)
{
	bool is_flush = request->operation == DISK_FLUSH;
	uint32_t saved;

	request->sector_count = is_flush ? 0 : count_sectors(request);
	request->drive_sector = request->disk->start + request->sector;

	saved = interrupts_save();
	if ((is_flush || lies_within_disk(request)) && !check_request_fails()) {
		count_request(request);
		if (!observe_disk_request(request))
			disk_enqueue(request);
	} else {
		disk_complete(request, -EIO);
	}
	interrupts_restore(saved);
}

struct disk_request *disk_next_request(struct disk_drive *drive)
{
	struct disk_request *request;
	uint32_t from = drive->head_position, to;

	if (list_is_empty(&drive->queue))
		return NULL;
	request = list_first(&drive->queue, struct disk_request, link);
	list_remove(&request->link);
	if (request->operation != DISK_FLUSH) {
		to = request->drive_sector;
		seek_distance += to > from ? to - from : from - to;
		drive->head_position = to + request->sector_count;
	}
	return request;
}

void disk_complete(struct disk_request *request, int error)
{
	if (error)
		errors++;
	request->error = error;
	observe_disk_completed(request);
	request->done(request);
}

struct completion {
	bool finished;
	struct wait_queue queue;
};

static void wake_requester(struct disk_request *request)
{
	struct completion *completion = request->context;

	completion->finished = true;
	wake_all(&completion->queue);
}

int disk_perform(struct disk_request *request)
{
	struct completion completion = { .queue = WAIT_QUEUE_INIT(completion.queue) };
	uint32_t saved;

	request->done = wake_requester;
	request->context = &completion;
	disk_submit(request);

	saved = interrupts_save();
	while (!completion.finished)
		wait_on(&completion.queue);
	interrupts_restore(saved);
	request->context = NULL;
	return request->error;
}

int disk_transfer(struct disk *disk, enum disk_operation operation, uint32_t sector,
                  struct disk_segment piece)
{
	struct disk_request request = { .disk = disk,
		                        .operation = operation,
		                        .sector = sector,
		                        .segment_count = 1,
		                        .segments = { piece } };

	return disk_perform(&request);
}

int disk_flush(struct disk *disk)
{
	struct disk_request request = { .disk = disk, .operation = DISK_FLUSH };

	return disk_perform(&request);
}

bool disks_overlap(const struct disk *a, const struct disk *b)
{
	return a->whole == b->whole && a->start < b->start + b->sectors && b->start < a->start + a->sectors;
}

static void register_disk(struct disk *disk, dev_t number)
{
	disk->device = (struct device){ .name = disk->name, .number = number, .disk = disk };
	device_register(&disk->device);
}

/* The table is read first: nothing may sleep between finding the partitions unused and replacing them. */
int disk_reread_partitions(struct disk *whole)
{
	struct disk *partitions = container_of(whole, struct disk_drive, whole)->partitions;
	struct disk found[DISK_PARTITIONS] = { 0 };

	partitions_read(whole, found);
	for (int i = 0; i < DISK_PARTITIONS; i++)
		if (partitions[i].mounted || partitions[i].opened)
			return -EBUSY;
	for (int i = 0; i < DISK_PARTITIONS; i++) {
		if (partitions[i].sectors > 0)
			list_remove(&partitions[i].device.link);
		partitions[i] = found[i];
		partitions[i].whole = whole; /* even if it has gone, for a mount that has just looked it up */
		if (partitions[i].sectors > 0)
			register_disk(&partitions[i], whole->device.number + i + 1);
	}
	return 0;
}

void disk_attach(struct disk_drive *drive, const char *name, dev_t number, uint32_t sectors)
{
	list_init(&drive->queue);
	drive->whole = (struct disk){ .whole = &drive->whole, .sectors = sectors };
	snprintf(drive->whole.name, DISK_NAME_SIZE, "%s", name);
	register_disk(&drive->whole, number);
	disk_reread_partitions(&drive->whole);
}
