/*
 * The mount table. Every volume is opened read-only, and writing is begun and ended as a separate step. So
 * mounting, remounting, unmounting and shutting down are all made of the same few steps.
 *
 * One lock lets only one of them, or a sync, run at a time. It is taken before any vnode's lock.
 */
#include "kern/core/log.h"
#include "kern/fs/vnode.h"
#include "kern/vm/heap.h"

struct list mounts = LIST_INIT(mounts);
struct vnode *root_vnode;

static struct sleep_lock mounts_lock = { .queue = WAIT_QUEUE_INIT(mounts_lock.queue) };

/* Whether a file that has lost its last name is still in use. Its space is not free until it is closed. */
static bool has_removed_files(struct mount *mount)
{
	list_for_each (struct vnode, vnode, &mount->vnodes, mount_link)
		if (vnode->links == 0)
			return true;
	return false;
}

static int begin_writing(struct mount *mount)
{
	int error = mount->filesystem->begin_writing(mount);

	mount->writing = !error;
	if (!error)
		mount->flags &= ~MS_RDONLY;
	return error;
}

/* Writes the dirty vnodes, and then what the filesystem itself holds. */
static int sync_volume(struct mount *mount)
{
	int error = mount->writing ? vnodes_flush(mount, FLUSH_DIRTY) : 0;
	int later_error = mount->writing ? mount->filesystem->sync(mount) : 0;

	return error ? error : later_error;
}

/* The volume ends up read-only even if this fails; it is then not marked clean. */
static int end_writing(struct mount *mount)
{
	bool could_use_reserve = current->may_use_reserve;

	if (!mount->writing)
		return 0;
	mount->flags |= MS_RDONLY;       /* so that no new change starts */
	current->may_use_reserve = true; /* lack of memory must not leave a sound volume in need of fsck */

	/* A call that was under way may dirty a vnode that the first pass has left, so a second follows. */
	int error = vnodes_flush(mount, FLUSH_ALL);
	int later_error = sync_volume(mount);

	if (!error)
		error = later_error;
	later_error = mount->filesystem->end_writing(mount, !error && !has_removed_files(mount));
	mount->writing = false;
	mount->stopped |= error != 0; /* there will be no other chance to write what is left */
	current->may_use_reserve = could_use_reserve;
	return error ? error : later_error;
}

/* Undoes the filesystem's `mount`, and frees the mount. Nothing but `root` may refer to the volume. */
static void close_volume(struct mount *mount)
{
	end_writing(mount);
	vnode_release(mount->root);
	vnodes_flush(mount, FLUSH_INVALIDATE);
	mount->filesystem->unmount(mount);
	heap_free(mount);
}

/* Makes `dir` the mount point. Its lock keeps it from being removed between the check and the change. */
static int cover(struct vnode *dir, struct mount *mount)
{
	vnode_lock(dir);

	int error = dir->links == 0 ? -ENOENT : dir->mounted_here ? -EBUSY : 0;

	if (!error) {
		mount->covered = vnode_hold(dir);
		dir->mounted_here = mount;
	}
	vnode_unlock(dir);
	return error;
}

int mount_volume(const struct filesystem *filesystem, struct device *device, struct vnode *dir,
                 uint32_t flags, bool async)
{
	struct mount *mount = heap_alloc_zeroed(filesystem->mount_size);

	if (!mount)
		return -ENOMEM;
	*mount = (struct mount){ .filesystem = filesystem, .flags = flags | MS_RDONLY, .async = async };
	sleep_lock_init(&mount->rename_lock);
	list_init(&mount->vnodes);
	list_init(&mount->dirty_vnodes);
	sleep_lock_acquire(&mounts_lock);

	int error = filesystem->mount(mount, device);

	if (error)
		heap_free(mount);
	else if ((!(flags & MS_RDONLY) && (error = begin_writing(mount))) ||
	         (dir && (error = cover(dir, mount))))
		close_volume(mount);
	else
		list_append(&mounts, &mount->link);
	if (!error && !dir)
		root_vnode = mount->root;
	sleep_lock_release(&mounts_lock);
	return error;
}

static int change_access(struct mount *mount, bool read_only)
{
	if (!mount->writing) {
		int error = mount->filesystem->reload(mount);

		if (!error)
			error = vnodes_flush(mount, FLUSH_INVALIDATE);
		return error || read_only ? error : begin_writing(mount);
	}
	if (!read_only)
		return mount->stopped ? -EUCLEAN : 0;
	/* A stopped volume is given up whoever is using it, so that fsck can be run. */
	if (mount->stopped) {
		end_writing(mount);
		return 0;
	}
	return mount->writers > 0 || has_removed_files(mount) ? -EBUSY : end_writing(mount);
}

int mount_change(struct mount *mount, uint32_t flags, bool async)
{
	sleep_lock_acquire(&mounts_lock);

	bool becomes_ordered = mount->async && !async;
	int error = change_access(mount, flags & MS_RDONLY);

	if (!error) {
		mount->flags = (flags & ~MS_RDONLY) | (mount->flags & MS_RDONLY);
		mount->async = async;
	}
	/* Ordered writes keep the disk consistent only if it is consistent when they begin. */
	if (!error && becomes_ordered)
		error = sync_volume(mount);
	sleep_lock_release(&mounts_lock);
	return error;
}

/* Whether anything refers to the volume but its own `root`. */
static bool is_busy(struct mount *mount)
{
	list_for_each (struct vnode, vnode, &mount->vnodes, mount_link)
		if (vnode->references > (vnode == mount->root))
			return true;
	return !mount->covered;
}

int mount_remove(struct mount *mount)
{
	int error = -EINVAL;

	sleep_lock_acquire(&mounts_lock);
	/* Another task may have unmounted it while this one waited for the lock. */
	list_for_each (struct mount, other, &mounts, link)
		if (other == mount)
			error = is_busy(mount) ? -EBUSY : 0;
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

/* Calls `action` for every volume, or for `only`. Returns the last error. */
static int for_volumes(const struct mount *only, int (*action)(struct mount *))
{
	int result = 0;

	/* All files' data goes first, so that one flush of a drive's cache serves for them all. */
	cache_write_down_to(0);
	sleep_lock_acquire(&mounts_lock);
	list_for_each (struct mount, mount, &mounts, link) {
		if (only && mount != only)
			continue;

		int error = action(mount);

		if (error || mount->stopped)
			result = mount->stopped ? -EIO : error;
	}
	sleep_lock_release(&mounts_lock);
	return result;
}

int mounts_sync(const struct mount *only)
{
	return for_volumes(only, sync_volume);
}

static int shut_down(struct mount *mount)
{
	end_writing(mount);
	if (mount->stopped)
		log_printf("%s: a write FAILED, so recent changes there may be lost\n", mount->name);
	return 0;
}

int mounts_shut_down(void)
{
	return for_volumes(NULL, shut_down);
}
