/* What fsck remembers of an inode. newfs makes no more inodes than there is memory for these. */
#pragma once

#define LOWEST_SURPLUS (-100000) /* far past any valid count, yet it fits the field below */

struct inode_state {
	unsigned type : 4;     /* 0 = free */
	unsigned troubled : 1; /* pass 1 must come back to it */
	unsigned named : 1;
	signed surplus : 18; /* its link count, less the links found so far */
} __attribute__((packed));
