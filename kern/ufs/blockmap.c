/*
 * The block map: from a block of a file to its place on the disk.
 *
 * The inode holds the addresses of the first 12 blocks, and the roots of three trees, one, two and three
 * levels deep, for the rest. Each node of a tree is an indirect block full of addresses. A zero at any level
 * is a hole. Every address is checked before it is followed, so a damaged one cannot lead into the metadata.
 */
#include "kern/core/kstat.h"
#include "kern/ufs/inode.h"

#define ADDRESS_SHIFT 2 /* log2(sizeof(uint32_t)) */
#define ADDRESSES_PER_PAGE (PAGE_SIZE >> ADDRESS_SHIFT)

COUNTER(indirect_steps, "ufs.indirect_steps", "indirect blocks consulted");

/* One place that holds an address. */
struct slot {
	uint32_t *address;
	struct page *page; /* referenced; null if the slot is in the inode */
	unsigned depth;    /* the levels of indirect blocks below it */
};

/* How many bits of a block's number each level of a tree uses up. */
static unsigned level_shift(const struct volume *volume)
{
	return volume->super.block_shift - ADDRESS_SHIFT;
}

static int check_address(struct inode *inode, uint32_t address, uint32_t fragments)
{
	struct volume *volume = volume_of(&inode->vnode);

	if (ufs_is_data(&volume->super, address, fragments))
		return 0;
	return ufs_damaged(volume, "inode", inode->vnode.number, "bad block address");
}

/* Gets the page with entry `entry` of the indirect block at `address`. */
static int get_map_page(struct inode *inode, uint32_t address, uint32_t entry, struct page **page)
{
	const struct volume *volume = volume_of(&inode->vnode);
	int error = check_address(inode, address, volume->super.fragments_per_block);

	indirect_steps++;
	return error ? error
	             : cache_get(&inode->map, ufs_block_page(volume, address) + entry / ADDRESSES_PER_PAGE,
	                         page);
}

static uint32_t *entry_in(const struct page *page, uint32_t entry)
{
	return (uint32_t *)page_data(page) + entry % ADDRESSES_PER_PAGE;
}

static void set_slot(struct inode *inode, const struct slot *slot, uint32_t address)
{
	*slot->address = address;
	if (slot->page)
		cache_mark_dirty(slot->page, (uintptr_t)slot->address % PAGE_SIZE, sizeof(address));
	vnode_mark_dirty(&inode->vnode);
}

static void release_slot(const struct slot *slot)
{
	if (slot->page)
		page_release(slot->page);
}

/* Goes down towards a block, as far as the slot with its address or the first zero on the way. */
static int find_slot(struct inode *inode, uint32_t block, struct slot *slot)
{
	unsigned shift = level_shift(volume_of(&inode->vnode)), depth = 1;

	if (block < UFS_DIRECT) {
		*slot = (struct slot){ .address = &inode->addresses[block] };
		return 0;
	}
	for (block -= UFS_DIRECT; depth < UFS_INDIRECT && block >> depth * shift != 0; depth++)
		block -= 1u << depth * shift;
	*slot = (struct slot){ .address = &inode->addresses[UFS_DIRECT + depth - 1], .depth = depth };

	while (slot->depth > 0 && *slot->address != 0) {
		uint32_t entry = block >> --slot->depth * shift & ((1u << shift) - 1),
		         address = *slot->address;

		release_slot(slot);

		int error = get_map_page(inode, address, entry, &slot->page);

		if (error)
			return error;
		slot->address = entry_in(slot->page, entry);
	}
	return 0;
}

int ufs_block_address(struct inode *inode, uint32_t block, uint32_t *address)
{
	const struct ufs_superblock *super = &volume_of(&inode->vnode)->super;
	off_t size = inode->vnode.size;
	struct slot slot;

	*address = 0;
	if ((off_t)block << super->block_shift >= size)
		return 0;

	int error = find_slot(inode, block, &slot);

	if (error)
		return error;
	*address = *slot.address;
	release_slot(&slot);
	return *address ? check_address(inode, *address, ufs_block_fragments(super, size, block)) : 0;
}

int ufs_allocate_for(struct inode *inode, struct wish wish, uint32_t *address)
{
	struct volume *volume = volume_of(&inode->vnode);

	wish.group = inode->vnode.number / volume->super.inodes_per_group;

	int error = ufs_allocate_space(volume, wish, address);

	if (!error)
		inode->vnode.sectors += ufs_sector(volume, wish.fragments);
	return error;
}

int ufs_free_for(struct inode *inode, uint32_t address, uint32_t fragments)
{
	struct volume *volume = volume_of(&inode->vnode);

	inode->vnode.sectors -= MIN(inode->vnode.sectors, ufs_sector(volume, fragments));
	return ufs_free_space(volume, address, fragments);
}

