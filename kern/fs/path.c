/*
 * From a directory back to its path. A vnode has no name, so at each level we search the parent for its
 * number.
 */
#include "kern/fs/mount.h"
#include "kern/fs/names.h"
#include "kern/lib/string.h"

struct search {
	uint32_t number;
	char *buffer;
	size_t room; /* the path so far starts here, and grows towards the front */
	int result;
};

static bool prepend_if_wanted(void *context, struct name name, uint32_t number, unsigned type, off_t next)
{
	struct search *search = context;

	(void)type;
	(void)next;
	if (number != search->number || !name_is_ordinary(name))
		return true;
	if (name.length >= search->room) {
		search->result = -ENAMETOOLONG;
	} else {
		search->room -= name.length;
		memcpy(search->buffer + search->room, name.text, name.length);
		search->buffer[--search->room] = '/';
		search->result = 0;
	}
	return false;
}

static int prepend_name(struct search *search, struct vnode *parent, const struct vnode *child)
{
	off_t position = 0;

	if (!S_ISDIR(parent->mode))
		return -EIO;
	search->number = child->number;
	search->result = -ENOENT;
	vnode_lock(parent);
	int error = parent->ops->list(parent, &position, prepend_if_wanted, search);
	vnode_unlock(parent);
	return error ? error : search->result;
}

int directory_path(struct vnode *dir, char *buffer, size_t size)
{
	struct search search = { .buffer = buffer, .room = size - 1 };
	int error = 0;

	buffer[size - 1] = '\0';
	vnode_hold(dir);
	while (!error && dir != root_vnode) {
		struct vnode *parent;

		if (dir == dir->mount->root) {
			parent = vnode_hold(dir->mount->covered);
		} else {
			error = directory_find(dir, NAME_DOT_DOT, &parent);
			if (error)
				break;
			error = prepend_name(&search, parent, dir);
		}
		vnode_release(dir);
		dir = parent;
	}
	vnode_release(dir);

	if (search.room == size - 1)
		buffer[--search.room] = '/';
	return error ? error : (int)search.room;
}
