/* hwinfo: prints what a bug report needs to say about the system and the machine. */
#include <err.h>
#include <paths.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

const char usage_text[] = "hwinfo [-l]";

int main(int argc, char **argv)
{
	struct utsname system;
	bool with_log = false;

	while (next_option(argc, argv, "l") == 'l')
		with_log = true;
	if (optind < argc)
		usage_error();
	if (uname(&system) < 0)
		err(1, "uname");
	printf("kernel: %s %s %s\n", system.sysname, system.release, system.version);
	for_each_input((char *[]){ _PATH_HARDWARE, with_log ? _PATH_KLOG : NULL, NULL }, input_print_rest);
	return finish();
}
