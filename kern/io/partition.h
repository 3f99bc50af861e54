/* The PC's partition table. */
#pragma once

#include "kern/io/disk.h"

/* Fills in the usable partitions of `whole`, and leaves the others alone. Sleeps. */
void partitions_read(struct disk *whole, struct disk partitions[DISK_PARTITIONS]);
