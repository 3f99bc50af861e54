/*
 * Open regular files and directories. A read or write holds the vnode's lock, so that it and its change to
 * the offset are atomic.
 */
#include "kern/fs/file.h"
#include "kern/fs/vnode.h"

static int regular_open(struct file *file)
{
	file->vnode->writers += file->writable;
	file->vnode->mount->writers += file->writable;
	return 0;
}

static void regular_close(struct file *file)
{
	file->vnode->writers -= file->writable;
	file->vnode->mount->writers -= file->writable;
}

static int regular_read(struct file *file, void *user, size_t count)
{
	struct vnode *vnode = file->vnode;

	if (count == 0)
		return 0;
	vnode_lock(vnode);
	int result = vnode->ops->read(vnode, user, count, file->offset);
	if (result > 0)
		file->offset += result;
	vnode_unlock(vnode);
	return result;
}

static int regular_write(struct file *file, const void *user, size_t count)
{
	struct vnode *vnode = file->vnode;
	int result = -EROFS; /* the volume has stopped, or the system is shutting down */

	if (count == 0)
		return 0;
	vnode_lock(vnode);
	off_t offset = file->flags & O_APPEND ? vnode->size : file->offset;
	if (!is_read_only(vnode)) {
		attributes_drop_privileges(vnode);
		result = vnode->ops->write(vnode, user, count, offset);
	}
	if (result > 0)
		file->offset = offset + result;
	vnode_unlock(vnode);
	return result;
}

static off_t regular_size(struct file *file)
{
	return file->vnode->size;
}

static int regular_sync(struct file *file)
{
	vnode_lock(file->vnode);
	int error = file->vnode->ops->fsync(file->vnode);
	vnode_unlock(file->vnode);
	return error;
}

const struct file_ops regular_file_ops = {
	.open = regular_open,
	.close = regular_close,
	.read = regular_read,
	.write = regular_write,
	.size = regular_size,
	.sync = regular_sync,
};

const struct file_ops directory_ops = { .size = regular_size, .sync = regular_sync };
