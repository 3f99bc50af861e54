/*
 * Mounted volumes. Every volume is opened read-only, and writing is begun and ended as a separate step. So
 * mounting, remounting, unmounting and shutting down are all made of the same few moves.
 *
 * One lock lets only one of them, or a sync, run at a time. It is taken before any vnode's lock.
 */
#include "kern/fs/mount.h"

#include "kern/core/log.h"
#include "kern/lib/string.h"
#include "kern/vm/heap.h"

#define KEPT_FLAGS (MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_NOATIME) /* MS_RDONLY follows what happens */

struct list mounts = LIST_INIT(mounts);
struct vnode *root_vnode;

static struct list filesystems = LIST_INIT(filesystems);
static struct sleep_lock mounts_lock = { .queue = WAIT_QUEUE_INIT(mounts_lock.queue) };

void filesystem_register(struct filesystem *filesystem)
{
	list_append(&filesystems, &filesystem->link);
}

static int begin_writing(struct mount *mount)
{
	mount->disk->mounted_writable = true;

	int error = mount->filesystem->begin_writing(mount);

	if (error)
		mount->disk->mounted_writable = false;
	else
		mount->flags &= ~MS_RDONLY;
	return error;
}

static int sync_volume(struct mount *mount)
{
	int error = vnodes_store(mount);
	int later_error = mount->filesystem->sync(mount);

	return error ? error : later_error;
}

/* The volume ends up read-only even if this fails; it is then not marked clean. */
static int end_writing(struct mount *mount)
{
	if (!mount->disk->mounted_writable)
		return 0;
	mount->flags |= MS_RDONLY;

	/* A shortage of memory must not leave a sound volume marked as needing fsck. */
	bool could_use_reserve = current->may_use_reserve;
	current->may_use_reserve = true;

	int error = vnodes_settle(mount);
	int later_error = mount->filesystem->sync(mount);

	if (!error)
		error = later_error;
	later_error = mount->filesystem->end_writing(mount, !error && !vnodes_include_removed(mount));
	mount->disk->mounted_writable = false;
	mount->stopped |= error != 0; /* there will be no other chance to write it */
	current->may_use_reserve = could_use_reserve;
	return error ? error : later_error;
}

/* Nothing but `root` may refer to the volume. */
static void close_volume(struct mount *mount)
{
	end_writing(mount);
	if (mount->root)
		vnode_release(mount->root);
	vnodes_discard(mount);
	mount->filesystem->close(mount);
	mount->disk->mounted = false;
	heap_free(mount);
}

static int open_volume(const struct filesystem *filesystem, struct disk *disk, uint32_t flags, bool async,
                       struct mount **opened)
{
	list_for_each (struct mount, other, &mounts, link) {
		if (disks_overlap(other->disk, disk))
			return -EBUSY;
	}

	struct mount *mount = heap_alloc_zeroed(filesystem->mount_size);

	if (!mount)
		return -ENOMEM;
	mount->filesystem = filesystem;
	mount->disk = disk;
	mount->flags = (flags & KEPT_FLAGS) | MS_RDONLY;
	mount->async = async;
	sleep_lock_init(&mount->rename_lock);
	list_init(&mount->vnodes);
	list_init(&mount->dirty_vnodes);
	disk->mounted = true;

	int error = filesystem->open(mount);

	if (!error)
		error = vnode_get(mount, filesystem->root_number, &mount->root);
	if (!error && !(flags & MS_RDONLY))
		error = begin_writing(mount);
	if (error)
		close_volume(mount);
	else
		*opened = mount;
	return error;
}

static int mount_as_root(const struct filesystem *filesystem, struct disk *disk)
{
	struct mount *mount;

	sleep_lock_acquire(&mounts_lock);

	int error = open_volume(filesystem, disk, MS_RDONLY, false, &mount);

	if (error) {
		log_printf("root: cannot mount %s%s\n", disk->device.name,
		           error == -ENOMEM ? ": out of memory" : ", for the reason above");
	} else {
		log_printf("root: %s, %s\n", disk->device.name, filesystem->name);
		list_append(&mounts, &mount->link);
		root_vnode = mount->root;
	}
	sleep_lock_release(&mounts_lock);
	return error;
}

static bool has_partitions(const struct disk *disk)
{
	list_for_each (struct device, device, &devices, link) {
		if (device->disk && device->disk != disk && device->disk->whole == disk)
			return true;
	}
	return false;
}

/* Logs why not, if not. Sets *suspect if the volume may be there all the same. */
static bool holds_volume(const struct filesystem *filesystem, struct disk *disk, const char *identifier,
                         const struct disk **suspect)
{
	char found[VOLUME_ID_LENGTH + 1] = "";
	const char *problem;
	int error = filesystem->identify(disk, found, &problem);
	bool matches = strcmp(found, identifier) == 0;

	if (!error && matches)
		return true;
	if (error && (matches || error != -EINVAL))
		*suspect = disk;

	if (!error)
		log_printf("root: passing over %s, which holds volume %s\n", disk->name, found);
	else if (matches)
		log_printf("root: passing over %s: the right identifier, but a damaged superblock\n",
		           disk->name);
	else if (error != -EINVAL || !has_partitions(disk))
		log_printf("root: passing over %s: %s%s\n", disk->name, problem,
		           error == -EINVAL && disk->whole == disk ? ", and no usable partition" : "");
	return false;
}

