/*
 * Name translation. A path is walked one component at a time: check that the directory may be searched, find
 * the name in it, and step there. The walk holds one reference and, between steps, no lock.
 */
#include "kern/fs/namei.h"

#include "arch/x86/user.h"
#include "kern/core/kstat.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/permission.h"
#include "kern/vm/heap.h"
#ifdef SOLVED_SYMLINKS
#include "kern/fs/symlink.h"
#endif
#ifdef SOLVED_NAMECACHE
#include "kern/fs/namecache.h"
#endif

COUNTER(paths, "namei.paths", "paths walked");
COUNTER(components, "namei.components", "components of paths looked up");

int directory_find_locked(struct vnode *dir, struct name name, struct vnode **found)
{
	uint32_t number;

	if (name.length > NAME_MAX)
		return -ENAMETOOLONG;
	if (dir->links == 0)
		return -ENOENT;
#ifdef SOLVED_NAMECACHE
	int error = namecache_lookup_locked(dir, name, &number);
#else
	int error = dir->ops->lookup(dir, name, &number);
#endif
	/* The lock keeps the name, and so the file, from being removed while its vnode is loaded. */
	return error ? error : vnode_get(dir->mount, number, found);
}

/* Inline, since calling it would add some twenty instructions to every step of a walk. */
inline int directory_find(struct vnode *dir, struct name name, struct vnode **found)
{
#ifdef SOLVED_NAMECACHE
	switch (namecache_lookup(dir, name, found)) {
	case NAME_PRESENT:
		return 0;
	case NAME_ABSENT:
		return -ENOENT;
	case NAME_UNKNOWN:
		break;
	}
#endif
	vnode_lock(dir);
	int error = directory_find_locked(dir, name, found);
	vnode_unlock(dir);
	return error;
}

/* Replaces the caller's reference to one vnode by a reference to another. */
static void move_to(struct vnode **vnode, struct vnode *destination)
{
	struct vnode *old = *vnode;

	*vnode = vnode_hold(destination);
	vnode_release(old);
}

static int lookup_component(struct vnode *dir, struct name name, struct vnode **found)
{
	components++;
	if (name.length == 0 || name_is_dot(name)) {
		*found = vnode_hold(dir);
		return 0;
	}

	/* A mounted volume hides the directory that it covers, and takes its place in the tree. */
	if (name_is_dot_dot(name))
		while (dir == dir->mount->root && dir->mount->covered)
			dir = dir->mount->covered;
	int error = directory_find(dir, name, found);
	while (!error && (*found)->mounted_here)
		move_to(found, (*found)->mounted_here->root);
	return error;
}

static const char *skip_slashes(const char *path)
{
	while (*path == '/')
		path++;
	return path;
}

static void take_next_name(struct walk *walk)
{
	const char *start = walk->rest, *end = start;

	while (*end && *end != '/')
		end++;
	walk->name = (struct name){ start, end - start };
	walk->rest = skip_slashes(end);
#ifdef SOLVED_SYMLINKS
	if (!*walk->rest && walk->suspended_count > 0)
		walk->rest = walk->suspended[--walk->suspended_count];
#endif
	walk->at_last_name = !*walk->rest;
	if (walk->at_last_name && *end == '/')
		walk->wants_directory = true;
}

int walk_to(struct walk *walk, enum goal goal, struct vnode **found)
{
	for (;;) {
		struct vnode *next;

		take_next_name(walk);
		int error = permission_to_search(walk->dir);
		if (error || (walk->at_last_name && goal == WALK_PARENT))
			return error;
		if (walk->wants_directory && walk->creating)
			return -EISDIR;
		error = lookup_component(walk->dir, walk->name, &next);
		if (error)
			return error;
#ifdef SOLVED_SYMLINKS
		if (S_ISLNK(next->mode) &&
		    (!walk->at_last_name || walk->wants_directory || goal == WALK_FOLLOW)) {
			error = symlink_follow(walk, next);
			vnode_release(next);
			if (error)
				return error;
			continue;
		}
#endif
		if (!walk->at_last_name) {
			vnode_release(walk->dir);
			walk->dir = next;
		} else if (walk->wants_directory && !S_ISDIR(next->mode)) {
			vnode_release(next);
			return -ENOTDIR;
		} else {
			*found = next;
			return 0;
		}
	}
}

void walk_redirect(struct walk *walk, const char *path)
{
	if (*path == '/')
		move_to(&walk->dir, root_vnode);
	walk->rest = skip_slashes(path);
}

static void walk_init(struct walk *walk, struct vnode *start)
{
	paths++;
	walk->dir = vnode_hold(start ? start : current->files->directory);
	walk->at_last_name = walk->wants_directory = walk->creating = false;
	walk->long_path = NULL;
#ifdef SOLVED_SYMLINKS
	walk->link_count = walk->suspended_count = 0;
#endif
}

int walk_begin_kernel(struct walk *walk, const char *path)
{
	walk_init(walk, NULL);
	walk_redirect(walk, path);
	return *path ? 0 : -ENOENT;
}

int walk_begin(struct walk *walk, struct vnode *start, const char *user_path)
{
	walk_init(walk, start);

	char *path = walk->short_path;
	int length = copy_string_from_user(path, user_path, sizeof walk->short_path);
	if (length == -ENAMETOOLONG) {
		path = walk->long_path = heap_alloc(PATH_MAX);
		length = path ? copy_string_from_user(path, user_path, PATH_MAX) : -ENOMEM;
	}
	if (length <= 0)
		return length < 0 ? length : -ENOENT;
	walk_redirect(walk, path);
	return 0;
}

void walk_end(struct walk *walk)
{
#ifdef SOLVED_SYMLINKS
	while (walk->link_count > 0)
		heap_free(walk->targets[--walk->link_count]);
#endif
	if (walk->long_path)
		heap_free(walk->long_path);
	vnode_release(walk->dir);
}

int walk_to_parent(struct walk *walk, const char *user_path)
{
	int error = walk_begin(walk, NULL, user_path);

	return error ? error : walk_to(walk, WALK_PARENT, NULL);
}

int namei_at(struct vnode *start, const char *user_path, enum goal goal, struct vnode **found)
{
	struct walk walk;
	int error = walk_begin(&walk, start, user_path);

	if (!error)
		error = walk_to(&walk, goal, found);
	walk_end(&walk);
	return error;
}
