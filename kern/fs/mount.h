/* Mounted volumes. Everything here may sleep. */
#pragma once

#include "abi/system.h"
#include "kern/fs/vnode.h"
#include "kern/io/disk.h"

#define VOLUME_ID_LENGTH 16

struct mount {
	const struct filesystem *filesystem;
	struct disk *disk;
	struct vnode *root;    /* referenced */
	struct vnode *covered; /* referenced; its mounted_here points back. Null for the root volume */
	uint32_t flags;        /* MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_NOATIME */
	bool async;
	bool stopped; /* a write failed for good, so the volume is read-only until it has been reloaded */
	uint32_t block_size;
	/*
	 * While there are any, it cannot be remounted read-only: files that are open or mapped for writing,
	 * and calls under way that may end by opening or deleting a file.
	 */
	uint32_t writers;
	struct sleep_lock rename_lock;
	struct list link;
	struct list vnodes, dirty_vnodes; /* kept by vnode.c */
};

/* A kind of filesystem; kern/main.c registers each. The operations return 0 or a negative errno. */
struct filesystem {
	const char *name;
	struct list link;

	/*
	 * Gives the identifier of the volume on `disk`, without logging anything. Fails with -EINVAL if there
	 * is no such volume, and may then still give what lies where the identifier would be. On any failure
	 * *problem says why.
	 */
	int (*identify)(struct disk *disk, char identifier[VOLUME_ID_LENGTH + 1], const char **problem);

	/* The filesystem embeds the mount in a structure of its own, of this size, which starts zeroed. */
	size_t mount_size;
	uint32_t root_number;
	/*
	 * Reads the volume's description. A volume is read-only at first. If this fails it logs why, and
	 * close is called.
	 */
	int (*open)(struct mount *mount);
	void (*close)(struct mount *mount);
	/* Reads it again: while a volume is read-only, fsck may change it. */
	int (*reload)(struct mount *mount);
	int (*begin_writing)(struct mount *mount);
	/* Follows a sync. `complete` says that nothing was left undone, so the volume may be marked clean. */
	int (*end_writing)(struct mount *mount, bool complete);
	/* Puts on the medium all that belongs to no one vnode, stored attributes included. */
	int (*sync)(struct mount *mount);
	void (*describe)(struct mount *mount, struct statfs *status);

	/* Likewise for a vnode, which vnode.c calls these on while nobody else can use it. */
	size_t vnode_size;
	void (*prepare)(struct vnode *vnode); /* sets up `ops` and `object` */
	int (*load)(struct vnode *vnode);
	int (*store)(struct vnode *vnode);   /* the data to the disk, the attributes at least to the cache */
	void (*delete)(struct vnode *vnode); /* it has neither links nor references */
	void (*forget)(struct vnode *vnode); /* discards its pages */
};

void filesystem_register(struct filesystem *filesystem);

extern struct list mounts;       /* by `link`, oldest first */
extern struct vnode *root_vnode; /* stays the same through a remount */

/*
 * Mounts, read-only, the volume whose identifier is these 16 hex digits. It looks only at disks whose names
 * start with `drive`, which may be empty. Logs why if it cannot.
 */
int mount_root(const char *identifier, const char *drive);

/* The caller is root, and keeps its own reference to `dir`, a directory. */
int mount_volume(const char *type, struct disk *disk, struct vnode *dir, uint32_t flags, bool async);
int mount_change(struct mount *mount, uint32_t flags, bool async);

/* The caller holds no reference into the volume. Fails with -EBUSY if anyone else does. */
int mount_remove(struct mount *mount);

void mount_describe(struct mount *mount, struct statfs *status);

/*
 * Puts all that is dirty in one volume on the medium. Fails with -EIO if something cannot be written now, or
 * could not be earlier and was given up. The caller holds a reference into the volume.
 */
int mount_sync(struct mount *mount);

/* Puts everything that is dirty on the medium. */
void mounts_sync(void);

/*
 * Syncs, and leaves every volume read-only and marked clean if it is, even with files still open. If any has
 * lost a write, the log names it and this fails with -EIO.
 */
int mounts_shut_down(void);
