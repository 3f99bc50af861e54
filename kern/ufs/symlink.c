/* Symbolic links on a UFS volume: the filesystem's part of lab 1. */
#include "kern/ufs/symlink.h"

#ifdef SOLVED_SYMLINKS
#include "kern/lib/string.h"

/*
 * A short target lies in the inode, in place of the block addresses, and costs no disk read of its own. A
 * longer one is ordinary file data. The size alone says which, and a target always fits in one page.
 */
_Static_assert(PATH_MAX <= PAGE_SIZE, "a target must fit in one page");

static bool fits_in_inode(const struct vnode *link, size_t length)
{
	return length < volume_of(link)->super.inline_link;
}

int ufs_write_link(struct inode *link, struct name target)
{
	struct page *page;

	if (fits_in_inode(&link->vnode, target.length)) {
		memcpy(link->addresses, target.text, target.length);
		link->vnode.size = target.length;
		return 0;
	}

	int error = ufs_grow(link, target.length);

	if (error || (error = cache_get(&link->vnode.object, 0, &page)))
		return error;
	memcpy(page_data(page), target.text, target.length);
	cache_mark_dirty(page, 0, target.length);
	page_release(page);
	return 0;
}

int ufs_read_link(struct vnode *link, char *target)
{
	struct page *page;

	if (fits_in_inode(link, link->size)) {
		memcpy(target, inode_of(link)->addresses, link->size);
		return 0;
	}

	int error = cache_get(&link->object, 0, &page);

	if (error)
		return error;
	memcpy(target, page_data(page), link->size);
	page_release(page);
	return 0;
}
#endif
