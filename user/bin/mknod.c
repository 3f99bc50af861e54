/* mknod: make a block device (b), a character device (c) or a named pipe (p). */
#include <err.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/status.h>

#define MAX_DEVICE_NUMBER 255

const char usage_text[] = "mknod [-m MODE] FILE {b MAJOR MINOR | c MAJOR MINOR | p}";

static unsigned parse_number(const char *text)
{
	long long number = parse_count(text);

	if (number > MAX_DEVICE_NUMBER)
		errx(1, "%s: device numbers go up to %d", text, MAX_DEVICE_NUMBER);
	return number;
}

int main(int argc, char **argv)
{
	mode_t mask = umask(0), mode = NEW_FILE_MODE & ~mask;
	dev_t device = 0;

	while (next_option(argc, argv, "m:") != -1)
		mode = mode_apply(optarg, NEW_FILE_MODE, mask);
	char **operands = argv + optind;
	if (argc - optind == 2 && strcmp(operands[1], "p") == 0) {
		mode |= S_IFIFO;
	} else if (argc - optind == 4 && strlen(operands[1]) == 1 && strchr("bcu", *operands[1])) {
		mode |= *operands[1] == 'b' ? S_IFBLK : S_IFCHR;
		device = makedev(parse_number(operands[2]), parse_number(operands[3]));
	} else {
		usage_error();
	}
	if (mknod(operands[0], mode, device) < 0)
		err(1, "%s", operands[0]);
	return 0;
}
