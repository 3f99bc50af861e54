/* Each read or write holds the vnode's lock throughout, so it is atomic, and so is the move of the offset. */
#include "kern/fs/regular.h"

#include "abi/dirent.h"
#include "arch/x86/user.h"
#include "kern/fs/attributes.h"
#include "kern/fs/permission.h"
#include "kern/lib/string.h"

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

static off_t vnode_size(struct file *file)
{
	return file->vnode->size;
}

static int vnode_sync_file(struct file *file)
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
	.size = vnode_size,
	.sync = vnode_sync_file,
};

static int refuse_read(struct file *file, void *user, size_t count)
{
	(void)file;
	(void)user;
	(void)count;
	return -EISDIR;
}

const struct file_ops directory_ops = { .read = refuse_read, .size = vnode_size, .sync = vnode_sync_file };

struct listing {
	char *user;
	size_t size, filled;
	int error; /* why it took no more */
};

static bool take_entry(void *context, struct name name, uint32_t number, unsigned type, off_t next)
{
	struct listing *listing = context;
	size_t used = offsetof(struct dirent, d_name) + name.length, length = ROUND_UP(used + 1, 8);
	union {
		struct dirent entry;
		char bytes[ROUND_UP(sizeof(struct dirent), 8)];
	} record;

	record.entry.d_ino = number;
	record.entry.d_off = next;
	record.entry.d_reclen = length;
	record.entry.d_type = type;
	memcpy(record.entry.d_name, name.text, name.length);
	memset(record.bytes + used, 0, length - used);

	if (length > listing->size - listing->filled)
		listing->error = -EINVAL;
	else
		listing->error = copy_to_user(listing->user + listing->filled, &record, length);
	if (!listing->error)
		listing->filled += length;
	return !listing->error;
}

int directory_read(struct file *file, void *user, size_t size)
{
	struct listing listing = { .user = user, .size = size };
	struct vnode *dir = file->vnode;
	int error = -ENOENT;

	if (file->ops != &directory_ops)
		return -ENOTDIR;
	vnode_lock(dir);
	if (dir->links > 0)
		error = dir->ops->list(dir, &file->offset, take_entry, &listing);
	vnode_unlock(dir);

	if (listing.filled > 0)
		return listing.filled;
	return error ? error : listing.error;
}
