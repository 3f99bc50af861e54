/*
 * Mounting a UFS volume, and keeping it safe when things go wrong.
 *
 * The superblock's clean flag is cleared before anything else is written, and set after everything else has
 * been. In between, the maps of free space on the disk may be stale, so a volume found without the flag is
 * not written until fsck has rebuilt them.
 *
 * Metadata is written in an order that fsck can repair wherever it is cut off. If one of those writes fails,
 * the ones that depend on it must not follow. The volume is then stopped: it turns read-only, and the disk is
 * left as a power cut at that moment would have left it.
 */
#include "kern/ufs/volume.h"

#include "kern/core/kstat.h"
#include "kern/lib/format.h"
#include "kern/lib/string.h"
#include "kern/ufs/inode.h"
#include "kern/ufs/ufs.h"

#define COMPLAINT_LIMIT 20                  /* lines, so that one bad volume cannot flood the log */
#define LARGEST_FILE (((off_t)1 << 43) - 1) /* page and block numbers then fit in 31 bits */

COUNTER(damage_seen, "ufs.damage", "times that damaged metadata was met");
COUNTER(ordered_writes, "ufs.ordered_writes", "metadata writes that an operation waited for");

static struct volume *volume_at(struct mount *mount)
{
	return container_of(mount, struct volume, mount);
}

static int refuse(const struct volume *volume, const char *reason, int error)
{
	log_printf("ufs: %s: %s\n", volume->mount.disk->device.name, reason);
	return error;
}

int ufs_damaged(struct volume *volume, const char *kind, uint32_t number, const char *problem)
{
	damage_seen++;
	volume->needs_check = true;
	if (volume->complaints < COMPLAINT_LIMIT) {
		volume->complaints++;
		log_printf("ufs: %s: %s %u: %s; run fsck\n", volume->mount.disk->device.name, kind, number,
		           problem);
	}
	return -EIO;
}

int ufs_stop(struct volume *volume, const char *reason)
{
	if (!volume->mount.stopped)
		log_printf("ufs: %s: %s; the volume is now read-only and needs fsck\n",
		           volume->mount.disk->device.name, reason);
	volume->mount.stopped = true;
	volume->mount.flags |= MS_RDONLY;
	return -EIO;
}

int ufs_flush(struct volume *volume)
{
	return disk_backing_flush(&volume->disk) ? ufs_stop(volume, "the drive cannot flush its cache") : 0;
}

int ufs_barrier(struct volume *volume)
{
	return volume->mount.async ? 0 : ufs_flush(volume);
}

int ufs_commit_page(struct volume *volume, struct page *page)
{
	if (volume->mount.async)
		return 0;
	ordered_writes++;
	if (cache_write_page(page) != 0)
		return ufs_stop(volume, "cannot write metadata");
	return volume->mount.stopped ? -EIO : ufs_flush(volume);
}

int ufs_locate_on_disk(struct object *object, uint32_t index, struct extent *extent)
{
	const struct disk *disk = container_of(object->backing, struct disk_backing, backing)->disk;

	extent->sector = index * SECTORS_PER_PAGE;
	extent->bytes = MIN(disk->sectors - extent->sector, SECTORS_PER_PAGE) * SECTOR_SIZE;
	return 0;
}

static void metadata_lost(struct object *object)
{
	ufs_stop(container_of(object, struct volume, metadata), "cannot write metadata");
}

static const struct object_ops metadata_ops = { .locate = ufs_locate_on_disk, .data_lost = metadata_lost };

/* Reads, past the cache, what may be a superblock. The caller gets a page that starts with it. */
static int read_superblock(struct disk *disk, uint32_t offset, struct page **page)
{
	struct disk_segment piece = { .length = ROUND_UP(sizeof(struct ufs_superblock), SECTOR_SIZE) };

	if (disk->sectors < (offset + PAGE_SIZE) / SECTOR_SIZE)
		return -EINVAL;
	if (!(*page = piece.page = page_alloc()))
		return -ENOMEM;

	int error = disk_transfer(disk, DISK_READ, offset / SECTOR_SIZE, piece);

	if (error)
		page_release(*page);
	return error;
}

