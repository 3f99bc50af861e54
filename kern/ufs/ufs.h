/*
 * The Berkeley fast filesystem, UFS1. Read its files in this order:
 *
 *	format.h     the structures on the disk
 *	volume.c     the superblock, mounting, and what happens after an error
 *	group.c      the maps of free space;  allocate.c  choosing from them
 *	inode.c      loading and storing inodes, and the order of writes
 *	blockmap.c   from a place in a file to a place on the disk;  resize.c  growing and shrinking
 *	file.c       read and write
 *	directory.c  searching and editing entries;  names.c  create, link, remove, rename
 */
#pragma once

#include "kern/fs/mount.h"

extern struct filesystem ufs_filesystem;
