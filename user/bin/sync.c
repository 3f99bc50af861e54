/* sync: writes everything that is waiting in the cache to the disks. */
#include <unistd.h>
#include <util/command.h>

const char usage_text[] = "sync";

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	if (optind < argc)
		usage_error();
	sync();
	return finish();
}
