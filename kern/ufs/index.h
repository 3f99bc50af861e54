/* INSTRUCTOR ONLY */
/* The index of a large directory, which says in which chunks a name may be. Nothing here sleeps. */
#pragma once

#ifdef SOLVED_DIRHASH
#include "kern/ufs/inode.h"

/* A directory is indexed once it has outgrown this. */
#define INDEX_THRESHOLD PAGE_SIZE

/* How far a look through the index has got. */
struct probe {
	const struct name_index *index;
	uint32_t place, tag;
};

/* The caller of these four holds the directory's lock, which keeps others from dropping its index. */

/* Gives the directory an empty index, if there is memory for one. The caller adds all its names. */
void index_create(struct inode *dir);

/* Notes that the name is in the chunk at `offset`, if there is an index. One that is full is dropped. */
void index_add(struct inode *dir, struct name name, uint32_t offset);

/* Each index_next() gives the offset of one more chunk that may have the name, until it returns false. */
struct probe index_probe(const struct inode *dir, struct name name);
bool index_next(struct probe *probe, uint32_t *offset);

void index_drop(struct inode *dir);

/* Drops the index of every directory that is not locked. */
void indexes_trim(void);
#endif
