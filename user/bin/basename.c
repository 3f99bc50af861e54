/* basename: print the last part of a path, without a given suffix. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>

const char usage_text[] = "basename PATH [SUFFIX] | basename [-a] [-s SUFFIX] PATH...";

int main(int argc, char **argv)
{
	const char *suffix = "";
	bool many = false;

	for (int option; (option = next_option(argc, argv, "+as:")) != -1; many = true)
		if (option == 's')
			suffix = optarg;
	if (!many && argc - optind == 2)
		suffix = argv[--argc];
	if (optind == argc || (!many && argc - optind > 1))
		usage_error();
	for (int i = optind; i < argc; i++) {
		char *name = path_base(argv[i]);
		int stem = (int)strlen(name) - (int)strlen(suffix);
		if (stem > 0 && strcmp(name + stem, suffix) == 0)
			name[stem] = '\0';
		print("%s\n", name);
		free(name);
	}
	return finish();
}
