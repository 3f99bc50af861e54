/*
 * readv and writev. Each must be one transfer: no other process's bytes may come between the parts, and the
 * parts of a datagram are one datagram. A regular file is simply locked throughout. All other files take one
 * buffer, in user memory, so the parts are joined in a region that is mapped for the length of the call.
 */
#include "kern/compat/regions.h"
#include "kern/fs/attributes.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/permission.h"
#include "kern/fs/regular.h"
#include "kern/sys/syscalls.h"

#define LARGEST_JOINED (64 * KB) /* more than any datagram */

struct cursor {
	const struct iovec *next, *end; /* in user memory */
	struct iovec rest;              /* of the part at hand */
	size_t left;                    /* of all the parts */
};

static int cursor_start(struct cursor *cursor, const struct iovec *vector, int count)
{
	struct iovec part;

	if (count < 0 || count > IOV_MAX)
		return -EINVAL;
	*cursor = (struct cursor){ .next = vector, .end = vector + count };
	for (int i = 0; i < count; i++) {
		if (copy_from_user(&part, &vector[i], sizeof part) < 0)
			return -EFAULT;
		if (part.iov_len > INT32_MAX)
			return -EINVAL;
		cursor->left = MIN(cursor->left + part.iov_len, LARGEST_TRANSFER);
	}
	return 0;
}

/* Takes 1 to `most` bytes that lie together, and returns how many. A read may have overwritten the vector. */
static int cursor_take(struct cursor *cursor, size_t most, void **user)
{
	while (cursor->rest.iov_len == 0)
		if (cursor->next == cursor->end ||
		    copy_from_user(&cursor->rest, cursor->next++, sizeof cursor->rest) < 0)
			return -EFAULT;

	size_t length = MIN(cursor->rest.iov_len, most);

	*user = cursor->rest.iov_base;
	cursor->rest = (struct iovec){ (char *)*user + length, cursor->rest.iov_len - length };
	cursor->left -= length;
	return length;
}

static int transfer_regular(struct file *file, struct cursor *cursor, bool write)
{
	struct vnode *vnode = file->vnode;
	int done = 0, length = 0, result = 0;
	void *user;

	vnode_lock(vnode);
	off_t start = write && (file->flags & O_APPEND) ? vnode->size : file->offset;
	if (write && is_read_only(vnode))
		result = -EROFS;
	else if (write)
		attributes_drop_privileges(vnode);
	while (result >= 0 && result == length && cursor->left > 0) {
		result = length = cursor_take(cursor, cursor->left, &user);
		if (length > 0)
			result = write ? vnode->ops->write(vnode, user, length, start + done)
			               : vnode->ops->read(vnode, user, length, start + done);
		done += MAX(result, 0);
	}
	if (done > 0)
		file->offset = start + done;
	vnode_unlock(vnode);
	return done > 0 ? done : result;
}

/* Gathers the next `size` bytes of the parts, or scatters them. A user copy may fault at either end. */
static int copy_parts(struct cursor *cursor, char *joined, size_t size, bool gather)
{
	while (size > 0) {
		void *user;
		int length = cursor_take(cursor, size, &user);

		if (length < 0 ||
		    (gather ? copy_from_user(joined, user, length) : copy_to_user(user, joined, length)) < 0)
			return -EFAULT;
		joined += length;
		size -= length;
	}
	return 0;
}

static int transfer_once(int fd, struct cursor *cursor, char *joined, size_t size, bool write)
{
	if (write)
		return copy_parts(cursor, joined, size, true) < 0 ? -EFAULT : sys_write(fd, joined, size);

	int result = sys_read(fd, joined, size);
	return result > 0 && copy_parts(cursor, joined, result, false) < 0 ? -EFAULT : result;
}

/* The region has a free page on each side, so that it joins no neighbour, and removing it cannot fail. */
static int transfer_joined(int fd, struct cursor *cursor, bool write)
{
	size_t room = ROUND_UP(MIN(cursor->left, LARGEST_JOINED), PAGE_SIZE), size;
	uintptr_t gap = regions_find_room(0, room + 2 * PAGE_SIZE);
	struct region region = { .start = gap + PAGE_SIZE, .end = gap + PAGE_SIZE + room, .writable = true };
	bool may_wait = !write && descriptor_file(fd)->ops->poll; /* not once it has something */
	int done = 0, result;

	if (!gap || regions_replace(&region) < 0)
		return -ENOMEM;
	do {
		size = MIN(cursor->left, room);
		result = transfer_once(fd, cursor, (char *)region.start, size, write);
		done += MAX(result, 0);
	} while (result == (int)size && cursor->left > 0 && !may_wait);
	regions_remove(region.start, region.end);
	return done > 0 ? done : result;
}

static int transfer_vector(int fd, const struct iovec *vector, int count, bool write)
{
	struct file *file = descriptor_file(fd);
	struct cursor cursor;
	void *user;

	if (!file || !(write ? file->writable : file->readable))
		return -EBADF;

	int error = cursor_start(&cursor, vector, count);
	if (error || cursor.left == 0)
		return error;
	if (file->ops == &regular_file_ops)
		return transfer_regular(file, &cursor, write);

	struct cursor first = cursor;
	if (cursor_take(&first, first.left, &user) > 0 && first.left == 0) /* nothing to join */
		return write ? sys_write(fd, user, cursor.left) : sys_read(fd, user, cursor.left);
	return transfer_joined(fd, &cursor, write);
}

int sys_readv(int fd, const struct iovec *vector, int count)
{
	return transfer_vector(fd, vector, count, false);
}

int sys_writev(int fd, const struct iovec *vector, int count)
{
	return transfer_vector(fd, vector, count, true);
}
