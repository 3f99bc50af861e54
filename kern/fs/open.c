/* Opening finds or makes the vnode, checks the request against it, and hands it to the code for its type. */
#include "kern/fs/descriptor.h"
#include "kern/fs/namei.h"
#include "kern/io/device.h"

#define DESCRIPTOR_MAJOR 241 /* of /dev/stdin, /dev/fd/0 and the like */
#define LASTING_FLAGS (O_ACCMODE | O_APPEND | O_NONBLOCK | O_LARGEFILE | O_DIRECTORY | O_NOFOLLOW)

enum { FOUND, CREATED };

/* Whoever means to make a file in a place like /tmp must not get a stranger's link or device instead. */
static bool is_planted(const struct vnode *dir, const struct vnode *found)
{
	return !S_ISREG(found->mode) && !S_ISFIFO(found->mode) && !S_ISDIR(found->mode) &&
	       (dir->mode & S_ISVTX) && (dir->mode & S_IWOTH) && found->uid != dir->uid &&
	       found->uid != current->cred->uid;
}

/*
 * The walk for O_CREAT. Returns FOUND, CREATED or an error; -EAGAIN says that someone else made the file
 * between our looking and our making. The caller releases *vnode if it has been set, even after an error.
 */
static int find_or_create(struct walk *walk, enum goal goal, int flags, mode_t mode, struct vnode **vnode)
{
	bool exclusive = flags & O_EXCL;

	walk->creating = true;

	int error = walk_to(walk, exclusive ? WALK_PARENT : goal, vnode);

	if (!walk->at_last_name || error != (exclusive ? 0 : -ENOENT))
		return !error && is_planted(walk->dir, *vnode) ? -EACCES : error;
	if (walk->wants_directory && name_is_ordinary(walk->name))
		return -EISDIR;
	error = name_create(walk, &(struct new_file){ .mode = S_IFREG | (mode & ALLPERMS) }, vnode);
	/* In a removed directory ".." can be neither found nor made, so trying again would never end. */
	if (error == -EEXIST && !exclusive)
		return name_is_ordinary(walk->name) ? -EAGAIN : -EISDIR;
	return error ? error : CREATED;
}

/* Whether an existing file may be opened with these flags. */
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

/*
 * /dev/stdout, /dev/fd/1 and the like have no driver. As in BSD, opening one is dup() of the descriptor that
 * its minor number gives. So the offset is shared, and O_TRUNC does not erase what was written earlier.
 */
static RARELY_CALLED int duplicate(struct file **file)
{
	struct file *request = *file, *existing = descriptor_file(minor(request->vnode->device));

	if (!existing)
		return -EBADF;
	if ((request->readable && !existing->readable) || (request->writable && !existing->writable))
		return -EACCES;
	existing->references++;
	*file = existing;
	file_release(request);
	return 0;
}

/* Gives the file the operations for its vnode's type, and calls their `open`. */
static int attach(struct file *file, bool truncate)
{
	struct vnode *vnode = file->vnode;

	if (S_ISREG(vnode->mode))
		file->ops = &regular_file_ops;
	else if (S_ISDIR(vnode->mode))
		file->ops = &directory_ops;
	else if (S_ISFIFO(vnode->mode))
		file->ops = &pipe_ops;
	else if ((file->device = device_find(vnode->mode, vnode->device)))
		file->ops = file->device->disk ? &raw_disk_ops : file->device->ops;

	int error = !file->ops ? -ENXIO : file->ops->open ? file->ops->open(file) : 0;

	if (error)
		file->ops = NULL; /* so that its `close` is not called */
	file->flags &= LASTING_FLAGS;
	return !error && truncate && S_ISREG(vnode->mode) ? attributes_set_size(vnode, 0) : error;
}

int file_open(const char *user_path, int flags, mode_t mode, struct file **opened)
{
	enum goal goal = flags & O_NOFOLLOW ? WALK_NO_FOLLOW : WALK_FOLLOW;
	struct walk walk;
	int result;

	if ((flags & O_CREAT) && (flags & O_DIRECTORY))
		return -EINVAL;
	struct file *file = *opened = file_create(NULL, flags);
	if (!file)
		return -ENOMEM;

	do {
		if ((result = walk_begin(&walk, NULL, user_path)) == 0)
			result = flags & O_CREAT ? find_or_create(&walk, goal, flags, mode, &file->vnode)
			                         : walk_to(&walk, goal, &file->vnode);
		walk_end(&walk);
	} while (result == -EAGAIN);

	/* Whoever makes a file may use it, whatever mode it was given. */
	if (result == CREATED || (result == FOUND && (result = check_request(file->vnode, flags)) == 0)) {
		bool is_alias = S_ISCHR(file->vnode->mode) && major(file->vnode->device) == DESCRIPTOR_MAJOR;

		result = is_alias ? duplicate(opened) : attach(file, result == FOUND && (flags & O_TRUNC));
	}
	if (result < 0)
		file_release(file);
	return result;
}
