/* Copying a tree: walks the source, and makes a file of the same kind under the target for each one met. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/copy.h>
#include <util/inodes.h>
#include <util/path.h>
#include <util/scratch.h>
#include <util/signals.h>
#include <util/status.h>

#define ACCESS_BITS (S_IRWXU | S_IRWXG | S_IRWXO)

/* Where the first name of a file with several was copied to: its tree's path, followed by `rest`. */
struct first_copy {
	char *const *tree;
	char rest[];
};

static struct inode_table first_copies;
static const struct copy_options *options;
static char *const *top_target;
static struct stat top_source_status, top_target_status;

bool may_overwrite(enum overwrite overwrite, const char *target)
{
	return overwrite == OVERWRITE_ALWAYS || (overwrite == OVERWRITE_ASK && confirm("overwrite", target));
}

bool would_destroy_source(struct place source, const char *target, const struct stat *status)
{
	struct stat from;
	bool same = (lstat(source.name, &from) == 0 && same_file(&from, status)) ||
	            (stat(source.name, &from) == 0 && same_file(&from, status));

	if (same)
		complain("%s and %s are the same file", source.path, target);
	return same;
}

bool would_nest(const char *source, const struct stat *status, const char *target)
{
	struct file_set above = { 0 };

	add_directories_above(&above, target);
	bool inside = file_set_has(&above, status);
	file_set_clear(&above);
	if (inside)
		complain("%s: cannot go inside itself, as %s", source, target);
	return inside;
}

static bool preserve_attributes(const struct visit *visit)
{
	const struct stat *status = &visit->status;
	const struct timespec times[] = { status->st_atim, status->st_mtim };
	const char *target = reach_mirror(visit);
	bool is_link = S_ISLNK(status->st_mode);
	mode_t mode = status->st_mode & PERMISSION_BITS;

	if (utimensat(AT_FDCWD, target, times, is_link ? AT_SYMLINK_NOFOLLOW : 0) < 0)
		return report("%s: setting its times", visit->mirror);
	/* Only root may give files away. The copy is then ours, and must not be set-id to us. */
	int (*set_owner)(const char *, uid_t, gid_t) = is_link ? lchown : chown;
	if (set_owner(target, status->st_uid, status->st_gid) < 0) {
		mode &= ~(S_ISUID | S_ISGID);
		if (errno != EPERM || (set_owner(target, -1, status->st_gid) < 0 && errno != EPERM))
			return report("%s: setting its owner", visit->mirror);
	}
	return is_link || chmod(target, mode) == 0 || report("%s: setting its mode", visit->mirror);
}

/* Until its owner is set, a preserved copy is private. */
static mode_t first_mode(const struct stat *status)
{
	return status->st_mode & (options->preserve ? S_IRWXU : ACCESS_BITS);
}

static void remember_copy(const struct visit *visit)
{
	const char *rest = visit->mirror + strlen(*top_target);
	struct first_copy *copy = inode_table_add(&first_copies, visit->status.st_dev, visit->status.st_ino,
	                                          sizeof *copy + strlen(rest) + 1);

	copy->tree = top_target;
	strcpy(copy->rest, rest);
}

/* Returns a path to free, or NULL. The count of links is no guide, since mv may have removed the other names.
 */
static char *earlier_copy(const struct stat *status)
{
	const struct first_copy *copy = inode_table_find(&first_copies, status->st_dev, status->st_ino);

	if (!copy || !*copy->tree)
		return NULL;
	const char *rest = copy->rest + (*copy->rest == '/');
	return *rest ? path_join(*copy->tree, rest) : must_copy(*copy->tree, strlen(*copy->tree));
}

/* Gives `earlier` a further name: `name`, which is the visit's target or a file beside it. */
static int link_beside(const struct visit *visit, const char *earlier, const char *name)
{
	char *parent = path_parent(visit->mirror), *base = path_base(name), *path = path_join(parent, base);
	int result = link_far(earlier, path);

	free(path);
	free(base);
	free(parent);
	return result;
}

/* Makes what has no contents: a further name for `earlier`, a symbolic link, a device or a FIFO. */
static bool make_node(const struct visit *visit, const char *earlier, bool exists)
{
	const struct stat *status = &visit->status;
	char *text = NULL;
	int result;

	if (S_ISLNK(status->st_mode) && !(text = path_read_link(reach(visit))))
		return report("%s", visit->path);
	const char *name = exists ? stand_in_begin(reach_mirror(visit)) : reach_mirror(visit);
	if (earlier)
		result = link_beside(visit, earlier, name);
	else if (text)
		result = symlink(text, name);
	else
		result = mknod(name, (status->st_mode & S_IFMT) | first_mode(status), status->st_rdev);
	bool done = (result == 0 && (!exists || rename(name, reach_mirror(visit)) == 0)) ||
	            report("%s", visit->mirror);
	stand_in_end();
	free(text);
	return done;
}

/* The bits by which someone may read the old target who may not read the source. */
static mode_t further_readers(const struct stat *old, const struct stat *source)
{
	bool same_group = old->st_gid == source->st_gid && (source->st_mode & S_IRGRP);

	if (source->st_mode & S_IROTH)
		return 0;
	return old->st_mode & (same_group ? S_IROTH : S_IRGRP | S_IROTH);
}

