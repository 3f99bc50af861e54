/* A UFS file in memory. Everything here may sleep, and needs the vnode's lock unless it says otherwise. */
#pragma once

#include "kern/ufs/volume.h"

#define UFS_ADDRESSES (UFS_DIRECT + UFS_INDIRECT)

/* Some adjacent fragments. */
struct run {
	uint32_t address, fragments;
};

struct inode {
	struct vnode vnode;
	uint32_t addresses[UFS_ADDRESSES]; /* the direct blocks, then the indirect ones */
	struct object map;                 /* its indirect blocks, indexed by their place on the disk */

	uint32_t stored_tail; /* the address of the last direct block, as the inode on the disk has it */
	struct run old_tail;  /* where that was before it moved: free as soon as the inode has been stored */

	bool data_lost;
	uint32_t failures_reported; /* by fsync, out of the object's failed_writes */

	uint32_t first_room; /* in a directory: the chunks before this offset were found to be full */
#ifdef SOLVED_NAMECACHE
	uint32_t last_found; /* in a directory: where the last successful search stopped */
#endif
#ifdef SOLVED_DIRHASH
	struct name_index *index; /* in a large directory; or null */
#endif
};

static inline struct inode *inode_of(struct vnode *vnode)
{
	return container_of(vnode, struct inode, vnode);
}

/* inode.c */

/* For struct filesystem and struct vnode_ops. */
void ufs_prepare(struct vnode *vnode);
int ufs_load(struct vnode *vnode);
int ufs_store(struct vnode *vnode);
void ufs_delete(struct vnode *vnode);
void ufs_forget(struct vnode *vnode);
int ufs_fsync(struct vnode *vnode);

/* Makes an empty file with no links, near `dir`. The caller gets a reference to it, unlocked. */
int ufs_new_inode(struct vnode *dir, const struct new_file *file, struct inode **created);

/* Unless the volume is async, puts the file on the medium before anything that the caller does next. */
int ufs_commit(struct inode *inode);

/* Gets the page that the inode is stored in. While it is referenced, storing needs no memory and no read. */
int ufs_get_inode_page(struct volume *volume, uint32_t number, struct page **page);

/* blockmap.c */

extern const struct object_ops ufs_data_ops, ufs_map_ops;

/* Gives the disk address of one of the file's blocks, or 0 for a hole. Needs no lock. */
int ufs_block_address(struct inode *inode, uint32_t block, uint32_t *address);

/* Fills a hole in the map. A failure may leave empty indirect blocks on the way to it. */
int ufs_add_block(struct inode *inode, uint32_t block, uint32_t fragments, uint32_t *address);

/* Frees an indirect tree of `depth` levels, or only what lies beyond its first `keep` blocks if not 0. */
int ufs_prune(struct inode *inode, uint32_t address, unsigned depth, uint32_t keep);

/* These allocate and free on a file's account. */
int ufs_allocate_for(struct inode *inode, struct wish wish, uint32_t *address);
int ufs_free_for(struct inode *inode, uint32_t address, uint32_t fragments);

/* resize.c */

/* The new bytes are zero, and the block with the last of them is allocated. On failure nothing changes. */
int ufs_grow(struct inode *inode, off_t size);
int ufs_shrink(struct inode *inode, off_t size);

/* Allocates the block that holds `offset`, which is inside the file, unless it is allocated already. */
int ufs_fill_hole(struct inode *inode, off_t offset);

/* file.c */

int ufs_read(struct vnode *file, void *user, size_t count, off_t offset);
int ufs_write(struct vnode *file, const void *user, size_t count, off_t offset);
int ufs_fill_mapped_hole(struct vnode *file, off_t offset);
int ufs_truncate(struct vnode *file, off_t size);
