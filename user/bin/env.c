/* env: runs a command in a changed environment, or prints the environment. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>

#define STATUS_OWN_FAILURE 125
#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127

const char usage_text[] = "env [-i] [-u NAME]... [NAME=VALUE]... [COMMAND [ARGUMENT...]]";

int main(int argc, char **argv)
{
	failure_status = STATUS_OWN_FAILURE;
	for (int option; (option = next_option(argc, argv, "+iu:")) != -1;) {
		if (option == 'i')
			clearenv();
		else if (unsetenv(optarg) < 0)
			err(failure_status, "cannot unset '%s'", optarg);
	}
	if (optind < argc && strcmp(argv[optind], "-") == 0) {
		clearenv();
		optind++;
	}
	for (; optind < argc && strchr(argv[optind], '='); optind++)
		if (putenv(argv[optind]) < 0)
			err(failure_status, "%s", argv[optind]);
	if (optind < argc) {
		execvp(argv[optind], argv + optind);
		err(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE, "%s", argv[optind]);
	}
	for (char **entry = environ; *entry; entry++)
		print("%s\n", *entry);
	return finish();
}