/* `old` is the file to be written over, or NULL. A preserved copy is never more public than its source. */
static bool make_contents(const struct visit *visit, const struct stat *old)
{
	int fd = open(reach(visit), O_RDONLY);

	if (fd < 0)
		return report("%s", visit->path);
	struct place target = { visit->mirror, reach_mirror(visit) };
	mode_t hidden = old && options->preserve ? further_readers(old, &visit->status) : 0;
	if (hidden) {
		hold_signals();
		chmod(target.name, old->st_mode & PERMISSION_BITS & ~hidden);
	}
	bool done = copy_contents(fd, visit->path, target, first_mode(&visit->status), options->force);
	if (hidden) {
		if (!done)
			chmod(target.name, old->st_mode & PERMISSION_BITS);
		release_signals();
	}
	close(fd);
	return done;
}

static void announce(const struct visit *visit)
{
	if (options->verbose)
		print("'%s' -> '%s'\n", visit->path, visit->mirror);
}

static bool is_the_source(const struct visit *visit, const struct stat *target)
{
	return would_destroy_source((struct place){ visit->path, reach(visit) }, visit->mirror, target);
}

static bool copy_file(const struct visit *visit)
{
	const struct stat *status = &visit->status;
	bool has_contents = S_ISREG(status->st_mode) || (!options->recursive && !S_ISLNK(status->st_mode));
	struct stat old;
	bool exists = lstat(reach_mirror(visit), &old) == 0;

	if (exists && S_ISDIR(old.st_mode))
		return complain("%s: is a directory, and %s is not", visit->mirror, visit->path);
	if (exists && get_status(reach_mirror(visit), has_contents, &old) && is_the_source(visit, &old))
		return false;
	if (exists && !may_overwrite(options->overwrite, visit->mirror))
		return true;
	announce(visit);
	char *earlier = options->hard_links ? earlier_copy(status) : NULL;
	bool done = has_contents && !earlier
	                    ? make_contents(visit, exists && S_ISREG(old.st_mode) ? &old : NULL)
	                    : make_node(visit, earlier, exists);
	if (done && options->hard_links && status->st_nlink > 1 && !earlier)
		remember_copy(visit);
	free(earlier);
	/* `cp -p file /dev/null` must leave the device as it is. */
	if (exists && has_contents && (stat(reach_mirror(visit), &old) < 0 || !S_ISREG(old.st_mode)))
		return done;
	return done && (!options->preserve || preserve_attributes(visit));
}

/* Sets the visit's flag if it had to make the directory. */
static bool begin_directory(struct visit *visit)
{
	struct stat old;

	if (!options->recursive)
		return complain("%s: is a directory (not copied without -R)", visit->path);
	if (visit->parent && same_file(&visit->status, &top_target_status))
		return complain("%s: cannot go inside itself, as %s", visit->path, visit->mirror);
	bool exists = lstat(reach_mirror(visit), &old) == 0;
	if (exists && is_the_source(visit, &old))
		return false;
	if (exists && !S_ISDIR(old.st_mode))
		return complain("%s: is not a directory, and %s is", visit->mirror, visit->path);
	/* In `cp -R a/a .` the files of a/a/a would land on those of a/a, perhaps before these are copied. */
	if (exists && visit->parent && same_file(&old, &top_source_status))
		return complain("%s: will not overwrite %s, which is being copied", visit->path,
		                visit->mirror);
	/* We must be able to fill it, even if the original is read-only. */
	if (!exists && mkdir(reach_mirror(visit), first_mode(&visit->status) | S_IRWXU) < 0)
		return report("%s", visit->mirror);
	if (!exists)
		announce(visit);
	visit->flag = !exists;
	return visit->parent || stat(reach_mirror(visit), &top_target_status) == 0 ||
	       report("%s", visit->mirror);
}

static bool enter(struct visit *visit)
{
	bool directory = S_ISDIR(visit->status.st_mode);

	if (!visit->parent && directory && options->recursive) {
		top_source_status = visit->status;
		return_home();
		visit->incomplete = would_nest(visit->path, &visit->status, visit->mirror);
	}
	if (!visit->incomplete)
		visit->incomplete = !(directory ? begin_directory(visit) : copy_file(visit));
	return !visit->incomplete;
}

static bool withdraw_permissions(const struct visit *visit)
{
	mode_t lent = S_IRWXU & ~visit->status.st_mode;
	const char *target = reach_mirror(visit);
	struct stat status;

	return !lent ||
	       (stat(target, &status) == 0 && chmod(target, status.st_mode & PERMISSION_BITS & ~lent) == 0) ||
	       report("%s", visit->mirror);
}

static void leave(struct visit *visit)
{
	if (options->preserve)
		visit->incomplete |= !preserve_attributes(visit);
	else if (visit->flag)
		visit->incomplete |= !withdraw_permissions(visit);
}

bool copy_tree_movable(const char *source, char *const *target, const struct copy_options *chosen)
{
	options = chosen;
	top_target = target;
	return walk(source, &(struct walker){ options->follow, enter, leave, .mirror = *target,
	                                      .interruptible = true });
}

bool copy_tree(const char *source, const char *target, const struct copy_options *chosen)
{
	char **kept = must_resize(NULL, 1, sizeof *kept);

	*kept = must_copy(target, strlen(target));
	bool done = copy_tree_movable(source, kept, chosen);
	/* Otherwise a later copy may be linked to this one. */
	if (first_copies.count == 0) {
		free(*kept);
		free(kept);
	}
	return done;
}
