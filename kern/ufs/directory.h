/* UFS directories. Everything here may sleep, and needs the directory's lock. */
#pragma once

#include "kern/ufs/inode.h"

#define UFS_LARGEST_DIRECTORY (1024 * MB)

/* One chunk of a directory: a sector's worth of entries, which have been checked. */
struct chunk {
	struct inode *dir;
	struct page *page; /* referenced; null if there is no chunk */
	uint32_t offset;   /* in the directory */
};

/* directory.c */

int ufs_lookup(struct vnode *dir, struct name name, uint32_t *number);
int ufs_list(struct vnode *dir, off_t *position, entry_receiver *receive, void *context);

/* Returns 0 if there is nothing but "." and "..", and otherwise -ENOTEMPTY or another error. */
int ufs_check_empty(struct inode *dir);

/* Gives a new directory its "." and "..". */
int ufs_start_directory(struct inode *dir, uint32_t parent);

/*
 * An operation first gets all the chunks that it will change, which may fail. The changes themselves cannot.
 * These get the chunk that has a name, or one with room for it; the directory grows if it must.
 */
int ufs_find_name(struct inode *dir, struct name name, struct chunk *chunk);
int ufs_find_room(struct inode *dir, struct name name, struct chunk *chunk);

/* These change a chunk in the cache, from where it may be written at any moment. */
void ufs_add_entry(const struct chunk *chunk, struct name name, const struct vnode *file);
void ufs_redirect_entry(const struct chunk *chunk, struct name name, const struct vnode *file);
void ufs_mark_leaving(const struct chunk *chunk, struct name name);
void ufs_remove_entry(const struct chunk *chunk, struct name name);

static inline int ufs_commit_chunk(const struct chunk *chunk)
{
	return ufs_commit_page(volume_of(&chunk->dir->vnode), chunk->page);
}

static inline void ufs_release_chunk(struct chunk *chunk)
{
	if (chunk->page)
		page_release(chunk->page);
	chunk->page = NULL;
}

/* names.c: see struct vnode_ops. */

int ufs_create(struct vnode *dir, struct name name, const struct new_file *file, struct vnode **created);
int ufs_link(struct vnode *dir, struct name name, struct vnode *file);
int ufs_remove(struct vnode *dir, struct name name, struct vnode *victim);
int ufs_rename(const struct rename *rename);