static bool holds_version2(struct disk *disk)
{
	struct page *page;

	if (read_superblock(disk, UFS2_SUPERBLOCK_OFFSET, &page) != 0)
		return false;

	bool found = ufs_is_version2(page_data(page));

	page_release(page);
	return found;
}

/* Why read_superblock() failed. */
static const char *read_problem(int error)
{
	if (error == -EINVAL)
		return "too small to hold a UFS volume";
	return error == -ENOMEM ? "out of memory" : "cannot read a superblock: input/output error";
}

/* Returns why `found` cannot be a superblock of `disk`, or null. */
static const char *find_problem(struct disk *disk, const struct ufs_superblock *found)
{
	if (found->magic != UFS_MAGIC && holds_version2(disk))
		return "UFS2 is not supported";
	return ufs_check_superblock(found, (uint64_t)disk->sectors * SECTOR_SIZE);
}

static int identify(struct disk *disk, char identifier[VOLUME_ID_LENGTH + 1], const char **problem)
{
	struct page *page;
	int error = read_superblock(disk, UFS_SUPERBLOCK_OFFSET, &page);

	if (error) {
		*problem = read_problem(error);
		return error;
	}

	const struct ufs_superblock *super = page_data(page);

	if (super->magic != UFS_MAGIC) {
		*problem = find_problem(disk, super);
		error = -EINVAL;
	}
	if (!ufs_is_version2(super))
		snprintf(identifier, VOLUME_ID_LENGTH + 1, "%08x%08x", super->id[0], super->id[1]);
	page_release(page);
	return error;
}

/* Returns why `found` cannot be the volume's superblock, or null. */
static const char *check_superblock(const struct volume *volume, const struct ufs_superblock *found)
{
	const struct ufs_superblock *known = &volume->super;
	const char *problem = find_problem(volume->mount.disk, found);

	if (problem)
		return problem;
	if (known->magic == UFS_MAGIC &&
	    (memcmp(found->id, known->id, sizeof(found->id)) != 0 || found->block_size != known->block_size ||
	     found->fragment_size != known->fragment_size ||
	     ufs_inode_count(found) != ufs_inode_count(known)))
		return "the volume was replaced while it was mounted";
	return NULL;
}

static void adopt_superblock(struct volume *volume, const struct ufs_superblock *super)
{
	uint64_t fan_out = super->addresses_per_block;
	uint64_t blocks = UFS_DIRECT + fan_out * (1 + fan_out * (1 + fan_out));

	memcpy(&volume->super, super, sizeof(*super));
	volume->mount.block_size = super->block_size;
	volume->largest_file = MIN((off_t)(blocks << super->block_shift) - 1, LARGEST_FILE);
	volume->reserved_fragments = super->data_fragments / 100 * super->reserved_percent;
	volume->needs_check = volume->mount.stopped = false;
	volume->complaints = 0;
}

static void close_volume(struct mount *mount)
{
	struct volume *volume = volume_at(mount);

	ufs_group_close(volume);
	ufs_summary_unload(volume);
	cache_truncate(&volume->metadata, 0);
}

static int reload_volume(struct mount *mount)
{
	struct volume *volume = volume_at(mount);
	struct page *page;
	int error = read_superblock(mount->disk, UFS_SUPERBLOCK_OFFSET, &page);

	if (error)
		return refuse(volume, read_problem(error), error);

	const char *problem = check_superblock(volume, page_data(page));

	if (!problem) {
		close_volume(mount);
		adopt_superblock(volume, page_data(page));
	}
	page_release(page);
	if (problem)
		return refuse(volume, problem, -EINVAL);
	error = ufs_summary_load(volume);
	if (error)
		return refuse(volume, error == -ENOMEM ? "out of memory" : "cannot read the summary array",
		              error);
	return 0;
}

