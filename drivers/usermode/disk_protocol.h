/* The channel to the IDE driver's process. It carries one request at a time, as the driver serves them. */
#pragma once

#include "drivers/usermode/protocol.h"
#include "kern/io/disk.h"

#define DISK_UNITS 4       /* hda to hdd */
#define DISK_MODEL_SIZE 41 /* with a NUL */

/* The mailbox's `channel`. Segment n is in lent page n. */
struct disk_message {
	uint32_t is_posted; /* set by the kernel; cleared by the process as it takes the request */
	uint32_t tag;       /* of the kernel's choosing */
	uint32_t unit, operation;
	uint32_t drive_sector, sector_count;
	uint32_t segment_count;
	struct {
		uint16_t offset, length;
	} segments[DISK_MAX_SEGMENTS];
};

enum disk_call {
	/*
	 * (unit, sectors, model) Before it is ready, in each of its incarnations, the driver names the drives
	 * it found.
	 */
	CALL_DISK_FOUND = FIRST_CHANNEL_CALL,
	/* (tag, error, sectors) The error is 0 or -EIO. With 0, all the `sectors` were moved. */
	CALL_DISK_REPLY,
};
