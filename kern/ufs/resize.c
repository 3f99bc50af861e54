/*
 * Growing and shrinking files.
 *
 * The last block of a small file, its tail, is only as many fragments as its size calls for. That length is
 * stored nowhere, so the size and the space must always change together. A tail grows into the fragments
 * after it if they are free, and otherwise moves. Moving copies nothing: its pages are brought into the
 * cache, told their new sectors, and marked dirty.
 *
 * The disk may hold anything beyond a file's end, but in the cache those bytes are zero. So to zero what a
 * file gains, it is enough to mark that part dirty.
 */
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/ufs/inode.h"
#include "kern/vm/rmap.h"

COUNTER(tails_extended, "ufs.tails_extended", "tails that grew where they were");
COUNTER(tails_moved, "ufs.tails_moved", "tails that had to move in order to grow");

/* Some pages of one block, referenced so that they stay while its place on the disk changes. */
struct block_pages {
	struct page *pages[UFS_MAX_BLOCK / PAGE_SIZE];
	uint32_t first, end; /* counted from the start of the block */
};

static void release_pages(const struct block_pages *held)
{
	for (uint32_t i = held->first; i < held->end; i++)
		page_release(held->pages[i]);
}

/* Gets the pages with bytes `from` to `to` of the block that starts at `start` in the file. */
static int hold_pages(struct inode *inode, off_t start, uint32_t from, uint32_t to, struct block_pages *held)
{
	held->first = from / PAGE_SIZE;
	for (held->end = held->first; held->end * PAGE_SIZE < to; held->end++) {
		int error = cache_get(&inode->vnode.object, (start >> PAGE_SHIFT) + held->end,
		                      &held->pages[held->end]);

		if (error) {
			release_pages(held);
			return error;
		}
	}
	return 0;
}

/* Tells the pages that their block starts at `sector`, and dirties its bytes `from` to `to`. */
static void place_pages(const struct block_pages *held, uint32_t sector, uint32_t from, uint32_t to)
{
	for (uint32_t i = held->first; i < held->end; i++) {
		struct page *page = held->pages[i];
		uint32_t start = i * PAGE_SIZE, place = sector + i * SECTORS_PER_PAGE;
		uint32_t first = MAX(from, start), end = MIN(to, start + PAGE_SIZE);

		/* A write to the old place must be over before another file is given that. */
		if (page->sector != place)
			cache_wait_for_page(page);
		page->sector = place;
		if (first < end)
			cache_mark_dirty(page, first - start, end - first);
	}
}

/* Gives the tail, which is `block`, `fragments` in place of `had`. Changes *address if it has to move. */
static int lengthen_tail(struct inode *inode, uint32_t block, uint32_t had, uint32_t fragments,
                         uint32_t *address)
{
	struct volume *volume = volume_of(&inode->vnode);
	int error = ufs_extend_space(volume, *address + had, fragments - had);

	if (!error) {
		inode->vnode.sectors += ufs_sector(volume, fragments - had);
		tails_extended++;
	} else if (error == -ENOSPC) {
		struct wish wish = { .fragments = fragments, .address = *address, .room_to_grow = true };

		if (block > 0 && inode->addresses[block - 1] != 0) {
			wish.address = inode->addresses[block - 1] + volume->super.fragments_per_block;
			wish.continues_file = true;
		}
		error = ufs_allocate_for(inode, wish, address);
		tails_moved += !error;
	}
	return error;
}

/* While the inode on the disk points to the old place, no other file may have it. */
static void leave_tail(struct inode *inode, struct run tail)
{
	if (tail.address == inode->stored_tail && !inode->vnode.mount->async) {
		inode->old_tail = tail;
		inode->stored_tail = 0;
		inode->vnode.sectors -= ufs_sector(volume_of(&inode->vnode), tail.fragments);
	} else {
		ufs_free_for(inode, tail.address, tail.fragments);
	}
}

/*
 * Gives a block the space that it needs in a file of `size` bytes, and makes that the file's size. The pages
 * come first, so that nobody can read the new space before it is written, and nothing fails once it is taken.
 */
static int provide_block(struct inode *inode, uint32_t block, off_t size)
{
	struct vnode *vnode = &inode->vnode;
	struct volume *volume = volume_of(vnode);
	const struct ufs_superblock *super = &volume->super;
	off_t start = (off_t)block << super->block_shift;
	struct block_pages held;
	struct run old;
	int error = ufs_block_address(inode, block, &old.address);

	if (error)
		return error;
	old.fragments = old.address ? ufs_block_fragments(super, vnode->size, block) : 0;

	uint32_t address = old.address, fragments = ufs_block_fragments(super, size, block);
	uint32_t old_bytes = old.address ? MIN(vnode->size - start, super->block_size) : 0;
	uint32_t bytes = MIN(size - start, super->block_size);

	if ((error = hold_pages(inode, start, fragments > old.fragments ? 0 : old_bytes, bytes, &held)))
		return error;
	if (old.address == 0)
		error = ufs_add_block(inode, block, fragments, &address);
	else if (fragments > old.fragments)
		error = lengthen_tail(inode, block, old.fragments, fragments, &address);
	if (!error) {
		bool moved = old.address != 0 && address != old.address;

		place_pages(&held, ufs_sector(volume, address), moved ? 0 : old_bytes, bytes);
		vnode->size = size;
		vnode_mark_dirty(vnode);
		if (moved) {
			inode->addresses[block] = address;
			leave_tail(inode, old);
		}
	}
	release_pages(&held);
	return error;
}

int ufs_fill_hole(struct inode *inode, off_t offset)
{
	return provide_block(inode, offset >> volume_of(&inode->vnode)->super.block_shift, inode->vnode.size);
}

