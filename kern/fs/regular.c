/* Open regular files. A read or write holds the vnode's lock, so it and its move of the offset are atomic. */
#include "kern/fs/regular.h"

#include "kern/fs/attributes.h"
#include "kern/fs/permission.h"

static int regular_open(struct file *file)
{
	struct vnode *vnode = file->vnode;

	if (file->writable) {
		if (vnode->executors > 0)
			return -ETXTBSY;
		vnode->writers++;
		vnode->mount->writers++;
	}
	return 0;
}

static void regular_close(struct file *file)
{
	if (file->writable) {
		file->vnode->writers--;
		file->vnode->mount->writers--;
	}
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
	int result = -EROFS; /* the system is shutting down */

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

off_t regular_size(struct file *file)
{
	return file->vnode->size;
}

int regular_sync(struct file *file)
{
	vnode_lock(file->vnode);
	int error = file->vnode->ops->sync(file->vnode);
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
