/* Opening finds or makes the vnode, checks the request against it, and hands it to the code for its type. */
#include "kern/fs/open.h"

#include "kern/fs/attributes.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/listing.h"
#include "kern/fs/names.h"
#include "kern/fs/permission.h"
#include "kern/fs/pipe.h"
#include "kern/fs/regular.h"

#define DESCRIPTOR_MAJOR 241
#define LASTING_FLAGS (O_ACCMODE | O_APPEND | O_NONBLOCK | O_LARGEFILE | O_DIRECTORY | O_NOFOLLOW)

/* Whoever means to make a file in a place like /tmp must not get a stranger's link or device instead. */
static bool is_planted(const struct vnode *dir, const struct vnode *found)
{
	return !S_ISREG(found->mode) && !S_ISFIFO(found->mode) && !S_ISDIR(found->mode) &&
	       (dir->mode & S_ISVTX) && (dir->mode & S_IWOTH) && found->uid != dir->uid &&
	       found->uid != current->cred->uid;
}

/* Returns 1 if it made the file, and 0 if it found it. */
static int find_or_create(struct walk *walk, int flags, mode_t mode, struct vnode **vnode)
{
	bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
	int error = walk_to(walk,
	                    exclusive            ? WALK_PARENT
	                    : flags & O_NOFOLLOW ? WALK_NO_FOLLOW
	                                         : WALK_FOLLOW,
	                    vnode);

	if (!(flags & O_CREAT) || !walk->at_last_name)
		return error;
	if (error == (exclusive ? 0 : -ENOENT)) {
		if (walk->wants_directory && name_is_ordinary(walk->name))
			return -EISDIR;
		error = name_create_at(walk, &(struct new_file){ .mode = S_IFREG | (mode & ALLPERMS) },
		                       vnode);
		/* A removed directory's ".." can be neither found nor made, however often we try. */
		if (error == -EEXIST && !exclusive)
			return name_is_ordinary(walk->name) ? -EAGAIN : -EISDIR;
		return error ? error : 1;
	}
	if (!error && is_planted(walk->dir, *vnode)) {
		vnode_release(*vnode);
		return -EACCES;
	}
	return error;
}

static int check_request(const struct vnode *vnode, int flags)
{
	int access = flags & O_ACCMODE;
	int wanted = (access != O_WRONLY ? MAY_READ : 0) |
	             (access != O_RDONLY || (flags & O_TRUNC) ? MAY_WRITE : 0);

	if ((flags & O_DIRECTORY) && !S_ISDIR(vnode->mode))
		return -ENOTDIR;
	if (S_ISLNK(vnode->mode))
		return -ELOOP;
	if (S_ISDIR(vnode->mode) && ((wanted & MAY_WRITE) || (flags & O_CREAT)))
		return -EISDIR;
	if ((S_ISCHR(vnode->mode) || S_ISBLK(vnode->mode)) && (vnode->mount->flags & MS_NODEV))
		return -EACCES;

	int error = permission_check(vnode, wanted);
	return !error && (wanted & MAY_WRITE) && vnode->executors > 0 ? -ETXTBSY : error;
}

/* Returns null if nothing can serve the file. */
static const struct file_ops *choose_ops(struct file *file)
{
	switch (file->vnode->mode & S_IFMT) {
	case S_IFREG:
		return &regular_file_ops;
	case S_IFDIR:
		return &directory_ops;
	case S_IFIFO:
		return &pipe_ops;
	case S_IFCHR:
		file->device = device_find_character(file->vnode->device);
		return file->device ? file->device->ops : NULL;
	case S_IFBLK:
		file->device = device_find_block(file->vnode->device);
		return file->device ? &raw_disk_ops : NULL;
	default:
		return NULL;
	}
}

static int attach(struct file *file, bool is_new)
{
	struct vnode *vnode = file->vnode;

	/* Whoever makes a file may use it, whatever mode it was given. */
	int error = is_new ? 0 : check_request(vnode, file->flags);
	if (error)
		return error;

	file->ops = choose_ops(file);
	if (!file->ops)
		return -ENXIO;
	error = file->ops->open ? file->ops->open(file) : 0;
	if (error) {
		file->ops = NULL; /* so that it is not closed */
		return error;
	}

	if ((file->flags & O_TRUNC) && S_ISREG(vnode->mode) && !is_new)
		error = attributes_set_size(vnode, 0);
	return error;
}

static bool names_a_descriptor(const struct vnode *vnode)
{
	return vnode && S_ISCHR(vnode->mode) && major(vnode->device) == DESCRIPTOR_MAJOR;
}

/*
 * /dev/stdout, /dev/fd/1 and the like have no driver. As in BSD, opening one is dup() of the descriptor that
 * its minor number gives. So the offset is shared, and O_TRUNC does not erase what was written earlier.
 */
static int duplicate(const struct file *request, struct file **opened)
{
	struct file *file = descriptor_file(minor(request->vnode->device));

	if (!file)
		return -EBADF;
	if ((request->readable && !file->readable) || (request->writable && !file->writable))
		return -EACCES;
	file->references++;
	*opened = file;
	return 0;
}

int file_open(const char *user_path, int flags, mode_t mode, struct file **opened)
{
	struct vnode *vnode;
	int result;

	if ((flags & O_CREAT) && (flags & O_DIRECTORY))
		return -EINVAL;
	struct file *file = file_create(NULL, flags);
	if (!file)
		return -ENOMEM;

	do {
		struct walk walk;

		result = walk_begin(&walk, NULL, user_path);
		walk.creating = flags & O_CREAT;
		if (!result)
			result = find_or_create(&walk, flags, mode, &vnode);
		walk_end(&walk);
	} while (result == -EAGAIN); /* someone else made it between our looking and our making */

	if (result >= 0) {
		file->vnode = vnode;
		result = attach(file, result == 1);
	}
	if (result < 0) {
		if (result == -ENXIO && names_a_descriptor(file->vnode))
			result = duplicate(file, opened);
		file_release(file);
		return result;
	}
	file->flags &= LASTING_FLAGS;
	*opened = file;
	return 0;
}
