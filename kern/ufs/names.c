/*
 * Making, removing and changing names. Each takes several writes, and the power may fail between any two.
 * Their order keeps two things true on the disk, so that fsck never has to guess:
 *
 *  - an inode is written before any entry names it, and freed only after none does;
 *  - a link count is never lower than the number of names.
 *
 * So a count is raised, and committed, before a name is added; and it is lowered, at leisure, once the
 * removal of a name has been committed. A commit that fails has stopped the volume, or changed nothing.
 */
#include "kern/io/flusher.h"
#include "kern/ufs/directory.h"
#include "kern/ufs/symlink.h"

static const struct name dot_dot = { "..", 2 };

static void lower_links(struct vnode *vnode)
{
	/* A directory's last two go together, in drop_name(). Only a damaged count could get here. */
	if (vnode->links > (S_ISDIR(vnode->mode) ? 2 : 0))
		vnode->links--;
	vnode->changed = clock_coarse_date;
	vnode_mark_dirty(vnode);
}

static int raise_links(struct vnode *vnode)
{
	if (vnode->links >= UFS_LINK_MAX)
		return -EMLINK;
	vnode->links++;
	vnode->changed = clock_coarse_date;

	int error = ufs_commit(inode_of(vnode));

	if (error)
		vnode->links--;
	return error;
}

/* Gives a new inode what its type starts with. */
static int fill_new_inode(struct inode *inode, const struct vnode *dir, const struct new_file *file)
{
	if (S_ISDIR(file->mode))
		return ufs_start_directory(inode, dir->number);
#ifdef SOLVED_SYMLINKS
	if (S_ISLNK(file->mode))
		return ufs_write_link(inode, file->target);
#endif
	return 0;
}

static int create_in(const struct chunk *chunk, struct name name, const struct new_file *file,
                     struct vnode **created)
{
	struct vnode *dir = &chunk->dir->vnode;
	struct inode *inode;
	int error = ufs_new_inode(dir, file, &inode);

	if (error)
		return error;

	struct vnode *vnode = &inode->vnode;

	vnode_lock(vnode); /* against the flusher, which would store it half made */
	vnode->links = S_ISDIR(file->mode) ? 2 : 1;
	error = fill_new_inode(inode, dir, file);
	if (!error)
		error = ufs_commit(inode);
	if (!error) {
		ufs_add_entry(chunk, name, vnode);
		error = ufs_commit_chunk(chunk);
	}
	if (error)
		vnode->links = 0;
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
	struct chunk chunk;

	flusher_throttle();

	int error = ufs_may_change(volume_of(dir));

	if (error || (error = ufs_find_room(inode_of(dir), name, &chunk)))
		return error;
	if (directory)
		error = raise_links(dir); /* for the new ".." */
	if (!error && (error = create_in(&chunk, name, file, created)) && directory)
		lower_links(dir);
	ufs_release_chunk(&chunk);
	return error;
}

int ufs_link(struct vnode *dir, struct name name, struct vnode *file)
{
	struct chunk chunk;
	int error = ufs_may_change(volume_of(dir));

	if (error || (error = ufs_find_room(inode_of(dir), name, &chunk)))
		return error;
	if (!(error = raise_links(file))) {
		ufs_add_entry(&chunk, name, file);
		error = ufs_commit_chunk(&chunk);
	}
	ufs_release_chunk(&chunk);
	return error;
}

/* The entry for `victim` in `dir` is gone from the medium. The file itself goes with its last reference. */
static void drop_name(struct vnode *dir, struct vnode *victim)
{
	if (!S_ISDIR(victim->mode)) {
		lower_links(victim);
		return;
	}
	/* Its ".." counts as a name of the parent, so that goes first, in one write with its own count. */
	victim->links = 0;
	victim->changed = clock_coarse_date;
	if (ufs_shrink(inode_of(victim), 0) != 0 && victim->size > 0)
		ufs_stop(volume_of(dir), "cannot finish removing a directory");
	lower_links(dir);
}

static int check_removable(struct vnode *victim)
{
	return S_ISDIR(victim->mode) ? ufs_check_empty(inode_of(victim)) : 0;
}

