/* dmesg: prints the kernel's log. */
#include <paths.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

const char usage_text[] = "dmesg";

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	if (optind < argc)
		usage_error();
	for_each_input((char *[]){ _PATH_KLOG, NULL }, input_print_rest);
	return finish();
}
