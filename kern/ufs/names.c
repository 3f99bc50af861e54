/*
 * Making, removing and changing names, with ordered synchronous writes. Each takes several writes, and the
 * power may fail between any two. Their order keeps two things true on the disk, so that fsck never has to
 * guess:
 *
 *  - an inode is written before any entry names it, and freed only after none does;
 *  - a link count is never lower than the number of names.
 *
 * So a count is raised, and committed, before a name is added; and it is lowered, at leisure, once the
 * removal of a name has been committed. A commit that fails has stopped the volume, or changed nothing. Each
 * operation first checks that the volume has not become read-only while its caller waited for a lock.
 */
#include "kern/fs/namei.h"
#include "kern/ufs/symlink.h"

static void lower_links(struct vnode *vnode)
{
	/* A directory keeps its name's link and "." until drop_name(). A damaged count must not go lower. */
	if (vnode->links > (S_ISDIR(vnode->mode) ? 2 : 0))
		vnode->links--;
	vnode_mark_changed(vnode);
}

static int raise_links(struct vnode *vnode)
{
	if (vnode->links >= UFS_LINK_MAX)
		return -EMLINK;
	vnode->links++;
	vnode_mark_changed(vnode);

	int error = ufs_commit(vnode);

	if (error)
		vnode->links--;
	return error;
}

/* Makes the inode, with what its type starts with, and then its entry in a chunk that has room. */
static int create_in(const struct chunk *chunk, struct name name, const struct new_file *file,
                     struct vnode **created)
{
	struct vnode *dir = &chunk->dir->vnode, *vnode;
	int error = ufs_new_inode(dir, file, &vnode);

	if (error)
		return error;
	vnode_lock(vnode); /* against the flusher, which would write it half made */
	if (S_ISDIR(file->mode))
		error = ufs_start_directory(inode_of(vnode), dir->number);
#ifdef SOLVED_SYMLINKS
	if (S_ISLNK(file->mode))
		error = ufs_write_link(inode_of(vnode), file->target);
#endif
	if (error || (error = ufs_commit(vnode)) || (error = ufs_add_entry(chunk, name, vnode)))
		vnode->links = 0; /* so that releasing it deletes it */
	vnode_unlock(vnode);
	if (error)
		vnode_release(vnode);
	else
		*created = vnode;
	return error;
}

int ufs_create(struct vnode *dir, struct name name, const struct new_file *file, struct vnode **created)
{
	bool directory = S_ISDIR(file->mode);
	struct chunk chunk = { 0 };

	flusher_throttle();

	int error = is_read_only(dir) ? -EROFS : ufs_find_room(inode_of(dir), name, &chunk);

	if (!error && directory)
		error = raise_links(dir); /* for the new ".." */
	if (!error && (error = create_in(&chunk, name, file, created)) && directory)
		lower_links(dir);
	ufs_release_chunk(&chunk);
	return error;
}

int ufs_link(struct vnode *dir, struct name name, struct vnode *file)
{
	struct chunk chunk = { 0 };
	int error = is_read_only(dir) ? -EROFS : ufs_find_room(inode_of(dir), name, &chunk);

	if (!error && !(error = raise_links(file)))
		error = ufs_add_entry(&chunk, name, file);
	ufs_release_chunk(&chunk);
	return error;
}

/* The entry for `victim` in `dir` is gone from the medium. The file itself goes with its last reference. */
static void drop_name(struct vnode *dir, struct vnode *victim)
{
	/*
	 * A directory's ".." counts as a link to its parent. So the directory is emptied on the disk, in the
	 * same write that zeroes its own count, before the parent's count is lowered.
	 */
	if (S_ISDIR(victim->mode)) {
		victim->links = 0;
		vnode_mark_changed(victim);
		if (ufs_shrink(inode_of(victim), 0) != 0 && victim->size > 0)
			ufs_stop(volume_of(dir), "cannot finish removing a directory");
	}
	lower_links(S_ISDIR(victim->mode) ? dir : victim);
}

