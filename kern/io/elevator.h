/* The order in which a drive serves its requests. */
#pragma once

#include "kern/io/disk.h"

/* Gives the request its place in the drive's queue. Interrupts must be masked. */
void elevator_insert(struct disk_drive *drive, struct disk_request *request);
