/*
 * readlink: print what a symbolic link holds, or with -f the name that is left when all links are followed.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>

const char usage_text[] = "readlink [-efn] FILE...";

int main(int argc, char **argv)
{
	bool resolve = false, must_exist = false, newline = true;

	for (int option; (option = next_option(argc, argv, "efn")) != -1;) {
		resolve |= option != 'n';
		must_exist |= option == 'e';
		newline &= option != 'n';
	}
	if (optind == argc)
		usage_error();
	for (int i = optind; i < argc; i++) {
		char *text = resolve ? path_resolve(argv[i]) : path_read_link(argv[i]);
		if (!text && errno == EINVAL)
			fail_quietly(); /* scripts ask "is this a link?" this way */
		else if (!text || (must_exist && access(text, F_OK) < 0))
			report("%s", argv[i]);
		else
			print("%s%s", text, newline || argc - optind > 1 ? "\n" : "");
		free(text);
	}
	return finish();
}
