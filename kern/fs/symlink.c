/*
 * Lab 1: symbolic links. A link is a file that holds a path. When a walk meets one, it puts the rest of its
 * own path aside, walks the link's from the directory that the link is in, and then takes up the rest again.
 * What is put aside goes on a stack in struct walk, since recursion forty deep would overflow the kernel's.
 */
#include "kern/fs/symlink.h"

#ifdef SOLVED_SYMLINKS
#include "arch/x86/user.h"
#include "kern/core/kstat.h"
#include "kern/fs/names.h"
#include "kern/vm/heap.h"

COUNTER(links_followed, "namei.links", "symbolic links followed");

/* Gets the target, with a NUL, in memory that the caller must free even after an error. */
static int read_target(struct vnode *link, char **target)
{
	*target = heap_alloc(link->size + 1); /* a filesystem loads no link that is longer than a path */
	if (!*target)
		return -ENOMEM;
	(*target)[link->size] = '\0';

	vnode_lock(link);
	int error = link->ops->read_link(link, *target);
	vnode_unlock(link);
	return error;
}

int symlink_follow(struct walk *walk, struct vnode *link)
{
	if (walk->link_count == SYMLOOP_MAX)
		return -ELOOP;

	/* walk_end() frees it: walk->name may point into it until then. */
	char **target = &walk->targets[walk->link_count++];
	int error = read_target(link, target);
	if (error)
		return error;
	if (!**target) /* only on a damaged volume */
		return -EIO;

	if (!walk->at_last_name)
		walk->suspended[walk->suspended_count++] = walk->rest;
	walk_redirect(walk, *target);
	links_followed++;
	return 0;
}

int symlink_create(const char *user_target, const char *user_path)
{
	char *target = heap_alloc(PATH_MAX);
	int result = target ? copy_string_from_user(target, user_target, PATH_MAX) : -ENOMEM;

	if (result == 0)
		result = -ENOENT;
	if (result > 0)
		result = name_create(user_path, &(struct new_file){ .mode = S_IFLNK | ACCESSPERMS,
		                                                    .target = { target, result } });
	heap_free(target);
	return result;
}

int symlink_read(const char *user_path, char *user_buffer, int size)
{
	struct vnode *link;
	char *target = NULL;

	if (size <= 0)
		return -EINVAL;
	int error = namei(user_path, WALK_NO_FOLLOW, &link);
	if (error)
		return error;

	size = MIN(size, link->size);
	error = S_ISLNK(link->mode) ? read_target(link, &target) : -EINVAL;
	if (!error)
		error = copy_to_user(user_buffer, target, size);
	heap_free(target);
	vnode_release(link);
	return error ? error : size;
}
#endif
