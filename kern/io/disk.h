/* The block layer: disks and partitions, and requests to them. */
#pragma once

#include "kern/io/device.h"
#include "kern/vm/page.h"

#define SECTOR_SIZE 512u
#define SECTORS_PER_PAGE (PAGE_SIZE / SECTOR_SIZE)
#define DISK_MAX_SEGMENTS 16

#define DISK_NAME_SIZE 8
#define DISK_PARTITIONS 4

/* A whole drive, or a partition of one. */
struct disk {
	struct device device;
	char name[DISK_NAME_SIZE];
	struct disk *whole; /* itself, for a drive */
	uint32_t start, sectors;
	bool mounted, mounted_writable; /* kept by the filesystem that is on it */
	unsigned opened;                /* files, kept by kern/fs/rawdisk.c */
};

/* Part of a page: one item of a scatter-gather list. Offset and length are multiples of SECTOR_SIZE. */
struct disk_segment {
	struct page *page;
	uint16_t offset, length;
};

enum disk_operation { DISK_READ, DISK_WRITE, DISK_FLUSH };

/* One run of sectors, to or from a scatter-gather list. It and its pages must stay until it is done. */
struct disk_request {
	struct disk *disk;
	enum disk_operation operation;
	uint32_t sector; /* within `disk` */
	unsigned segment_count;
	struct disk_segment segments[DISK_MAX_SEGMENTS];

	/*
	 * Called once, perhaps in an interrupt, perhaps before disk_submit() returns. It must not sleep or
	 * submit.
	 */
	void (*done)(struct disk_request *request);
	void *context; /* for `done` */
	int error;     /* 0 or -EIO */

	/* Filled in by disk_submit(), for the driver. */
	uint32_t drive_sector, sector_count;
	struct list link;
	unsigned times_passed; /* by later requests, in the queue */
};

/*
 * Queues the request and returns. One that does not lie within its disk fails. Requests may be served in any
 * order, except that none changes places with a flush, or with one that has a sector in common.
 */
void disk_submit(struct disk_request *request);

/* These sleep until the work is done, and return 0 or -EIO. */
int disk_perform(struct disk_request *request); /* sets `done` and `context` itself */
int disk_transfer(struct disk *disk, enum disk_operation operation, uint32_t sector,
                  struct disk_segment segment);
int disk_flush(struct disk *disk); /* all completed writes are then on the medium */

/* Whether two disks have a sector in common. */
bool disks_overlap(const struct disk *a, const struct disk *b);

/*
 * Whether any of these sectors of `disk` is in a mounted volume; or, if `writable`, in one that is being
 * written.
 */
bool disk_is_mounted(const struct disk *disk, uint32_t sector, uint32_t count, bool writable);

/* Fills in the usable partitions of `whole` from its table, and leaves the other slots alone. Sleeps. */
void partitions_read(struct disk *whole, struct disk partitions[DISK_PARTITIONS]);

/* Makes a drive's partitions those that its table now lists. Sleeps. Fails with -EBUSY if one is in use. */
int disk_reread_partitions(struct disk *whole);

/* backing.c: a disk as the page cache uses it. */
struct backing;
void backing_init(struct backing *backing, struct disk *disk);

/* Sleeps until every page written so far is on the medium, not just in the drive. Returns 0 or -EIO. */
int backing_flush(struct backing *backing);

/* The rest is for drivers. */

struct disk_drive {
	/* Says that a request is waiting. Called with interrupts masked; never sleeps. */
	void (*start)(struct disk_drive *drive);
	const char *model; /* may be null */

	/* The disk layer's own. */
	struct disk whole, partitions[DISK_PARTITIONS];
	struct list queue;
	uint32_t head_position; /* the sector after the last transfer */
};

/* Makes the drive and its partitions into devices. Sleeps while the driver reads the partition table. */
void disk_attach(struct disk_drive *drive, const char *name, dev_t number, uint32_t sectors);

/* Hands over the request to serve next, or null. Interrupts must be masked, as for disk_complete(). */
struct disk_request *disk_next_request(struct disk_drive *drive);
void disk_complete(struct disk_request *request, int error);

/* elevator.c: gives the request its place in the drive's queue. Interrupts must be masked. */
void elevator_insert(struct disk_drive *drive, struct disk_request *request);

/* For the disk watcher: the second half of disk_submit(). */
void disk_enqueue(struct disk_request *request);

/* A position in a request's memory. */
struct disk_cursor {
	const struct disk_segment *segment;
	unsigned offset; /* within the segment */
};

/* Returns the memory at the cursor and moves past it: `*sectors` of it, reduced to what is contiguous. */
static inline void *disk_cursor_take(struct disk_cursor *cursor, unsigned *sectors)
{
	const struct disk_segment *segment = cursor->segment;
	void *memory = (char *)page_data(segment->page) + segment->offset + cursor->offset;

	*sectors = MIN(*sectors, (segment->length - cursor->offset) / SECTOR_SIZE);
	cursor->offset += *sectors * SECTOR_SIZE;
	if (cursor->offset == segment->length)
		*cursor = (struct disk_cursor){ .segment = segment + 1 };
	return memory;
}
