/* host: prints the address that a name stands for. */
#include <unistd.h>
#include <util/command.h>
#include <util/sockets.h>

const char usage_text[] = "host NAME";

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	if (argc - optind != 1)
		usage_error();
	print("%s has address %s\n", argv[optind], inet_ntoa(find_endpoint(argv[optind], 0).sin_addr));
	return finish();
}
