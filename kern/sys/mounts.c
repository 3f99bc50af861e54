/* System calls about mounted volumes. */
#include "kern/fs/descriptor.h"
#include "kern/fs/namei.h"
#include "kern/lib/string.h"
#include "kern/sys/syscalls.h"
#include "kern/ufs/ufs.h"

#define LASTING_MOUNT_FLAGS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_NOATIME)
#define WORD_SIZE 32

static const struct filesystem *const filesystems[] = { &ufs_filesystem };

/* Fetches a filesystem's name or its options; null stands for an empty one. */
static int fetch_word(char word[WORD_SIZE], const char *user)
{
	*word = '\0';

	int length = user ? copy_string_from_user(word, user, WORD_SIZE) : 0;
	return length == -ENAMETOOLONG ? -EINVAL : MIN(length, 0);
}

static int find_block_device(const char *path, struct device **device)
{
	struct vnode *vnode;
	int error = path ? namei(path, WALK_FOLLOW, &vnode) : -EINVAL;

	if (error)
		return error;
	*device = device_find(vnode->mode, vnode->device);
	error = !S_ISBLK(vnode->mode) ? -ENOTBLK : !*device ? -ENXIO : 0;
	vnode_release(vnode);
	return error;
}

static int mount_on(struct vnode *dir, const char *source, const char *user_type, uint32_t flags,
                    const char *user_options)
{
	char type[WORD_SIZE], options[WORD_SIZE];
	const struct filesystem *filesystem = NULL;
	struct device *device = NULL;
	int error = fetch_word(options, user_options);

	if (error)
		return error;
	if (!cred_is_root(current->cred))
		return -EPERM;
	bool async = strcmp(options, "async") == 0;
	if ((*options && !async) || (flags & ~(LASTING_MOUNT_FLAGS | MS_REMOUNT | MS_SILENT)))
		return -EINVAL;
	if (flags & MS_REMOUNT)
		return dir == dir->mount->root ? mount_change(dir->mount, flags & LASTING_MOUNT_FLAGS, async)
		                               : -EINVAL;

	error = user_type ? fetch_word(type, user_type) : -EINVAL;
	for (unsigned i = 0; !error && i < ARRAY_SIZE(filesystems); i++)
		if (strcmp(type, filesystems[i]->name) == 0)
			filesystem = filesystems[i];
	if (!error && (!filesystem || filesystem->needs_device))
		error = find_block_device(source, &device);
	if (!error)
		error = !S_ISDIR(dir->mode) ? -ENOTDIR : !filesystem ? -ENODEV : 0;
	return error ? error : mount_volume(filesystem, device, dir, flags & LASTING_MOUNT_FLAGS, async);
}

int sys_mount(const char *source, const char *target, const char *type, uint32_t flags, const char *options)
{
	struct vnode *dir;
	int error = namei(target, WALK_FOLLOW, &dir);

	if (!error) {
		error = mount_on(dir, source, type, flags, options);
		vnode_release(dir);
	}
	return error;
}

int sys_umount2(const char *target, int flags)
{
	struct vnode *dir;
	int error = flags ? -EINVAL : namei(target, WALK_FOLLOW, &dir);

	if (error)
		return error;
	struct mount *mount = dir->mount;
	error = !cred_is_root(current->cred) ? -EPERM : dir != mount->root ? -EINVAL : 0;
	vnode_release(dir);
	return error ? error : mount_remove(mount);
}

int sys_statfs64(const char *path, size_t size, struct statfs *status)
{
	struct statfs description = { .f_namelen = NAME_MAX };
	struct vnode *vnode;
	int error = size == sizeof description ? namei(path, WALK_FOLLOW, &vnode) : -EINVAL;

	if (error)
		return error;
	description.f_flags = is_read_only(vnode) ? ST_RDONLY : 0;
	vnode->mount->filesystem->statfs(vnode->mount, &description);
	vnode_release(vnode);
	return copy_to_user(status, &description, sizeof description);
}

int sys_sync(void)
{
	mounts_sync(NULL);
	return 0;
}

int sys_syncfs(int fd)
{
	const struct file *file = descriptor_file(fd);

	return !file ? -EBADF : file->vnode ? mounts_sync(file->vnode->mount) : 0;
}
