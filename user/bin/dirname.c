/* dirname: print a path without its last part. */
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>

const char usage_text[] = "dirname PATH...";

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	if (optind == argc)
		usage_error();
	for (int i = optind; i < argc; i++) {
		char *parent = path_parent(argv[i]);
		print("%s\n", parent);
		free(parent);
	}
	return finish();
}
