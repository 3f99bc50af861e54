/* mkfifo: make named pipes. */
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/status.h>

const char usage_text[] = "mkfifo [-m MODE] FILE...";

int main(int argc, char **argv)
{
	mode_t mask = umask(0), mode = NEW_FILE_MODE & ~mask;

	while (next_option(argc, argv, "m:") != -1)
		mode = mode_apply(optarg, NEW_FILE_MODE, mask);
	if (optind == argc)
		usage_error();
	for (int i = optind; i < argc; i++)
		if (mknod(argv[i], S_IFIFO | mode, 0) < 0)
			report("%s", argv[i]);
	return finish();
}
