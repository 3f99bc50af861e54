/*
 * Inodes: from the disk to memory and back.
 *
 * A block's address must not reach the disk before the block's contents do, or after a power cut the file
 * would show whatever the block held before. Yet a sector holds four inodes, and may be written at any moment
 * for the sake of any of them. So a file works on a copy of its inode, and that is stored into the cached
 * sector only when all it points to is on the medium:
 *
 *	data  ->  indirect blocks  ->  inode
 *
 * Whatever is in a cached inode sector is therefore always safe to write. Indirect blocks have no second
 * copy; instead they are in an object of their own, which the cache never writes unasked.
 */
#include "kern/ufs/inode.h"

#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/ufs/directory.h"
#include "kern/ufs/symlink.h"
#ifdef SOLVED_DIRHASH
#include "kern/ufs/index.h"
#endif

#define INODES_PER_PAGE (PAGE_SIZE / sizeof(struct ufs_inode))
#define NANOSECONDS_PER_SECOND 1000000000
#define DELETION_READS 4

COUNTER(inodes_stored, "ufs.inodes_stored", "inodes copied back to their disk blocks");

static const struct vnode_ops operations = {
	.fill_hole = ufs_fill_mapped_hole,
	.read = ufs_read,
	.write = ufs_write,
	.truncate = ufs_truncate,
	.sync = ufs_fsync,
	.lookup = ufs_lookup,
	.list = ufs_list,
	.create = ufs_create,
	.link = ufs_link,
	.remove = ufs_remove,
	.rename = ufs_rename,
#ifdef SOLVED_SYMLINKS
	.read_link = ufs_read_link,
#endif
};

void ufs_prepare(struct vnode *vnode)
{
	struct backing *backing = &volume_of(vnode)->disk.backing;

	vnode->ops = &operations;
	object_init(&vnode->object, &ufs_data_ops, backing);
	object_init(&inode_of(vnode)->map, &ufs_map_ops, backing);
}

void ufs_forget(struct vnode *vnode)
{
#ifdef SOLVED_DIRHASH
	index_drop(inode_of(vnode));
#endif
	cache_invalidate(&vnode->object);
	cache_truncate(&inode_of(vnode)->map, 0);
}

int ufs_get_inode_page(struct volume *volume, uint32_t number, struct page **page)
{
	const struct ufs_superblock *super = &volume->super;
	uint32_t first = ufs_block_page(volume, ufs_inode_block(super, number));

	return cache_get(&volume->metadata,
	                 first + (number & (super->inodes_per_block - 1)) / INODES_PER_PAGE, page);
}

static struct ufs_inode *slot_in(const struct page *page, uint32_t number)
{
	return (struct ufs_inode *)page_data(page) + number % INODES_PER_PAGE;
}

/* Returns why this cannot be the inode of a file that has a name, or null. */
static const char *check_inode(const struct volume *volume, const struct ufs_inode *slot, uint32_t number)
{
	if (slot->mode == 0 || slot->links <= 0)
		return "it has a name, but is free";
	if (slot->size > (uint64_t)volume->largest_file)
		return "impossible size";
	if (number == UFS_ROOT_INODE && !S_ISDIR(slot->mode))
		return "the root is not a directory";

	switch (ufs_inode_type(slot)) {
	case UFS_DIRECTORY:
		return slot->size == 0 || slot->size % UFS_CHUNK || slot->size > UFS_LARGEST_DIRECTORY
		               ? "impossible size for a directory"
		               : NULL;
	case UFS_SYMLINK:
		return slot->size >= PATH_MAX ? "impossible size for a symbolic link" : NULL;
	case UFS_REGULAR:
	case UFS_FIFO:
	case UFS_CHARACTER:
	case UFS_BLOCK:
	case UFS_SOCKET:
		return NULL;
	}
	return "unknown type of file";
}

static void note_stored_tail(struct inode *inode)
{
	const struct vnode *vnode = &inode->vnode;
	uint64_t last = (uint64_t)(vnode->size - 1) >> volume_of(vnode)->super.block_shift;

	inode->stored_tail = last < UFS_DIRECT ? inode->addresses[last] : 0;
}

static struct timestamp make_timestamp(uint32_t seconds, uint32_t nanoseconds)
{
	return (struct timestamp){ seconds, nanoseconds < NANOSECONDS_PER_SECOND ? nanoseconds : 0 };
}

