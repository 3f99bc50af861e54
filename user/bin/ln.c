/* ln: make hard or symbolic links. With -f the old file goes only once the new link exists. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/scratch.h>

const char usage_text[] = "ln [-fnsv] SOURCE [LINK] | SOURCE... DIRECTORY";

static bool symbolic, force, verbose;

/*
 * `ln -sf a a` would replace the file with a link to itself. A symbolic link's text counts from the link's
 * own directory, but whoever types `ln -sf d/f d` counts from the working one, so we try it both ways.
 */
static bool replaces_its_source(const char *source, const char *target)
{
	char *meant = path_from_link(target, source);
	bool same = leads_to_entry(source, target) || (symbolic && leads_to_entry(meant, target));

	free(meant);
	return same;
}

static bool create(const char *source, const char *path)
{
	return (symbolic ? symlink(source, path) : link(source, path)) == 0;
}

static bool replace(const char *source, const char *target)
{
	if (replaces_its_source(source, target))
		return complain("%s and %s are the same file", source, target);
	const char *stand_in = stand_in_begin(target);
	bool done = (create(source, stand_in) && rename(stand_in, target) == 0) || report("%s", target);
	stand_in_end();
	return done;
}

static void make_link(const char *source, const char *target)
{
	struct stat status;
	bool done;

	if (!symbolic && lstat(source, &status) < 0)
		done = report("%s", source);
	else if (!symbolic && S_ISDIR(status.st_mode))
		done = complain("%s: a directory cannot have hard links", source);
	else if (create(source, target))
		done = true;
	else
		done = errno == EEXIST && force ? replace(source, target) : report("%s", target);
	if (done && verbose)
		print("'%s' %s '%s'\n", target, symbolic ? "->" : "=>", source);
}

int main(int argc, char **argv)
{
	bool follow_target = true;
	struct stat status;

	for (int option; (option = next_option(argc, argv, "fnsv")) != -1;) {
		force |= option == 'f';
		follow_target &= option != 'n';
		symbolic |= option == 's';
		verbose |= option == 'v';
	}
	const char *last = argv[argc - 1];
	bool into_directory =
	        follow_target ? is_directory(last) : lstat(last, &status) == 0 && S_ISDIR(status.st_mode);
	if (argc - optind == 1)
		for_each_source(2, (char *[]){ argv[optind], "." }, true, make_link);
	else
		for_each_source(argc - optind, argv + optind, into_directory, make_link);
	return finish();
}
