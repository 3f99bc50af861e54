/*
 * Reading and writing regular files, a page at a time, through the cache. A write takes its space on the disk
 * at once, so that a full disk is reported by write() itself; the data follows when the cache sees fit.
 *
 * A copy to or from user memory may fault, even on the very page that is being copied. So the page is only
 * referenced meanwhile, never locked, and at every moment holds valid contents.
 */
#include "arch/x86/user.h"
#include "kern/core/kstat.h"
#include "kern/io/flusher.h"
#include "kern/lib/string.h"
#include "kern/ufs/inode.h"

#define HELD_BACK_LIMIT 32 /* dirty pages of indirect blocks, in the whole system */

COUNTER(reads_avoided, "ufs.reads_avoided", "uncached pages overwritten without reading them");

/* Gets the first page of the `bytes` that a read still has to go through. */
static RARELY_CALLED int read_page(struct vnode *file, uint32_t index, size_t bytes, struct page **page)
{
	return cache_read(&file->object, index, (bytes - 1) / PAGE_SIZE + 1, page);
}

int ufs_read(struct vnode *file, void *user, size_t count, off_t offset)
{
	uint32_t index = offset >> PAGE_SHIFT, within = offset & (PAGE_SIZE - 1);
	size_t done = 0;
	int error = 0;

	if (offset >= file->size)
		count = 0;
	else if (count > file->size - offset)
		count = file->size - offset;

	while (done < count) {
		uint32_t length = MIN(count - done, PAGE_SIZE - within);
		struct page *page = cache_find(&file->object, index);

		if (!page && (error = read_page(file, index, within + count - done, &page)))
			break;
		error = copy_to_user((char *)user + done, (char *)page_data(page) + within, length);
		page_release(page);
		if (error)
			break;
		done += length;
		index++;
		within = 0;
	}
	vnode_mark_accessed(file);
	return done > 0 ? (int)done : error;
}

/* Makes sure that the page has a place on the disk. */
static int prepare_page(struct inode *inode, const struct page *page)
{
	return page->sector != 0 ? 0 : ufs_fill_hole(inode, (off_t)page->index << PAGE_SHIFT);
}

/*
 * An uncached page that is replaced whole need not be read. But the copy might fail halfway, so it goes to a
 * spare page first.
 */
static int replace_page(struct inode *inode, uint32_t index, const void *user, struct page *spare)
{
	struct page *page;
	int error = copy_from_user(page_data(spare), user, PAGE_SIZE);

	if (!error && !(error = cache_get_for_overwrite(&inode->vnode.object, index, &page))) {
		if (!(error = prepare_page(inode, page))) {
			memcpy(page_data(page), page_data(spare), PAGE_SIZE);
			cache_mark_dirty(page, 0, PAGE_SIZE);
			reads_avoided++;
		}
		page_release(page);
	}
	page_release(spare);
#ifdef SOLVED_CLUSTERING
	if (!error)
		cache_write_behind(&inode->vnode.object, index);
#endif
	return error;
}

static int write_to_page(struct inode *inode, uint32_t index, uint32_t within, const void *user,
                         uint32_t length)
{
	struct page *page = cache_find(&inode->vnode.object, index);
	int error;

	if (!page) {
		struct page *spare = length == PAGE_SIZE ? page_alloc() : NULL;

		if (spare)
			return replace_page(inode, index, user, spare);
		if ((error = cache_get(&inode->vnode.object, index, &page)))
			return error;
	}
	if (!(error = prepare_page(inode, page))) {
		error = copy_from_user((char *)page_data(page) + within, user, length);
		cache_mark_dirty(page, within, length); /* a failed copy may have changed some of it */
	}
	page_release(page);
	return error;
}

/* Writes bytes that lie inside the file, and adds those that it wrote to *done. */
static int overwrite(struct inode *inode, const char *user, size_t count, off_t offset, size_t *done)
{
	uint32_t index = offset >> PAGE_SHIFT, within = offset & (PAGE_SIZE - 1);

	while (count > 0) {
		uint32_t length = MIN(count, PAGE_SIZE - within);
		uint32_t dirty_before = cache_dirty;
		int error = write_to_page(inode, index++, within, user, length);

		if (error)
			return error;
		if (cache_dirty > dirty_before)
			flusher_throttle();
		*done += length;
		user += length;
		count -= length;
		within = 0;
	}
	return 0;
}

/* Writes bytes that lie in one block and reach past the end of the file. */
static int append(struct inode *inode, const char *user, size_t count, off_t offset, size_t *done)
{
	off_t old_size = inode->vnode.size;
	size_t written = 0;
	int error = ufs_grow(inode, offset + count);

	if (error)
		return error;
	error = overwrite(inode, user, count, offset, &written);
	if (error)
		ufs_shrink(inode, written > 0 ? MAX(old_size, offset + written) : old_size);
	*done += written;
#ifdef SOLVED_CLUSTERING
	if (!error)
		cache_write_behind(&inode->vnode.object, (offset + count - 1) >> PAGE_SHIFT);
#endif
	flusher_throttle();
	return error;
}

/* Only storing the inode cleans these pages, so the flusher's throttle does not cover them. */
static int limit_held_back(struct inode *inode)
{
	return cache_held_back > HELD_BACK_LIMIT && inode->map.dirty_count > 0 ? ufs_store(&inode->vnode) : 0;
}

int ufs_fill_mapped_hole(struct vnode *file, off_t offset)
{
	int error = ufs_may_change(volume_of(file));

	if (!error)
		error = limit_held_back(inode_of(file));
	return error ? error : ufs_fill_hole(inode_of(file), offset);
}

int ufs_write(struct vnode *file, const void *user, size_t count, off_t offset)
{
	const struct volume *volume = volume_of(file);
	struct inode *inode = inode_of(file);
	size_t done = 0;
	int error = ufs_may_change(volume);

	if (error || count == 0)
		return error;
	if (offset >= volume->largest_file)
		return -EFBIG;
	count = MIN(count, volume->largest_file - offset);

	error = limit_held_back(inode);
	vnode_mark_modified(file);

	while (!error && done < count && !(error = ufs_may_change(volume))) {
		const char *source = (const char *)user + done;
		off_t position = offset + done;
		size_t rest = count - done,
		       in_block = volume->super.block_size - (position & ~volume->super.block_mask);

		if (position + rest <= file->size)
			error = overwrite(inode, source, rest, position, &done);
		else if (position + in_block <= file->size)
			error = overwrite(inode, source, in_block, position, &done);
		else
			error = append(inode, source, MIN(rest, in_block), position, &done);
	}
	return done > 0 ? (int)done : error;
}

int ufs_truncate(struct vnode *file, off_t size)
{
	const struct volume *volume = volume_of(file);
	struct inode *inode = inode_of(file);
	int error = ufs_may_change(volume);

	if (error)
		return error;
	if (size > volume->largest_file)
		return -EFBIG;
	if (size > file->size) {
		error = ufs_grow(inode, size);
		flusher_throttle();
	} else if (size < file->size) {
		/* By convention a file does not end in a hole; but a full disk must not stop it shrinking. */
		if (size > 0)
			ufs_fill_hole(inode, size - 1);
		error = ufs_shrink(inode, size);
	}
	if (!error)
		vnode_mark_modified(file);
	return error;
}