static void decode(struct inode *inode, const struct ufs_inode *slot)
{
	struct vnode *vnode = &inode->vnode;

	vnode->mode = slot->mode;
	vnode->links = slot->links;
	vnode->uid = slot->uid;
	vnode->gid = slot->gid;
	vnode->size = slot->size;
	vnode->sectors = slot->sectors;
	vnode->device = S_ISCHR(slot->mode) || S_ISBLK(slot->mode) ? slot->device : 0;
	vnode->accessed = make_timestamp(slot->atime, slot->atime_nanoseconds);
	vnode->modified = make_timestamp(slot->mtime, slot->mtime_nanoseconds);
	vnode->changed = make_timestamp(slot->ctime, slot->ctime_nanoseconds);
	memcpy(inode->addresses, slot->link, sizeof(inode->addresses));
	note_stored_tail(inode);
	inode->old_tail.fragments = 0;
	inode->data_lost = false;
	inode->first_room = 0;
}

/* The fields that Metrix has no use for are left as they are, until the inode is freed. */
static void encode(struct inode *inode, struct ufs_inode *slot)
{
	const struct vnode *vnode = &inode->vnode;

	if (vnode->mode == 0) {
		*slot = (struct ufs_inode){ .generation = slot->generation + 1 };
		return;
	}
	slot->mode = vnode->mode;
	slot->links = vnode->links;
	slot->uid = vnode->uid;
	slot->gid = vnode->gid;
	slot->size = vnode->size;
	slot->sectors = vnode->sectors;
	slot->atime = vnode->accessed.seconds;
	slot->atime_nanoseconds = vnode->accessed.nanoseconds;
	slot->mtime = vnode->modified.seconds;
	slot->mtime_nanoseconds = vnode->modified.nanoseconds;
	slot->ctime = vnode->changed.seconds;
	slot->ctime_nanoseconds = vnode->changed.nanoseconds;
	memcpy(slot->link, inode->addresses, sizeof(inode->addresses));
	note_stored_tail(inode);
}

int ufs_load(struct vnode *vnode)
{
	struct volume *volume = volume_of(vnode);
	struct page *page;
	int error = ufs_get_inode_page(volume, vnode->number, &page);

	if (error)
		return error;

	const struct ufs_inode *slot = slot_in(page, vnode->number);
	const char *problem = check_inode(volume, slot, vnode->number);

	if (!problem && vnode->mode != 0 && (vnode->mode ^ slot->mode) & S_IFMT)
		problem = "its type changed while it was in use";
	if (!problem)
		decode(inode_of(vnode), slot);
	page_release(page);
	return problem ? ufs_damaged(volume, "inode", vnode->number, problem) : 0;
}

/* Writes all that the inode points to. */
static int write_contents(struct inode *inode)
{
	struct volume *volume = volume_of(&inode->vnode);
	int error = cache_write_object(&inode->vnode.object);

	/* The indirect blocks of an emptied file are about to be freed, and may point to unwritten data. */
	if (inode->vnode.size == 0)
		return error;
	if (!error)
		error = ufs_barrier(volume);
	if (error || volume->mount.stopped)
		return -EIO;
	error = cache_write_object(&inode->map);
	return error ? error : ufs_barrier(volume);
}

static int store_in(struct inode *inode, struct page *page, bool commit)
{
	struct vnode *vnode = &inode->vnode;
	struct volume *volume = volume_of(vnode);
	int error = write_contents(inode);

	cache_wait_for_page(page); /* or the disk could be given half an inode */
	if (error || volume->mount.stopped)
		return -EIO;
	encode(inode, slot_in(page, vnode->number));
	cache_mark_dirty(page, vnode->number % INODES_PER_PAGE * sizeof(struct ufs_inode),
	                 sizeof(struct ufs_inode));
	/* A mapping takes no lock, and may have dirtied a page meanwhile. A clean vnode's pages get dropped.
	 */
	if (vnode->object.dirty_count == 0 && vnode->object.writing_count == 0)
		vnode_mark_clean(vnode);
	inodes_stored++;

	struct run old_tail = inode->old_tail;

	inode->old_tail.fragments = 0;
	if (commit || old_tail.fragments > 0)
		error = ufs_commit_page(volume, page);
	if (!error && old_tail.fragments > 0)
		ufs_free_space(volume, old_tail.address, old_tail.fragments);
	return error;
}

static int store(struct inode *inode, bool commit)
{
	struct page *page;
	int error = ufs_get_inode_page(volume_of(&inode->vnode), inode->vnode.number, &page);

	if (error)
		return error;
	error = store_in(inode, page, commit);
	page_release(page);
	return error;
}

