/* sync: writes everything that is waiting in the cache to the disks. */
#include <err.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc > 1)
		errx(2, "unexpected argument '%s'\nusage: sync", argv[1]);
	sync();
	return 0;
}
