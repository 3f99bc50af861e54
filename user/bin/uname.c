/* uname: prints the name of the system. */
#include <err.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <util/command.h>

const char usage_text[] = "uname [-asnrvm]   (all, system, node, release, version, machine)";

int main(int argc, char **argv)
{
	static const char letters[] = "snrvm";
	static struct utsname system;
	const char *fields[] = { system.sysname, system.nodename, system.release, system.version,
		                 system.machine };
	unsigned wanted = 0; /* a bit for each field */

	for (int option; (option = next_option(argc, argv, "asnrvm")) != -1;)
		wanted |= option == 'a' ? (1u << COUNT_OF(fields)) - 1
		                        : 1u << (strchr(letters, option) - letters);
	if (optind < argc)
		usage_error();
	if (uname(&system) < 0)
		err(1, "cannot get the system's name");
	if (!wanted)
		wanted = 1;
	for (size_t i = 0; i < COUNT_OF(fields); i++, wanted >>= 1)
		if (wanted & 1)
			print("%s%c", fields[i], wanted > 1 ? ' ' : '\n');
	return finish();
}
