/*
 * What cut_workload.c tells cut_checker.c. The disk's first partition is a table of promises, one to a
 * sector, and the second is the volume. A promise is written after the call that earns it has returned, and
 * weakened before a call that may break it. So whenever the power goes, the disk itself says what must have
 * survived.
 */
#pragma once

#include <stdint.h>

#define PROMISES 16
#define PROMISE_PATH 200
#define INNER_NAME "inner"

struct promise {
	uint32_t file;              /* the group that the file alone belongs to; 0 promises nothing */
	uint32_t replacement;       /* a file that may have taken its name instead */
	uint32_t is_directory;      /* then the bytes are those of the file INNER_NAME in it */
	uint32_t length, sum;       /* of the bytes at its start that are safe */
	uint32_t new_name_is_taken; /* by an empty directory, so it must lead to one of the two */
	char name[PROMISE_PATH];
	char new_name[PROMISE_PATH]; /* while it is being renamed */
};

/* The low bits of a byte vary from write to write. The rest say which file it is in, and where. */
#define VERSION_BITS 3

static inline uint8_t signature(uint32_t file, uint32_t offset)
{
	uint32_t mixed = (file * 0x9e3779b1u + offset) * 0x85ebca6bu;

	return ((mixed ^ mixed >> 15) * 0xc2b2ae35u >> 24) & ~VERSION_BITS;
}

/* A byte's share of a sum, to which holes add nothing. */
static inline uint32_t weigh(uint8_t byte, uint32_t offset)
{
	return byte * (offset * 0x9e3779b2u + 1);
}