/* A directory may be removed only if it has nothing but "." and "..". */
static int check_removable(struct vnode *victim)
{
	struct dirent entry = { .d_off = 0 };
	int length = 0;

	while (S_ISDIR(victim->mode) && (length = ufs_readdir(victim, entry.d_off, &entry)) > 0)
		if (name_is_ordinary((struct name){ entry.d_name, length }))
			return -ENOTEMPTY;
	return length;
}

int ufs_remove(struct vnode *dir, struct name name, struct vnode *victim)
{
	struct chunk chunk = { 0 };
	int error = is_read_only(dir) ? -EROFS : check_removable(victim);

	if (!error && !(error = ufs_find_name(inode_of(dir), name, &chunk)))
		error = ufs_remove_entry(&chunk, true);
	ufs_release_chunk(&chunk);
	if (!error)
		drop_name(dir, victim);
	return error;
}

/* The chunks that a rename changes. */
struct rename_chunks {
	struct chunk old, new;
	struct chunk dot_dot; /* of a directory that moves to another parent; otherwise it has no page */
};

static int get_rename_chunks(const struct rename *rename, struct rename_chunks *chunks)
{
	struct vnode *source = rename->source;
	int error = rename->target ? ufs_find_name(inode_of(rename->new_dir), rename->new_name, &chunks->new)
	                           : ufs_find_room(inode_of(rename->new_dir), rename->new_name, &chunks->new);

	if (!error)
		error = ufs_find_name(inode_of(rename->old_dir), rename->old_name, &chunks->old);
	if (error || !S_ISDIR(source->mode) || rename->old_dir == rename->new_dir)
		return error;
	error = ufs_find_name(inode_of(source), NAME_DOT_DOT, &chunks->dot_dot);
	return error == -ENOENT ? ufs_damaged(volume_of(source), "inode", source->number, "it has no \"..\"")
	                        : error;
}

static int enter_new_name(const struct rename *rename, const struct chunk *chunk)
{
	if (!rename->target)
		return ufs_add_entry(chunk, rename->new_name, rename->source);
	vnode_mark_modified(rename->new_dir);
	return ufs_set_entry(chunk, rename->source->number, rename->source->mode >> UFS_TYPE_SHIFT);
}

/* A file has both names for a moment, so that a power cut cannot leave it with neither. */
static int rename_file(const struct rename *rename, const struct rename_chunks *chunks)
{
	int error = raise_links(rename->source);

	if (!error && !(error = enter_new_name(rename, &chunks->new)) &&
	    !(error = ufs_remove_entry(&chunks->old, true)))
		lower_links(rename->source);
	return error;
}

/*
 * A directory too has both names for a moment. But after a power cut fsck must take one away, and needs to
 * know which, so the old name is marked first. If both names are in one chunk, a single write does it all.
 */
static int rename_directory(const struct rename *rename, const struct rename_chunks *chunks)
{
	bool moves = rename->old_dir != rename->new_dir;

	if (!moves && chunks->old.offset == chunks->new.offset) {
		ufs_remove_entry(&chunks->old, false);
		return enter_new_name(rename, &chunks->new);
	}

	int error = moves ? raise_links(rename->new_dir) : 0;

	if (!error)
		error = ufs_set_entry(&chunks->old, rename->source->number, UFS_LEAVING);
	if (!error)
		error = enter_new_name(rename, &chunks->new);
	if (!error && moves)
		error = ufs_set_entry(&chunks->dot_dot, rename->new_dir->number, UFS_DIRECTORY);
	if (!error && !(error = ufs_remove_entry(&chunks->old, true)) && moves)
		lower_links(rename->old_dir);
	return error;
}

int ufs_rename(const struct rename *rename)
{
	struct rename_chunks chunks = { 0 };
	int error = is_read_only(rename->source) ? -EROFS
	            : rename->target             ? check_removable(rename->target)
	                                         : 0;

	if (!error && !(error = get_rename_chunks(rename, &chunks)))
		error = S_ISDIR(rename->source->mode) ? rename_directory(rename, &chunks)
		                                      : rename_file(rename, &chunks);
	ufs_release_chunk(&chunks.old);
	ufs_release_chunk(&chunks.new);
	ufs_release_chunk(&chunks.dot_dot);
	if (error)
		return error;
	vnode_mark_changed(rename->source);
	if (rename->target)
		drop_name(rename->new_dir, rename->target);
	return 0;
}
