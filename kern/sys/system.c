/* System calls about volumes and the whole machine. */
#include "kern/core/log.h"
#include "kern/core/power.h"
#include "kern/core/version.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/namei.h"
#include "kern/fs/permission.h"
#include "kern/lib/format.h"
#include "kern/lib/string.h"
#include "kern/sys/syscalls.h"
#include "kern/sys/trace.h"

#define LASTING_MOUNT_FLAGS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_NOATIME)
#define WORD_SIZE 32
#define LAST_LINE_SIZE 80

/* Fetches a filesystem's name or its options; null stands for an empty one. */
static int fetch_word(char word[WORD_SIZE], const char *user)
{
	*word = '\0';

	int length = user ? copy_string_from_user(word, user, WORD_SIZE) : 0;
	return length == -ENAMETOOLONG ? -EINVAL : MIN(length, 0);
}

static int find_disk(const char *path, struct disk **disk)
{
	struct vnode *vnode;
	int error = path ? namei(path, TO_FILE, &vnode) : -EINVAL;

	if (error)
		return error;
	const struct device *device = device_find_block(vnode->device);
	error = !S_ISBLK(vnode->mode) ? -ENOTBLK : !device ? -ENXIO : 0;
	if (!error)
		*disk = device->disk;
	vnode_release(vnode);
	return error;
}

static int mount_on(struct vnode *dir, const char *source, const char *user_type, uint32_t flags,
                    const char *user_options)
{
	char type[WORD_SIZE], options[WORD_SIZE];
	struct disk *disk;
	int error = fetch_word(options, user_options);

	if (error)
		return error;
	if (!cred_is_root(&current->cred))
		return -EPERM;
	bool async = strcmp(options, "async") == 0;
	if ((*options && !async) || (flags & ~(LASTING_MOUNT_FLAGS | MS_REMOUNT | MS_SILENT)))
		return -EINVAL;
	if (flags & MS_REMOUNT)
		return dir == dir->mount->root ? mount_change(dir->mount, flags & LASTING_MOUNT_FLAGS, async)
		                               : -EINVAL;

	error = user_type ? fetch_word(type, user_type) : -EINVAL;
	if (!error)
		error = find_disk(source, &disk);
	if (!error && !S_ISDIR(dir->mode))
		error = -ENOTDIR;
	return error ? error : mount_volume(type, disk, dir, flags & LASTING_MOUNT_FLAGS, async);
}

int sys_mount(const char *source, const char *target, const char *type, uint32_t flags, const char *options)
{
	struct vnode *dir;
	int error = namei(target, TO_FILE, &dir);

	if (!error) {
		error = mount_on(dir, source, type, flags, options);
		vnode_release(dir);
	}
	return error;
}

int sys_umount2(const char *target, int flags)
{
	struct vnode *dir;
	int error = flags ? -EINVAL : namei(target, TO_FILE, &dir);

	if (error)
		return error;
	struct mount *mount = dir->mount;
	error = !cred_is_root(&current->cred) ? -EPERM : dir != mount->root ? -EINVAL : 0;
	vnode_release(dir);
	return error ? error : mount_remove(mount);
}

int sys_statfs64(const char *path, size_t size, struct statfs *status)
{
	struct statfs description = { 0 };
	struct vnode *vnode;
	int error = size == sizeof description ? namei(path, TO_FILE, &vnode) : -EINVAL;

	if (error)
		return error;
	mount_describe(vnode->mount, &description);
	vnode_release(vnode);
	return copy_to_user(status, &description, sizeof description);
}

int sys_sync(void)
{
	mounts_sync();
	return 0;
}

int sys_syncfs(int fd)
{
	const struct file *file = descriptor_file(fd);

	if (!file)
		return -EBADF;
	return file->vnode ? mount_sync(file->vnode->mount) : 0;
}

int sys_reboot(uint32_t magic1, uint32_t magic2, uint32_t command, const char *last_line)
{
	char line[LAST_LINE_SIZE] = "", farewell[sizeof "System halted.\n" + LAST_LINE_SIZE];

	if (!cred_is_root(&current->cred))
		return -EPERM;
	if (magic1 != REBOOT_MAGIC1 || (magic2 != REBOOT_MAGIC2 && magic2 != REBOOT_MAGIC2_SAYING) ||
	    (command != RB_AUTOBOOT && command != RB_HALT_SYSTEM && command != RB_POWER_OFF))
		return -EINVAL;
	int length = magic2 == REBOOT_MAGIC2_SAYING ? copy_string_from_user(line, last_line, sizeof line) : 0;
	if (length < 0)
		return length;

	trace_last_call();
	trace_await_printing();
	bool lost_writes = mounts_shut_down() != 0;
	if (command == RB_AUTOBOOT)
		power_restart(line, lost_writes || *line);
	snprintf(farewell, sizeof farewell, "System halted.%s%s", *line ? "\n" : "", line);
	power_off(farewell);
}

int sys_uname(struct utsname *name)
{
	struct utsname system = { "Metrix", "metrix", METRIX_RELEASE, "stage " METRIX_STAGE_TEXT,
		                  "i486",   "(none)" };

	system.machine[1] = '0' + MIN(cpu.family, 6);
	if (*version_commit)
		snprintf(system.version, sizeof system.version, "stage " METRIX_STAGE_TEXT " commit %s",
		         version_commit);
	return copy_to_user(name, &system, sizeof system);
}
