/* The host's half of the power-cut test: cut_replay.c makes the disks, and cut_checker.c judges them. */
#pragma once

#include <stdint.h>

#define SECTOR 512

/* How often each kind of promise was put to the test. */
extern struct tally {
	unsigned long promises, renames, directory_renames;
} tally;

/* Returns what is wrong with a volume that fsck has passed, or null. `table` has a promise in each sector. */
const char *check_volume(const uint8_t *volume, const uint8_t *table);