int ufs_remove(struct vnode *dir, struct name name, struct vnode *victim)
{
	struct chunk chunk;
	int error = ufs_may_change(volume_of(dir));

	if (error || (error = check_removable(victim)) ||
	    (error = ufs_find_name(inode_of(dir), name, &chunk)))
		return error;
	ufs_remove_entry(&chunk, name);
	error = ufs_commit_chunk(&chunk);
	ufs_release_chunk(&chunk);
	if (!error)
		drop_name(dir, victim);
	return error;
}

/* The chunks that a rename changes. */
struct rename_chunks {
	struct chunk old, new;
	struct chunk parent_link; /* with the "..", if a directory moves to another parent */
};

static int enter_new_name(const struct rename *rename, const struct chunk *chunk)
{
	if (rename->target) {
		ufs_redirect_entry(chunk, rename->new_name, rename->source);
		vnode_mark_modified(rename->new_dir);
	} else {
		ufs_add_entry(chunk, rename->new_name, rename->source);
	}
	return ufs_commit_chunk(chunk);
}

/* A file has both names for a moment, so that a power cut cannot leave it with neither. */
static int rename_file(const struct rename *rename, const struct rename_chunks *chunks)
{
	int error = raise_links(rename->source);

	if (error || (error = enter_new_name(rename, &chunks->new)))
		return error;
	ufs_remove_entry(&chunks->old, rename->old_name);
	if (!(error = ufs_commit_chunk(&chunks->old)))
		lower_links(rename->source);
	return error;
}

/*
 * So has a directory, but fsck may leave it only one, and must know which: the old name is marked first. If
 * both are in one chunk, a single write does it all.
 */
static int rename_directory(const struct rename *rename, const struct rename_chunks *chunks)
{
	bool moves = rename->old_dir != rename->new_dir;

	if (!moves && chunks->old.offset == chunks->new.offset) {
		ufs_remove_entry(&chunks->old, rename->old_name);
		return enter_new_name(rename, &chunks->new);
	}

	int error = moves ? raise_links(rename->new_dir) : 0;

	if (error)
		return error;
	ufs_mark_leaving(&chunks->old, rename->old_name);
	if ((error = ufs_commit_chunk(&chunks->old)) || (error = enter_new_name(rename, &chunks->new)))
		return error;
	if (moves) {
		ufs_redirect_entry(&chunks->parent_link, dot_dot, rename->new_dir);
		if ((error = ufs_commit_chunk(&chunks->parent_link)))
			return error;
	}
	ufs_remove_entry(&chunks->old, rename->old_name);
	if (!(error = ufs_commit_chunk(&chunks->old)) && moves)
		lower_links(rename->old_dir);
	return error;
}

static int get_rename_chunks(const struct rename *rename, struct rename_chunks *chunks)
{
	struct inode *new_dir = inode_of(rename->new_dir);
	int error = rename->target ? ufs_find_name(new_dir, rename->new_name, &chunks->new)
	                           : ufs_find_room(new_dir, rename->new_name, &chunks->new);

	if (!error)
		error = ufs_find_name(inode_of(rename->old_dir), rename->old_name, &chunks->old);
	if (error || !S_ISDIR(rename->source->mode) || rename->old_dir == rename->new_dir)
		return error;
	error = ufs_find_name(inode_of(rename->source), dot_dot, &chunks->parent_link);
	if (error == -ENOENT)
		return ufs_damaged(volume_of(rename->source), "inode", rename->source->number,
		                   "it has no \"..\"");
	return error;
}

int ufs_rename(const struct rename *rename)
{
	struct rename_chunks chunks = { 0 };
	int error = ufs_may_change(volume_of(rename->source));

	if (!error && rename->target)
		error = check_removable(rename->target);
	if (!error)
		error = get_rename_chunks(rename, &chunks);
	if (!error)
		error = S_ISDIR(rename->source->mode) ? rename_directory(rename, &chunks)
		                                      : rename_file(rename, &chunks);
	ufs_release_chunk(&chunks.old);
	ufs_release_chunk(&chunks.new);
	ufs_release_chunk(&chunks.parent_link);
	if (error)
		return error;
	rename->source->changed = clock_coarse_date;
	vnode_mark_dirty(rename->source);
	if (rename->target)
		drop_name(rename->new_dir, rename->target);
	return 0;
}
