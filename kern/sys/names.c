/* System calls that make, remove and visit names. */
#include "kern/fs/names.h"

#include "kern/fs/descriptor.h"
#include "kern/fs/permission.h"
#include "kern/sys/syscalls.h"
#include "kern/vm/heap.h"

#ifdef SOLVED_SYMLINKS
#include "kern/fs/symlink.h"

int sys_symlink(const char *target, const char *path)
{
	return symlink_create(target, path);
}

int sys_readlink(const char *path, char *buffer, int size)
{
	return symlink_read(path, buffer, size);
}
#else
int sys_symlink(const char *target, const char *path)
{
	(void)target;
	(void)path;
	return -ENOSYS;
}

int sys_readlink(const char *path, char *buffer, int size)
{
	(void)path;
	(void)buffer;
	(void)size;
	return -ENOSYS;
}
#endif

int sys_link(const char *old_path, const char *new_path)
{
	return name_link(old_path, new_path);
}

int sys_unlink(const char *path)
{
	return name_unlink(path);
}

int sys_rename(const char *old_path, const char *new_path)
{
	return name_rename(old_path, new_path);
}

int sys_mkdir(const char *path, mode_t mode)
{
	return name_create(path, &(struct new_file){ .mode = S_IFDIR | (mode & (ACCESSPERMS | S_ISVTX)) });
}

int sys_rmdir(const char *path)
{
	return name_remove_directory(path);
}

int sys_mknod(const char *path, mode_t mode, dev_t device)
{
	struct new_file file = { .mode = (mode & S_IFMT ? mode & S_IFMT : S_IFREG) | (mode & ALLPERMS) };

	if (S_ISDIR(file.mode))
		return -EPERM;
	if (S_ISCHR(file.mode) || S_ISBLK(file.mode))
		file.device = device;
	else if (!S_ISREG(file.mode) && !S_ISFIFO(file.mode) && !S_ISSOCK(file.mode))
		return -EINVAL;
	return file.device <= UINT16_MAX ? name_create(path, &file) : -EINVAL;
}

int sys_umask(mode_t mask)
{
	mode_t old = current->files->umask;

	current->files->umask = mask & ACCESSPERMS;
	return old;
}

void set_directory(struct vnode *directory)
{
	struct vnode *old = current->files->directory;

	current->files->directory = directory;
	vnode_release(old);
}

int sys_chdir(const char *path)
{
	struct vnode *dir;
	int error = namei(path, WALK_FOLLOW, &dir);

	if (error)
		return error;
	error = permission_to_search(dir);
	if (error)
		vnode_release(dir);
	else
		set_directory(dir);
	return error;
}

int sys_fchdir(int fd)
{
	const struct file *file = descriptor_file(fd);
	int error = !file ? -EBADF : file->vnode ? permission_to_search(file->vnode) : -ENOTDIR;

	if (!error)
		set_directory(vnode_hold(file->vnode));
	return error;
}

int sys_getcwd(char *buffer, size_t size)
{
	char *path = heap_alloc(PATH_MAX);
	int start = path ? directory_path(current->files->directory, path, PATH_MAX) : -ENOMEM;
	size_t length = PATH_MAX - start;
	int error = start < 0 ? start : length > size ? -ERANGE : copy_to_user(buffer, path + start, length);

	heap_free(path);
	return error ? error : (int)length;
}
