/*
 * The disk scheduler: C-LOOK, a one-way elevator. A drive's queue is kept in the order in which the head will
 * pass the sectors. It sweeps up as far as the highest request, returns to the lowest, and sweeps again.
 *
 *     head at 50     queue: 60 90 10 30     70 arrives: 60 70 90 10 30
 *
 * A new request joins at the back, and moves forward past one request at a time. It stops behind any that it
 * must not overtake: a flush, a request for the same sectors, or one that has waited too long.
 */
#include "kern/io/disk.h"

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

static bool may_pass(const struct disk_request *request, const struct disk_request *earlier)
{
	bool overlap = request->drive_sector < earlier->drive_sector + earlier->sector_count &&
	               earlier->drive_sector < request->drive_sector + request->sector_count;

	return request->operation != DISK_FLUSH && earlier->operation != DISK_FLUSH && !overlap &&
	       earlier->times_passed < MOST_TIMES_PASSED;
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