int mount_root(const char *identifier, const char *drive)
{
	const struct disk *suspect = NULL;
	bool any_disk = false;

	if (strlen(identifier) != VOLUME_ID_LENGTH) {
		log_printf("root: the boot line must name a volume by 16 hex digits, not by \"%s\"\n",
		           identifier);
		return -EINVAL;
	}
	list_for_each (struct device, device, &devices, link) {
		if (!device->disk || strncmp(device->name, drive, strlen(drive)) != 0)
			continue;
		any_disk = true;
		list_for_each (struct filesystem, filesystem, &filesystems, link) {
			if (holds_volume(filesystem, device->disk, identifier, &suspect))
				return mount_as_root(filesystem, device->disk);
		}
	}
	if (suspect)
		log_printf("root: cannot reach volume %s, which may be on %s\n", identifier, suspect->name);
	else if (any_disk)
		log_printf("root: no disk holds volume %s\n", identifier);
	else
		log_printf("root: no disk holds volume %s: found no drive%s%s\n", identifier,
		           *drive ? " named " : "", drive);
	return -ENODEV;
}

static const struct filesystem *find_filesystem(const char *name)
{
	list_for_each (struct filesystem, filesystem, &filesystems, link) {
		if (strcmp(filesystem->name, name) == 0)
			return filesystem;
	}
	return NULL;
}

/* The directory's lock keeps it from being removed between the check and the covering. */
static int cover(struct vnode *dir, struct mount *mount)
{
	int error = 0;

	vnode_lock(dir);
	if (dir->links == 0) {
		error = -ENOENT;
	} else if (dir->mounted_here) {
		error = -EBUSY;
	} else {
		mount->covered = vnode_hold(dir);
		dir->mounted_here = mount;
		list_append(&mounts, &mount->link);
	}
	vnode_unlock(dir);
	return error;
}

int mount_volume(const char *type, struct disk *disk, struct vnode *dir, uint32_t flags, bool async)
{
	const struct filesystem *filesystem = find_filesystem(type);
	struct mount *mount;

	if (!filesystem)
		return -ENODEV;
	sleep_lock_acquire(&mounts_lock);

	int error = open_volume(filesystem, disk, flags, async, &mount);

	if (!error && (error = cover(dir, mount)))
		close_volume(mount);
	sleep_lock_release(&mounts_lock);
	return error;
}

static int change_access(struct mount *mount, bool read_only)
{
	if (!mount->disk->mounted_writable) {
		int error = mount->filesystem->reload(mount);

		if (!error)
			error = vnodes_reload(mount);
		return error || read_only ? error : begin_writing(mount);
	}
	if (!read_only)
		return mount->stopped ? -EUCLEAN : 0;
	if (mount->stopped) {
		end_writing(mount);
		return 0;
	}
	return mount->writers > 0 || vnodes_include_removed(mount) ? -EBUSY : end_writing(mount);
}

int mount_change(struct mount *mount, uint32_t flags, bool async)
{
	sleep_lock_acquire(&mounts_lock);

	int error = change_access(mount, flags & MS_RDONLY);

	if (!error) {
		bool was_async = mount->async;

		mount->flags = (flags & KEPT_FLAGS) | (mount->flags & MS_RDONLY);
		mount->async = async;
		/* Ordered writes keep a volume sound only if it is sound to begin with. */
		if (was_async && !async && mount->disk->mounted_writable)
			error = sync_volume(mount);
	}
	sleep_lock_release(&mounts_lock);
	return error;
}

static int check_removable(struct mount *mount)
{
	/* Another task may have removed it while this one waited for the lock. */
	list_for_each (struct mount, other, &mounts, link) {
		if (other == mount)
			return mount->covered && vnodes_count_references(mount) == 1 ? 0 : -EBUSY;
	}
	return -EINVAL;
}

int mount_remove(struct mount *mount)
{
	sleep_lock_acquire(&mounts_lock);

	int error = check_removable(mount);

	if (!error) {
		struct vnode *covered = mount->covered;

		/* Hidden first, so that no path can lead into it while it is being written. */
		covered->mounted_here = NULL;
		list_remove(&mount->link);
		close_volume(mount);
		vnode_release(covered);
	}
	sleep_lock_release(&mounts_lock);
	return error;
}

void mount_describe(struct mount *mount, struct statfs *status)
{
	*status = (struct statfs){ .f_namelen = NAME_MAX };
	status->f_flags = mount->flags & MS_RDONLY ? ST_RDONLY : 0;
	mount->filesystem->describe(mount, status);
}

int mount_sync(struct mount *mount)
{
	cache_write_down_to(0);
	sleep_lock_acquire(&mounts_lock);

	int error = mount->disk->mounted_writable ? sync_volume(mount) : 0;

	sleep_lock_release(&mounts_lock);
	return mount->stopped ? -EIO : error;
}

static void for_writable_volumes(int (*action)(struct mount *))
{
	/* All the data goes first, so that one flush of each drive serves every file. */
	cache_write_down_to(0);
	sleep_lock_acquire(&mounts_lock);
	list_for_each (struct mount, mount, &mounts, link) {
		if (mount->disk->mounted_writable)
			action(mount);
	}
	sleep_lock_release(&mounts_lock);
}

void mounts_sync(void)
{
	for_writable_volumes(sync_volume);
}

int mounts_shut_down(void)
{
	int error = 0;

	for_writable_volumes(end_writing);
	list_for_each (struct mount, mount, &mounts, link) {
		if (mount->stopped) {
			log_printf("%s: a write FAILED, so recent changes there may be lost\n",
			           mount->disk->name);
			error = -EIO;
		}
	}
	return error;
}
