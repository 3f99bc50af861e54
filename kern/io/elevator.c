/*
 * Keeps a drive's queue in the order in which the head will pass the sectors: it sweeps towards the end of
 * the disk, returns to the start, and sweeps again.
 *
 *     head at 50     queue: 60 90 10 30     70 arrives: 60 70 90 10 30
 *
 * A new request joins at the back, and moves forward past one request at a time. So whatever must stay in
 * order does, simply by refusing to be passed.
 */
#include "kern/io/elevator.h"

#include "kern/core/kstat.h"

/* Without a limit, a stream of requests just ahead of the head would starve one that lies behind it. */
#define MOST_TIMES_PASSED 32

KNOB(sorting, "disk.sort", 1, 0, 1, "serve requests in order of sector, not of arrival");
COUNTER(passes, "disk.passes", "times that a request moved ahead of an earlier one");

/* A sector behind the head wraps round to a large number, and so waits for the next sweep. */
static uint32_t distance_ahead(const struct disk_drive *drive, const struct disk_request *request)
{
	return request->drive_sector - drive->head_position;
}

static bool overlap(const struct disk_request *a, const struct disk_request *b)
{
	return a->drive_sector < b->drive_sector + b->sector_count &&
	       b->drive_sector < a->drive_sector + a->sector_count;
}

static bool may_pass(const struct disk_request *request, const struct disk_request *earlier)
{
	return request->operation != DISK_FLUSH && earlier->operation != DISK_FLUSH &&
	       !overlap(request, earlier) && earlier->times_passed < MOST_TIMES_PASSED;
}

void elevator_insert(struct disk_drive *drive, struct disk_request *request)
{
	struct list *behind = &drive->queue; /* the request goes just before this link */

	while (sorting && behind->previous != &drive->queue) {
		struct disk_request *earlier = container_of(behind->previous, struct disk_request, link);

		if (!may_pass(request, earlier) ||
		    distance_ahead(drive, earlier) <= distance_ahead(drive, request))
			break;
		earlier->times_passed++;
		passes++;
		behind = &earlier->link;
	}
	request->times_passed = 0;
	list_append(behind, &request->link);
}