static int free_indirect_block(struct inode *inode, uint32_t address)
{
	const struct volume *volume = volume_of(&inode->vnode);

	for (uint32_t i = 0; i < volume->super.block_size / PAGE_SIZE; i++)
		cache_discard(&inode->map, ufs_block_page(volume, address) + i);
	return ufs_free_for(inode, address, volume->super.fragments_per_block);
}

/* It is all zeros on the medium before anything points to it. So the levels of a tree need no order later. */
static int make_indirect_block(struct inode *inode, struct wish wish, uint32_t *address)
{
	struct volume *volume = volume_of(&inode->vnode);
	int error = ufs_allocate_for(inode, wish, address);

	if (error)
		return error;
	for (uint32_t i = 0; !error && i < volume->super.block_size / PAGE_SIZE; i++) {
		struct page *page;

		error = cache_get_for_overwrite(&inode->map, ufs_block_page(volume, *address) + i, &page);
		if (error)
			break;
		cache_mark_dirty(page, 0, PAGE_SIZE);
		if (!volume->mount.async)
			error = cache_write_page(page);
		page_release(page);
	}
	if (!error)
		error = ufs_barrier(volume);
	if (error)
		free_indirect_block(inode, *address);
	return error;
}

int ufs_add_block(struct inode *inode, uint32_t block, uint32_t fragments, uint32_t *address)
{
	struct volume *volume = volume_of(&inode->vnode);
	uint32_t whole = volume->super.fragments_per_block;
	struct slot slot;

	*address = 0;

	int error = block > 0 ? ufs_block_address(inode, block - 1, address) : 0;

	/* Each turn fills the first zero on the way down, next to what came before it. */
	while (!error && !(error = find_slot(inode, block, &slot))) {
		struct wish wish = { .fragments = fragments,
			             .address = *address ? *address + whole : 0,
			             .continues_file = *address != 0 };

		if (*slot.address != 0)
			error = ufs_damaged(volume, "inode", inode->vnode.number,
			                    "block address past the end");
		else if (slot.depth > 0)
			error = make_indirect_block(inode, wish, address);
		else
			error = ufs_allocate_for(inode, wish, address);
		if (!error)
			set_slot(inode, &slot, *address);
		release_slot(&slot);
		if (slot.depth == 0)
			break;
	}
	return error;
}

int ufs_prune(struct inode *inode, uint32_t address, unsigned depth, uint32_t keep)
{
	const struct volume *volume = volume_of(&inode->vnode);

	if (depth == 0)
		return ufs_free_for(inode, address, volume->super.fragments_per_block);

	unsigned shift = (depth - 1) * level_shift(volume);
	uint32_t entry = keep >> shift, keep_below = keep & ((1u << shift) - 1);
	int error = 0;

	while (!error && entry < volume->super.addresses_per_block) {
		struct slot slot;

		if ((error = get_map_page(inode, address, entry, &slot.page)))
			break;
		slot.address = entry_in(slot.page, entry);
		do {
			uint32_t child = *slot.address;

			if (child != 0 && keep > 0 && keep_below == 0)
				set_slot(inode, &slot, 0);
			if (child != 0)
				error = ufs_prune(inode, child, depth - 1, keep_below);
			keep_below = 0;
			slot.address++;
		} while (!error && ++entry % ADDRESSES_PER_PAGE != 0);
		release_slot(&slot);
	}
	return error || keep > 0 ? error : free_indirect_block(inode, address);
}

static int locate_data(struct object *object, uint32_t index, struct extent *extent)
{
	struct inode *inode = container_of(object, struct inode, vnode.object);
	const struct volume *volume = volume_of(&inode->vnode);
	unsigned pages_shift = volume->super.block_shift - PAGE_SHIFT;
	off_t rest = inode->vnode.size - ((off_t)index << PAGE_SHIFT);
	uint32_t address;

	*extent = (struct extent){ 0 };
	if (inode->data_lost)
		return -EIO; /* a new block that was never written still holds some other file's data */
	if (rest <= 0)
		return 0;

	int error = ufs_block_address(inode, index >> pages_shift, &address);

	if (!error && address != 0) {
		extent->sector =
		        ufs_sector(volume, address) + (index & ((1u << pages_shift) - 1)) * SECTORS_PER_PAGE;
		extent->bytes = MIN(rest, PAGE_SIZE);
	}
	return error;
}

static void note_loss(struct inode *inode)
{
	inode->data_lost = true;
	ufs_stop(volume_of(&inode->vnode), "cannot write a file's contents");
}

static void data_lost(struct object *object)
{
	note_loss(container_of(object, struct inode, vnode.object));
}

static void map_lost(struct object *object)
{
	note_loss(container_of(object, struct inode, map));
}

const struct object_ops ufs_data_ops = { .locate = locate_data, .data_lost = data_lost };
const struct object_ops ufs_map_ops = { .locate = ufs_locate_on_disk,
	                                .data_lost = map_lost,
	                                .holds_back = true };