static bool is_written_to(const struct volume *volume)
{
	return volume->mount.disk->mounted_writable && !volume->mount.stopped;
}

int ufs_store(struct vnode *vnode)
{
	if (is_written_to(volume_of(vnode)))
		return store(inode_of(vnode), false);
	/*
	 * The inode never can be stored, and must not stay in memory for that. Overwritten data may be saved.
	 */
	cache_write_object(&vnode->object);
	vnode_mark_clean(vnode);
	return 0;
}

int ufs_commit(struct inode *inode)
{
	vnode_mark_dirty(&inode->vnode);
	/* A deleted file will be gone before the flusher comes. */
	return inode->vnode.mount->async && inode->vnode.mode != 0 ? 0 : store(inode, true);
}

int ufs_fsync(struct vnode *vnode)
{
	struct volume *volume = volume_of(vnode);
	struct inode *inode = inode_of(vnode);
	struct page *page;

	if (volume->mount.stopped)
		return -EIO;
	if (!volume->mount.disk->mounted_writable)
		return 0;

	int error = ufs_get_inode_page(volume, vnode->number, &page);

	if (error)
		return error;
	error = store_in(inode, page, false);
	if (!error)
		error = cache_write_page(page);
	if (!error)
		error = ufs_flush(volume);
	page_release(page);

	bool failed_earlier = inode->failures_reported != vnode->object.failed_writes;

	inode->failures_reported = vnode->object.failed_writes;
	return failed_earlier || volume->mount.stopped ? -EIO : error;
}

/* A wrong map must not cost a file its inode. Returns -EEXIST if that is in use. */
static int check_unused(struct volume *volume, uint32_t number)
{
	struct page *page;
	int error = ufs_get_inode_page(volume, number, &page);

	if (error)
		return error;
	error = slot_in(page, number)->mode == 0 ? 0 : -EEXIST;
	page_release(page);
	return error;
}

int ufs_new_inode(struct vnode *dir, const struct new_file *file, struct inode **created)
{
	struct volume *volume = volume_of(dir);
	struct vnode *vnode;
	uint32_t number;
	int error = ufs_allocate_number(volume, dir->number, S_ISDIR(file->mode), &number);

	if (error)
		return error;
	error = check_unused(volume, number);
	if (!error)
		error = vnode_create(dir->mount, number, &vnode);
	if (error == -EEXIST)
		return ufs_damaged(volume, "inode", number, "it is in use, but marked as free");
	if (error) {
		ufs_free_number(volume, number, S_ISDIR(file->mode));
		return error;
	}
	*created = inode_of(vnode);
	vnode->mode = file->mode;
	vnode->uid = file->uid;
	vnode->gid = file->gid;
	vnode->accessed = vnode->modified = vnode->changed = clock_coarse_date;
	if (S_ISCHR(file->mode) || S_ISBLK(file->mode))
		(*created)->addresses[0] = vnode->device = file->device;
	return 0;
}

/* A failed read is tried again, because fsck would give an inode that stays a name in lost+found. */
static int erase(struct vnode *vnode, bool has_addresses)
{
	struct page *page;
	int error = -EIO;

	for (int reads = 0; error == -EIO && reads < DELETION_READS; reads++)
		error = ufs_get_inode_page(volume_of(vnode), vnode->number, &page);
	if (error)
		return error;
	error = has_addresses ? ufs_shrink(inode_of(vnode), 0) : ufs_commit(inode_of(vnode));
	page_release(page);
	return error;
}

/* The inode is zeroed on the disk before its space or its number can go to another file. */
void ufs_delete(struct vnode *vnode)
{
	struct volume *volume = volume_of(vnode);
	const struct ufs_inode summary = { .mode = vnode->mode, .size = vnode->size };
	bool could_use_reserve = current->may_use_reserve;
	/* MS_RDONLY is not asked: a volume that is being shut down first lets a removal finish. */
	int error = is_written_to(volume) ? 0 : -EROFS;

	current->may_use_reserve = true; /* nobody could be told of a failure, or would try again */
	vnode->mode = 0;
	if (!error)
		error = erase(vnode, ufs_has_addresses(&volume->super, &summary));
	if (error)
		volume->needs_check = true;
	else
		ufs_free_number(volume, vnode->number, S_ISDIR(summary.mode));
	current->may_use_reserve = could_use_reserve;
}
