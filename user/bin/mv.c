/*
 * mv: rename files. Between two volumes rename() cannot work, so the source is copied to a temporary name,
 * the copy is renamed and written to disk, and only then is the source removed. There is always a whole copy.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/copy.h>
#include <util/path.h>

const char usage_text[] = "mv [-finv] SOURCE TARGET | SOURCE... DIRECTORY";

static enum overwrite overwrite;
static bool verbose;

static bool unlock_directory(struct visit *visit)
{
	return S_ISDIR(visit->status.st_mode) && chmod(visit->path, S_IRWXU) == 0;
}

static bool move_between_volumes(const char *source, const char *target)
{
	static const struct copy_options exactly = { .recursive = true,
		                                     .preserve = true,
		                                     .hard_links = true };
	static const struct remove_options everything = { .recursive = true };
	char *stand_in = path_beside(target);
	struct stat status;

	bool copied = copy_tree(source, stand_in, &exactly) &&
	              (rename(stand_in, target) == 0 || report("%s", target));
	if (!copied && lstat(stand_in, &status) == 0) {
		walk(stand_in, &(struct walker){ .enter = unlock_directory });
		remove_tree(stand_in, &everything);
	}
	forget_files();
	free(stand_in);
	if (!copied)
		return complain("%s: not moved to %s", source, target);
	sync();
	return remove_tree(source, &everything);
}

/* rename() refuses these itself on one volume, but says only EXDEV when there are two. */
static bool can_leave(const char *source, const struct stat *status)
{
	char *name = path_base(source), *parent = path_parent(source), *plain = path_join(parent, name);
	struct stat own, above;
	bool can = true;

	if (is_dot_or_dot_dot(name) || lstat(plain, &own) < 0 || !same_file(&own, status))
		can = complain("%s: cannot be moved by that name", source);
	else if (S_ISDIR(status->st_mode) && stat(parent, &above) == 0 && above.st_dev != status->st_dev)
		can = complain("%s: is a mount point", source);
	else if (access(parent, W_OK) < 0)
		can = report("%s", source);
	free(plain);
	free(parent);
	free(name);
	return can;
}

static void move(const char *source, const char *target)
{
	struct stat status, old;
	bool moved;

	if (lstat(source, &status) < 0) {
		report("%s", source);
		return;
	}
	if (lstat(target, &old) == 0 &&
	    (would_destroy_source(source, target, false) || !may_overwrite(overwrite, target)))
		return;
	if (S_ISDIR(status.st_mode) && would_nest(source, &status, target))
		return;
	if (rename(source, target) == 0)
		moved = true;
	else if (errno == EXDEV)
		moved = can_leave(source, &status) && move_between_volumes(source, target);
	else
		moved = report("%s to %s", source, target);
	if (moved && verbose)
		print("renamed '%s' -> '%s'\n", source, target);
}

int main(int argc, char **argv)
{
	for (int option; (option = next_option(argc, argv, "finv")) != -1;) {
		if (option == 'v')
			verbose = true;
		else
			overwrite = option == 'i'   ? OVERWRITE_ASK
			            : option == 'n' ? OVERWRITE_NEVER
			                            : OVERWRITE_ALWAYS;
	}
	for_each_source(argc - optind, argv + optind, is_directory(argv[argc - 1]), move);
	return finish();
}
