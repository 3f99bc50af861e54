/* rmdir: remove empty directories, and with -p those named on the way to them. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>

const char usage_text[] = "rmdir [-p] DIRECTORY...";

static void remove_directory(const char *path, bool parents)
{
	if (rmdir(path) < 0) {
		report("%s", path);
	} else if (parents) {
		char *parent = path_parent(path);
		if (strcmp(parent, ".") != 0)
			remove_directory(parent, true);
		free(parent);
	}
}

int main(int argc, char **argv)
{
	bool parents = false;

	while (next_option(argc, argv, "p") != -1)
		parents = true;
	if (optind == argc)
		usage_error();
	for (int i = optind; i < argc; i++)
		remove_directory(argv[i], parents);
	return finish();
}
