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
#include <util/path.h>
#include <util/status.h>

#define ACCESS_BITS (S_IRWXU | S_IRWXG | S_IRWXO)

/* Kept with the visit of a source directory. */
struct target_directory {
	char *path;
	bool created;
};

static const struct copy_options *options;
static const char *top_target;
static struct stat top_target_status;

bool may_overwrite(enum overwrite overwrite, const char *target)
{
	return overwrite == OVERWRITE_ALWAYS || (overwrite == OVERWRITE_ASK && confirm("overwrite", target));
}

bool would_destroy_source(const char *source, const char *target, bool follow_target)
{
	struct stat from, to;

	if (!get_status(target, follow_target, &to))
		return false;
	bool same = (lstat(source, &from) == 0 && same_file(&from, &to)) ||
	            (stat(source, &from) == 0 && same_file(&from, &to));
	if (same)
		complain("%s and %s are the same file", source, target);
	return same;
}

bool would_nest(const char *source, const struct stat *status, const char *target)
{
	char *path = path_resolve(target);
	bool inside = false;

	for (char *slash; path && !inside && (slash = strrchr(path, '/')); *slash = '\0') {
		struct stat above;
		slash[1] = '\0';
		inside = stat(path, &above) == 0 && same_file(&above, status);
	}
	free(path);
	if (inside)
		complain("%s: cannot go inside itself, as %s", source, target);
	return inside;
}

static bool preserve_attributes(const char *target, const struct stat *status)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };
	bool is_link = S_ISLNK(status->st_mode);
	mode_t mode = status->st_mode & PERMISSION_BITS;

	if (utimensat(AT_FDCWD, target, times, is_link ? AT_SYMLINK_NOFOLLOW : 0) < 0)
		return report("%s: setting its times", target);
	/* Only root may give files away. The copy is then ours, and must not be set-id to us. */
	int (*set_owner)(const char *, uid_t, gid_t) = is_link ? lchown : chown;
	if (set_owner(target, status->st_uid, status->st_gid) < 0) {
		mode &= ~(S_ISUID | S_ISGID);
		if (errno != EPERM || (set_owner(target, -1, status->st_gid) < 0 && errno != EPERM))
			return report("%s: setting its owner", target);
	}
	return is_link || chmod(target, mode) == 0 || report("%s: setting its mode", target);
}

/* Until its owner is set, a preserved copy is private. */
static mode_t first_mode(const struct stat *status)
{
	return status->st_mode & (options->preserve ? S_IRWXU : ACCESS_BITS);
}

/* Makes what has no contents: a further name for `earlier`, a symbolic link, a device or a FIFO. */
static bool make_node(const struct visit *visit, const char *earlier, const char *target, bool exists)
{
	const struct stat *status = &visit->status;
	char *text = NULL;
	int result;

	if (S_ISLNK(status->st_mode) && !(text = path_read_link(visit->path)))
		return report("%s", visit->path);
	char *stand_in = exists ? path_beside(target) : NULL;
	const char *path = exists ? stand_in : target;
	if (earlier)
		result = link(earlier, path);
	else if (text)
		result = symlink(text, path);
	else
		result = mknod(path, (status->st_mode & S_IFMT) | first_mode(status), status->st_rdev);
	bool done = (result == 0 && (!exists || rename(path, target) == 0)) || report("%s", target);
	if (exists && result == 0)
		unlink(stand_in); /* still there if rename() failed, or found two names of one file */
	free(stand_in);
	free(text);
	return done;
}

static void announce(const char *source, const char *target)
{
	if (options->verbose)
		print("'%s' -> '%s'\n", source, target);
}

static bool copy_file(const struct visit *visit, const char *target)
{
	const struct stat *status = &visit->status;
	bool has_contents = S_ISREG(status->st_mode) || (!options->recursive && !S_ISLNK(status->st_mode));
	bool linked = options->hard_links && status->st_nlink > 1;
	const char *earlier = linked ? seen_as(status) : NULL;
	struct stat old;
	bool exists = lstat(target, &old) == 0, done;

	if (exists && S_ISDIR(old.st_mode))
		return complain("%s: is a directory, and %s is not", target, visit->path);
	if (exists && would_destroy_source(visit->path, target, has_contents))
		return false;
	if (exists && !may_overwrite(options->overwrite, target))
		return true;
	announce(visit->path, target);
	if (has_contents && !earlier)
		done = copy_contents(visit->path, target, first_mode(status), options->force);
	else
		done = make_node(visit, earlier, target, exists);
	if (done && linked && !earlier)
		remember_file(status, target);
	/* `cp -p file /dev/null` must leave the device as it is. */
	if (exists && has_contents && (stat(target, &old) < 0 || !S_ISREG(old.st_mode)))
		return done;
	return done && (!options->preserve || preserve_attributes(target, status));
}

static bool begin_directory(const struct visit *visit, const char *target, bool *created)
{
	struct stat old;

	if (!options->recursive)
		return complain("%s: is a directory (not copied without -R)", visit->path);
	if (visit->parent && same_file(&visit->status, &top_target_status))
		return complain("%s: cannot go inside itself, as %s", visit->path, target);
	*created = lstat(target, &old) < 0;
	if (!*created && would_destroy_source(visit->path, target, false))
		return false;
	if (!*created && !S_ISDIR(old.st_mode))
		return complain("%s: is not a directory, and %s is", target, visit->path);
	if (!visit->parent && would_nest(visit->path, &visit->status, target))
		return false;
	/* We must be able to fill it, even if the original is read-only. */
	if (*created && mkdir(target, first_mode(&visit->status) | S_IRWXU) < 0)
		return report("%s", target);
	if (*created)
		announce(visit->path, target);
	return visit->parent || stat(target, &top_target_status) == 0 || report("%s", target);
}

static bool enter(struct visit *visit)
{
	const struct target_directory *parent = visit->parent ? visit->parent->data : NULL;
	char *target = parent ? path_join(parent->path, strrchr(visit->path, '/') + 1)
	                      : must_copy(top_target, strlen(top_target));
	bool created = false;

	if (S_ISDIR(visit->status.st_mode) && begin_directory(visit, target, &created)) {
		struct target_directory *directory = must_resize(NULL, 1, sizeof *directory);
		*directory = (struct target_directory){ target, created };
		visit->data = directory;
		return true;
	}
	visit->incomplete = S_ISDIR(visit->status.st_mode) || !copy_file(visit, target);
	free(target);
	return false;
}

static bool withdraw_permissions(const char *path, mode_t lent)
{
	struct stat status;

	return !lent ||
	       (stat(path, &status) == 0 && chmod(path, status.st_mode & PERMISSION_BITS & ~lent) == 0) ||
	       report("%s", path);
}

static void leave(struct visit *visit)
{
	struct target_directory *directory = visit->data;

	if (options->preserve)
		visit->incomplete |= !preserve_attributes(directory->path, &visit->status);
	else if (directory->created)
		visit->incomplete |= !withdraw_permissions(directory->path, S_IRWXU & ~visit->status.st_mode);
	free(directory->path);
	free(directory);
}

bool copy_tree(const char *source, const char *target, const struct copy_options *chosen)
{
	options = chosen;
	top_target = target;
	return walk(source, &(struct walker){ options->follow, enter, leave });
}
