/*
 * Lab 1: symbolic links. A link is a file that holds a path. When a walk meets one, it puts the rest of its
 * own path aside, walks the link's from the directory that the link is in, and then takes up the rest again.
 * What is put aside goes on a stack in struct walk, since recursion forty deep would overflow the kernel's.
 */
#include "kern/fs/symlink.h"

#ifdef SOLVED_SYMLINKS
#include "kern/core/kstat.h"
#include "kern/vm/heap.h"

COUNTER(links_followed, "namei.links", "symbolic links followed");

int symlink_read(struct vnode *link, char **target)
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
	int error = symlink_read(link, target);
	if (error)
		return error;
	if (!**target) /* only on a damaged volume */
		return -EIO;

	if (!walk->at_last_name)
		walk->suspended[walk->suspended_count++] = walk->rest;
	walk->rest = *target;
	if (**target == '/') {
		vnode_release(walk->dir);
		walk->dir = vnode_hold(root_vnode);
	}
	links_followed++;
	return 0;
}
#endif
