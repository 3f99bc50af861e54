/* Removing a tree: files on the way down, directories on the way up. Symbolic links are never followed. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/copy.h>
#include <util/status.h>

static const struct remove_options *options;

static bool wanted(const struct visit *visit)
{
	if (options->ask)
		return confirm("remove", visit->path);
	if (options->ask_if_protected && !S_ISLNK(visit->status.st_mode) && access(reach(visit), W_OK) < 0 &&
	    errno == EACCES)
		return confirm("remove write-protected", visit->path);
	return true;
}

static void remove_file(struct visit *visit)
{
	bool directory = S_ISDIR(visit->status.st_mode);

	/* What could not be removed inside has been reported; "not empty" would add nothing. */
	if (visit->incomplete || !wanted(visit))
		return;
	if ((directory ? rmdir : unlink)(reach(visit)) < 0)
		visit->incomplete = !report("%s", visit->path);
	else if (options->verbose)
		print("removed %s'%s'\n", directory ? "directory " : "", visit->path);
}

/* Some other program may have made the file, or written to it, since the tree was copied. */
static bool has_true_copy(const struct visit *visit)
{
	const struct stat *own = &visit->status;
	struct stat copy;
	bool found = lstat(reach_mirror(visit), &copy) == 0;

	if (!found && errno != ENOENT)
		return report("%s: not removed: %s", visit->path, visit->mirror);
	if (found && (copy.st_mode & S_IFMT) == (own->st_mode & S_IFMT) &&
	    (!S_ISREG(own->st_mode) ||
	     (copy.st_size == own->st_size && time_compare(copy.st_mtim, own->st_mtim) == 0)))
		return true;
	return complain("%s: not removed, since it changed while it was being copied", visit->path);
}

static bool enter(struct visit *visit)
{
	bool directory = S_ISDIR(visit->status.st_mode);

	if (options->copy && !has_true_copy(visit)) {
		visit->incomplete = true;
		return false;
	}
	if (directory && options->recursive) {
		/* An empty directory can go even if we may not read it. */
		if (!options->ask && !(visit->status.st_mode & S_IRUSR) && rmdir(reach(visit)) == 0)
			return false;
		return !options->ask || confirm("go into", visit->path);
	}
	if (directory && !options->empty_directories)
		visit->incomplete = !complain("%s: Is a directory", visit->path);
	remove_file(visit);
	return false;
}

bool remove_tree(const char *path, const struct remove_options *chosen)
{
	options = chosen;
	return walk(path, &(struct walker){ FOLLOW_NEVER, enter, remove_file, .mirror = options->copy });
}