int ufs_grow(struct inode *inode, off_t size)
{
	struct vnode *vnode = &inode->vnode;
	const struct ufs_superblock *super = &volume_of(vnode)->super;
	off_t old_size = vnode->size, end_of_block = ROUND_UP(old_size, super->block_size);
	uint32_t old_sectors = vnode->sectors;
	int error = 0;

	if (object_is_mapped(&vnode->object))
		cache_zero_tail(&vnode->object, old_size);
	/* Only the last block may be partial. */
	if (old_size < end_of_block && end_of_block < size)
		error = provide_block(inode, old_size >> super->block_shift, end_of_block);
	if (!error)
		error = provide_block(inode, (size - 1) >> super->block_shift, size);
	if (error && (vnode->size != old_size || vnode->sectors != old_sectors) &&
	    ufs_shrink(inode, old_size) != 0)
		volume_of(vnode)->needs_check = true;
	return error;
}

static uint32_t blocks_in(const struct ufs_superblock *super, off_t size)
{
	return (size + super->block_size - 1) >> super->block_shift;
}

/* How many of a file's first `blocks` blocks lie under the inode's address `index`. */
static uint32_t blocks_under(const struct ufs_superblock *super, unsigned index, uint32_t blocks)
{
	uint64_t first = MIN(index, UFS_DIRECT), span = 1;

	for (unsigned tree = UFS_DIRECT; tree <= index; tree++) {
		first += tree > UFS_DIRECT ? span : 0;
		span *= super->addresses_per_block;
	}
	return blocks > first ? MIN(blocks - first, span) : 0;
}

/* Frees what a file of `old_size` bytes with the addresses `old` had beyond its present size. */
static int free_direct_blocks(struct inode *inode, const uint32_t *old, off_t old_size)
{
	const struct ufs_superblock *super = &volume_of(&inode->vnode)->super;
	off_t size = inode->vnode.size;
	uint32_t end = MIN(blocks_in(super, old_size), UFS_DIRECT);
	int error = 0;

	for (uint32_t block = size >> super->block_shift; !error && block < end; block++) {
		uint32_t had = ufs_block_fragments(super, old_size, block);
		uint32_t kept = ufs_block_fragments(super, size, block);

		if (block >= blocks_in(super, size))
			kept = 0;
		if (old[block] != 0 && had > kept)
			error = ufs_free_for(inode, old[block] + kept, had - kept);
	}
	return error;
}

/*
 * A tree that stays in part still points, on the disk, to the blocks that are cut from it. The allocation
 * lock keeps those from other files until it has been written.
 */
static int trim_tree(struct inode *inode, uint32_t address, unsigned depth, uint32_t keep)
{
	struct volume *volume = volume_of(&inode->vnode);

	sleep_lock_acquire(&volume->allocation_lock);

	int error = ufs_prune(inode, address, depth, keep);

	if (!error && !volume->mount.async)
		error = cache_write_object(&inode->map);
	error = error ? ufs_stop(volume, "cannot finish truncating a file") : ufs_barrier(volume);
	sleep_lock_release(&volume->allocation_lock);
	return error;
}

static int free_indirect_blocks(struct inode *inode, const uint32_t *old, uint32_t blocks)
{
	const struct ufs_superblock *super = &volume_of(&inode->vnode)->super;
	int error = 0;

	for (unsigned index = UFS_DIRECT; !error && index < UFS_ADDRESSES; index++) {
		unsigned depth = index - UFS_DIRECT + 1;

		if (old[index] == 0)
			continue;

		uint32_t keep = blocks_under(super, index, blocks);

		error = keep > 0 ? trim_tree(inode, old[index], depth, keep)
		                 : ufs_prune(inode, old[index], depth, 0);
	}
	return error;
}

/* The inode lets go of the space on the medium first, and only then is it freed. There is no way back. */
static int cut(struct inode *inode, off_t size)
{
	struct vnode *vnode = &inode->vnode;
	struct volume *volume = volume_of(vnode);
	uint32_t old[UFS_ADDRESSES], blocks = blocks_in(&volume->super, size);
	off_t old_size = vnode->size;

	vnode->size = size;
	if (object_is_mapped(&vnode->object))
		rmap_truncate(&vnode->object, size);
	cache_truncate(&vnode->object, size);
	memcpy(old, inode->addresses, sizeof(old));
	for (unsigned index = 0; index < UFS_ADDRESSES; index++) {
		if (old[index] != 0 && blocks_under(&volume->super, index, blocks) == 0)
			inode->addresses[index] = 0;
	}
	if (ufs_commit(inode) != 0)
		return ufs_stop(volume, "cannot finish truncating a file");

	int error = free_indirect_blocks(inode, old, blocks);

	if (!error)
		error = free_direct_blocks(inode, old, old_size);
	if (error)
		volume->needs_check = true;
	if (size == 0) {
		/* What a failure left here belongs to no file now, and must never be written. */
		cache_truncate(&inode->map, 0);
		vnode->sectors = 0;
	}
	vnode_mark_dirty(vnode);
	return error;
}

int ufs_shrink(struct inode *inode, off_t size)
{
	bool could_use_reserve = current->may_use_reserve;
	struct page *page;

	/* Deleting files is how a user makes room, so it must work when memory is short too. */
	current->may_use_reserve = true;

	int error = ufs_get_inode_page(volume_of(&inode->vnode), inode->vnode.number, &page);

	if (!error) {
		/* Indirect blocks that stay will be written, so all the data they point to must be, first. */
		if (size > 0 && !inode->vnode.mount->async)
			error = ufs_store(&inode->vnode);
		if (!error)
			error = cut(inode, size);
		page_release(page);
	}
	current->may_use_reserve = could_use_reserve;
	return error;
}
