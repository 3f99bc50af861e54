/* The two readers of directories: getdents64, and getcwd. Both take one entry at a time from `readdir`. */
#include "kern/fs/file.h"
#include "kern/fs/namei.h"
#include "kern/lib/string.h"

#define RECORD_ALIGNMENT 8

int directory_read(struct file *file, char *user, size_t size)
{
	struct vnode *dir = file->vnode;
	struct {
		struct dirent entry;
		char padding[RECORD_ALIGNMENT];
	} record;
	size_t filled = 0;
	int result = -ENOENT;

	if (file->ops != &directory_ops)
		return -ENOTDIR;
	vnode_lock(dir);
	while (dir->links > 0 && (result = dir->ops->readdir(dir, file->offset, &record.entry)) > 0) {
		size_t used = offsetof(struct dirent, d_name) + result;
		size_t length = record.entry.d_reclen = ROUND_UP(used + 1, RECORD_ALIGNMENT);

		memset((char *)&record + used, 0, length - used);
		result = length > size - filled ? -EINVAL : copy_to_user(user + filled, &record, length);
		if (result < 0)
			break;
		filled += length;
		file->offset = record.entry.d_off;
	}
	vnode_mark_accessed(dir);
	vnode_unlock(dir);
	return filled > 0 ? (int)filled : result;
}

/*
 * Puts a slash and the name that `child` has in `parent` in front of the path that begins at buffer[*start],
 * and moves *start back. A vnode does not know its name, so this searches the parent for its number.
 */
static int prepend_name(struct vnode *parent, const struct vnode *child, char *buffer, int *start)
{
	struct dirent entry = { .d_off = 0 };
	int length;

	vnode_lock(parent);
	do {
		length = S_ISDIR(parent->mode) ? parent->ops->readdir(parent, entry.d_off, &entry) : -EIO;
	} while (length > 0 &&
	         (entry.d_ino != child->number || name_dots((struct name){ entry.d_name, length })));
	vnode_unlock(parent);

	if (length <= 0 || length >= *start)
		return length < 0 ? length : length == 0 ? -ENOENT : -ENAMETOOLONG;
	*start -= length + 1;
	buffer[*start] = '/';
	memcpy(&buffer[*start + 1], entry.d_name, length);
	return 0;
}

/* Climbs by ".." to the root, so the path grows from its end towards the front. */
int directory_path(struct vnode *dir, char *buffer, size_t size)
{
	int start = size - 1, error = 0;

	buffer[start] = '\0';
	for (vnode_hold(dir); !error && dir != root_vnode;) {
		struct vnode *parent;

		if (dir == dir->mount->root)
			parent = vnode_hold(dir->mount->covered);
		else if ((error = directory_find(dir, NAME_DOT_DOT, &parent)))
			break;
		else
			error = prepend_name(parent, dir, buffer, &start);
		vnode_release(dir);
		dir = parent;
	}
	vnode_release(dir);
	if (start == (int)size - 1)
		buffer[--start] = '/';
	return error ? error : start;
}
