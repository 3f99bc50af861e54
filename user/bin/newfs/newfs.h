/* newfs makes an empty UFS1 volume: geometry.c plans it, and main.c writes it. */
#pragma once

#include "user/lib/ufs.h"

struct request {
	uint64_t size; /* all in bytes; the others may be 0, which leaves the choice to plan_volume() */
	uint32_t block_size;
	uint32_t fragment_size;
	uint32_t bytes_per_inode;
};

/* Fills in a zeroed superblock, apart from its identity and counts. Exits if the request cannot be met. */
void plan_volume(struct ufs_superblock *super, const struct request *request);