static int open_volume(struct mount *mount)
{
	struct volume *volume = volume_at(mount);
	struct page *page;

	disk_backing_init(&volume->disk, mount->disk);
	object_init(&volume->metadata, &metadata_ops, &volume->disk.backing);
	sleep_lock_init(&volume->allocation_lock);

	int error = reload_volume(mount);

	if (error)
		return error;
	/* It is needed next in any case, and only here can a read error be told from damage. */
	error = ufs_get_inode_page(volume, UFS_ROOT_INODE, &page);
	if (error)
		return refuse(volume, error == -ENOMEM ? "out of memory" : "cannot read the root inode",
		              error);
	page_release(page);
	return 0;
}

static int write_superblock(struct volume *volume, bool clean)
{
	struct page *page;
	int error = cache_get(&volume->metadata, UFS_SUPERBLOCK_OFFSET / PAGE_SIZE, &page);

	if (error)
		return error;
	volume->super.clean = clean ? UFS_CLEAN : 0;
	ufs_stamp_superblock(&volume->super, clock_coarse_date.seconds);
	memcpy(page_data(page), &volume->super, sizeof(volume->super));
	cache_mark_dirty(page, 0, sizeof(volume->super));
	error = cache_write_page(page);
	page_release(page);
	return error ? ufs_stop(volume, "cannot write the superblock") : ufs_flush(volume);
}

static int begin_writing(struct mount *mount)
{
	struct volume *volume = volume_at(mount);
	const char *problem = ufs_check_writable(&volume->super);

	if (problem) {
		log_printf("ufs: %s: %s, so it can only be read\n", mount->disk->device.name, problem);
		return -EROFS;
	}
	if (volume->super.clean != UFS_CLEAN || volume->needs_check)
		return refuse(volume, "the volume is not clean; run fsck, or mount it read-only", -EUCLEAN);
	return write_superblock(volume, false);
}

static int end_writing(struct mount *mount, bool complete)
{
	struct volume *volume = volume_at(mount);

	if (!complete || volume->needs_check || mount->stopped)
		return refuse(volume, "not marked clean: it needs fsck", 0);

	/* The wide totals are not in the flag's sector, and a power cut may keep one without the other. */
	int error = write_superblock(volume, false);

	return error ? error : write_superblock(volume, true);
}

static int sync_volume(struct mount *mount)
{
	struct volume *volume = volume_at(mount);

	ufs_group_close(volume);

	int error = cache_write_object(&volume->metadata);

	return error ? error : ufs_flush(volume);
}

static void describe(struct mount *mount, struct statfs *status)
{
	const struct volume *volume = volume_at(mount);
	const struct ufs_superblock *super = &volume->super;
	uint32_t free = ufs_free_fragments(volume);

	status->f_type = UFS_MAGIC;
	status->f_bsize = super->block_size;
	status->f_frsize = super->fragment_size;
	status->f_blocks = super->data_fragments;
	status->f_bfree = free;
	status->f_bavail = free - MIN(free, volume->reserved_fragments);
	status->f_files = ufs_inode_count(super) - UFS_ROOT_INODE;
	status->f_ffree = super->totals.free_inodes;
	memcpy(status->f_fsid, super->id, sizeof(status->f_fsid));
}

struct filesystem ufs_filesystem = {
	.name = "ufs",
	.identify = identify,
	.mount_size = sizeof(struct volume),
	.root_number = UFS_ROOT_INODE,
	.open = open_volume,
	.close = close_volume,
	.reload = reload_volume,
	.begin_writing = begin_writing,
	.end_writing = end_writing,
	.sync = sync_volume,
	.describe = describe,
	.vnode_size = sizeof(struct inode),
	.prepare = ufs_prepare,
	.load = ufs_load,
	.store = ufs_store,
	.delete = ufs_delete,
	.forget = ufs_forget,
};
