/* The filesystem hands over a directory's entries one by one, and each is copied out in Linux's format. */
#include "kern/fs/listing.h"

#include "abi/dirent.h"
#include "arch/x86/user.h"
#include "kern/fs/regular.h"
#include "kern/fs/vnode.h"
#include "kern/lib/string.h"

static int refuse_read(struct file *file, void *user, size_t count)
{
	(void)file;
	(void)user;
	(void)count;
	return -EISDIR;
}

const struct file_ops directory_ops = { .read = refuse_read, .size = regular_size, .sync = regular_sync };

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
