/* Disks and partitions, and requests to them. */
#pragma once

#include "kern/io/device.h"
#include "kern/vm/page.h"

#define SECTOR_SIZE 512u
#define SECTORS_PER_PAGE (PAGE_SIZE / SECTOR_SIZE)
#define DISK_MAX_PIECES 16

/* A whole drive, or a partition of one. */
struct disk {
	struct device device;
	struct disk *whole; /* itself, for a drive */
	uint32_t start, sectors;
	bool mounted, mounted_writable; /* kept by kern/fs/mount.c */
};

/* Part of a page. Offset and length are multiples of SECTOR_SIZE. */
struct disk_piece {
	struct page *page;
	uint16_t offset, length;
};

enum disk_operation { DISK_READ, DISK_WRITE, DISK_FLUSH };

/* One run of sectors, to or from a list of pieces. It and its pages must stay until it is done. */
struct disk_request {
	struct disk *disk;
	enum disk_operation operation;
	uint32_t sector; /* within `disk` */
	unsigned piece_count;
	struct disk_piece pieces[DISK_MAX_PIECES];

	/* Called once, perhaps in an interrupt, perhaps before disk_submit() returns. */
	void (*done)(struct disk_request *request);
	void *context; /* for `done` */
	int error;     /* 0 or -EIO */
};

/* Queues the request and returns. One that does not lie within its disk fails. */
void disk_submit(struct disk_request *request);

/* These sleep until the work is done, and return 0 or -EIO. */
int disk_perform(struct disk_request *request); /* sets `done` and `context` itself */
int disk_transfer(struct disk *disk, enum disk_operation operation, uint32_t sector, struct disk_piece piece);
int disk_flush(struct disk *disk); /* all completed writes are then on the medium */

/* Whether two disks have a sector in common. */
bool disks_overlap(const struct disk *a, const struct disk *b);
