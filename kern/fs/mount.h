/*
 * The VFS's view of a mounted filesystem, like BSD's struct mount or Linux's super_block. Nothing here knows
 * of disks: a filesystem that has one keeps it in a structure of its own. Every function may sleep.
 */
#pragma once

#include "abi/stat.h"
#include "abi/system.h"
#include "kern/core/wait.h"

struct device;

struct mount {
	const struct filesystem *filesystem;
	struct vnode *covered; /* the mount point, referenced; null for the root volume */
	uint32_t flags;        /* MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_NOATIME */
	bool async;            /* metadata may be written in any order */
	bool writing;          /* between begin_writing and end_writing; MS_RDONLY is set before that ends */
	/*
	 * Files that are open or mapped for writing, and calls under way that may end by opening or deleting
	 * a file. While there are any, it cannot be remounted read-only.
	 */
	uint32_t writers;
	struct sleep_lock rename_lock;
	struct list link;
	struct list vnodes, dirty_vnodes; /* kept by vnode.c */

	/* The filesystem sets these. */
	struct vnode *root;  /* referenced */
	const char *name;    /* for messages: its device's name, if it has one */
	dev_t device;        /* for stat; 0 if it has none */
	uint32_t block_size; /* for stat */
	bool stopped;        /* a write failed for good, so it is read-only until it has been reloaded */
};

/* A kind of filesystem, like BSD's vfsops. The operations return 0 or a negative errno. */
struct filesystem {
	const char *name;
	bool needs_device;
	/*
	 * It embeds each mount and vnode at the start of a larger structure, which the VFS allocates zeroed.
	 */
	size_t mount_size, vnode_size;

	/*
	 * Opens the volume, read-only, and gets its root. If it fails, it logs why and leaves nothing to
	 * undo.
	 */
	int (*mount)(struct mount *mount, struct device *device);
	void (*unmount)(struct mount *mount);
	/* Reads the volume's description again: while a volume is read-only, fsck may change it. */
	int (*reload)(struct mount *mount);
	int (*begin_writing)(struct mount *mount);
	/* Follows a sync. `complete` says that nothing was left undone, so the volume may be marked clean. */
	int (*end_writing)(struct mount *mount, bool complete);
	/* Makes durable all that belongs to no one vnode, and the inodes that write_inode has written. */
	int (*sync)(struct mount *mount);
	void (*statfs)(struct mount *mount, struct statfs *status);
	/* Sets up a new vnode's `ops` and `object`. Never sleeps. */
	void (*init_vnode)(struct vnode *vnode);
};

extern struct list mounts;       /* by `link`, oldest first */
extern struct vnode *root_vnode; /* stays the same through a remount */

/*
 * Mounts a volume on the directory `dir`, or as the root if that is null. The caller keeps its own reference
 * to `dir`. `device` is only handed to the filesystem, and is null if that needs none.
 */
int mount_volume(const struct filesystem *filesystem, struct device *device, struct vnode *dir,
                 uint32_t flags, bool async);

/* Remounts. Fails with -EBUSY if the volume is to be read-only but is in use for writing. */
int mount_change(struct mount *mount, uint32_t flags, bool async);

/* Unmounts. The caller holds no reference into the volume. Fails with -EBUSY if anyone else does. */
int mount_remove(struct mount *mount);

/*
 * Puts all that is dirty on the medium: in every volume, or in `only` if that is not null. Fails with -EIO if
 * something cannot be written now, or could not be earlier and was given up.
 */
int mounts_sync(const struct mount *only);

/*
 * Syncs, and leaves every volume read-only and, if it is sound, marked clean, even with files still open. If
 * any has lost a write, the log names it and this fails with -EIO.
 */
int mounts_shut_down(void);

/* flusher.c: starts the task that writes dirty data back. */
void flusher_start(void);

/* Call after dirtying pages. If too much is dirty, sleeps until less is. The caller may hold any lock. */
void flusher_throttle(void);
