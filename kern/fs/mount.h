/* Mounted volumes. Everything here may sleep. */
#pragma once

#include "abi/system.h"
#include "kern/fs/vnode.h"
#include "kern/io/disk.h"

struct mount {
	struct disk *disk;
	struct vnode *root;    /* referenced */
	struct vnode *covered; /* referenced; its mounted_here points back. Null for the root volume */
	uint32_t flags;        /* MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_NOATIME */
	bool async;
	uint32_t block_size;
	uint32_t writers; /* files open for writing: kept by file.c, and it stops a remount to read-only */
	struct sleep_lock rename_lock;
	struct list link;
};

/* Each kind of filesystem has one of these; kmain() registers it. UFS's is `ufs_filesystem`, in
 * kern/ufs/ufs.h. */
struct filesystem;
void filesystem_register(struct filesystem *filesystem);

extern struct list mounts;       /* by `link`, oldest first */
extern struct vnode *root_vnode; /* stays the same through a remount */

/* Mounts, read-only, the volume whose identifier is these 16 hex digits. Logs why if it cannot. */
int mount_root(const char *identifier);

/* The caller is root, and keeps its own reference to `dir`, a directory. */
int mount_volume(const char *type, struct disk *disk, struct vnode *dir, uint32_t flags, bool async);
int mount_change(struct mount *mount, uint32_t flags, bool async);

/* The caller holds no reference into the volume. Fails with -EBUSY if anyone else does. */
int mount_remove(struct mount *mount);

void mount_describe(struct mount *mount, struct statfs *status);

/* Puts everything that is dirty on the medium. */
void mounts_sync(void);

/* Syncs, and leaves every volume read-only and marked clean if it is, even with files still open. */
void mounts_shut_down(void);
