/* mv: rename files. */
#include "mv.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/copy.h>
#include <util/path.h>
#include <util/signals.h>

const char usage_text[] = "mv [-finv] SOURCE TARGET | SOURCE... DIRECTORY";

static enum overwrite overwrite;
static bool verbose;

void announce(const char *source, const char *target)
{
	if (verbose)
		print("renamed '%s' -> '%s'\n", source, target);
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

	if (signal_is_waiting())
		return;
	if (lstat(source, &status) < 0) {
		report("%s", source);
		return;
	}
	if (lstat(target, &old) == 0 &&
	    (would_destroy_source((struct place){ source, source }, target, &old) ||
	     !may_overwrite(overwrite, target)))
		return;
	if (S_ISDIR(status.st_mode) && would_nest(source, &status, target))
		return;
	if (rename(source, target) == 0)
		announce(source, target);
	else if (errno != EXDEV)
		report("%s to %s", source, target);
	else if (can_leave(source, &status))
		begin_move(source, &status, target);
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
	guard_standard_streams();
	for_each_source(argc - optind, argv + optind, is_directory(argv[argc - 1]), move);
	finish_moves();
	return finish();
}
