/* An older form of struct statx: its times end in 2038. */
#pragma once

#include "abi/types.h"

struct stat64 {
	uint64_t st_dev;
	uint32_t st_padding1;
	uint32_t st_short_ino;
	uint32_t st_mode;
	uint32_t st_nlink;
	uint32_t st_uid;
	uint32_t st_gid;
	uint64_t st_rdev;
	uint32_t st_padding2;
	int64_t st_size;
	uint32_t st_blksize;
	uint64_t st_blocks;
	uint32_t st_atime_sec, st_atime_nsec;
	uint32_t st_mtime_sec, st_mtime_nsec;
	uint32_t st_ctime_sec, st_ctime_nsec;
	uint64_t st_ino;
};

_Static_assert(sizeof(struct stat64) == 96, "Linux's layout");
