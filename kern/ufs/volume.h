/* A mounted UFS volume, and its free space. Everything here may sleep, unless it says otherwise. */
#pragma once

#include "kern/core/log.h"
#include "kern/fs/mount.h"
#include "kern/io/backing.h"
#include "kern/ufs/format.h"

struct volume {
	struct mount mount;
	struct disk_backing disk;
	struct object metadata; /* the superblock, groups and inodes, indexed by their place on the disk */
	struct ufs_superblock super;
	struct page **summary_pages; /* referenced, so that the counts can be read without sleeping */
	uint32_t summary_page_count;
	uint32_t reserved_fragments; /* for root */
	off_t largest_file;

	/* Held while allocating fragments. Whoever else holds it keeps released ones from being reused. */
	struct sleep_lock allocation_lock;

	bool needs_check; /* space has leaked or damage was seen, so it will not be marked clean */
	unsigned complaints;
};

static inline struct volume *volume_of(const struct vnode *vnode)
{
	return container_of(vnode->mount, struct volume, mount);
}

/* The volume may have become read-only while the caller waited for a lock. */
static inline int ufs_may_change(const struct volume *volume)
{
	return volume->mount.flags & MS_RDONLY ? -EROFS : 0;
}

static inline uint32_t ufs_sector(const struct volume *volume, uint32_t address)
{
	return address << volume->super.sectors_per_fragment_shift;
}

/* The index of the page that starts a block, in an object that is indexed by place on the disk. */
static inline uint32_t ufs_block_page(const struct volume *volume, uint32_t address)
{
	return ufs_sector(volume, address) / SECTORS_PER_PAGE;
}

static inline uint32_t ufs_free_fragments(const struct volume *volume)
{
	const struct ufs_superblock *super = &volume->super;

	return ((uint32_t)super->totals.free_blocks << super->fragments_per_block_shift) +
	       super->totals.free_fragments;
}

/* volume.c */

/* A pager's `locate`, for such an object. */
int ufs_locate_on_disk(struct object *object, uint32_t index, struct extent *extent);

/* These log the trouble and return -EIO. `kind` and `number` say where it is, such as "inode", 7. */
int ufs_damaged(struct volume *volume, const char *kind, uint32_t number, const char *problem)
        __attribute__((cold));
int ufs_stop(struct volume *volume, const char *reason) __attribute__((cold));

/* Puts what has been written on the medium. A barrier does so unless the volume is async. */
int ufs_flush(struct volume *volume);
int ufs_barrier(struct volume *volume);

/* Unless the volume is async, puts a page on the medium before anything that the caller does next. */
int ufs_commit_page(struct volume *volume, struct page *page);

/* group.c */

/* Reads the summary array and adds it up. */
int ufs_summary_load(struct volume *volume);
void ufs_summary_unload(struct volume *volume);

/* A group's counts. Never sleeps. */
struct ufs_counts *ufs_summary(const struct volume *volume, uint32_t number);

/* Gives a group's header and maps, which stay valid only until the caller next sleeps. */
int ufs_group_open(struct volume *volume, uint32_t number, struct ufs_group **group);

/* Call after changing the open group. Never sleeps. */
void ufs_group_changed(void);

/* Returns the open group to the cache, if it is this volume's. Never sleeps. */
void ufs_group_close(const struct volume *volume);

/* allocate.c */

/* What an allocation would like. */
struct wish {
	uint32_t fragments; /* 1 to a whole block */
	uint32_t group;
	uint32_t address; /* if not 0, this overrides `group` */
	bool room_to_grow;
	bool continues_file; /* `address` is right after the file's previous block */
};

/* These fail with -ENOSPC, -EIO or -ENOMEM. Extending takes exactly the fragments at `address`. */
int ufs_allocate_space(struct volume *volume, struct wish wish, uint32_t *address);
int ufs_extend_space(struct volume *volume, uint32_t address, uint32_t fragments);
int ufs_allocate_number(struct volume *volume, uint32_t parent, bool directory, uint32_t *number);

/* If these fail, what they could not free is lost until fsck runs. */
int ufs_free_space(struct volume *volume, uint32_t address, uint32_t fragments);
int ufs_free_number(struct volume *volume, uint32_t number, bool directory);
