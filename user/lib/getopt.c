/* Command-line options as POSIX has them: single letters, which end at the first operand or at "--". */
#include <err.h>
#include <string.h>
#include <unistd.h>

char *optarg;
int optind = 1, opterr = 1, optopt;

static int position; /* of the next letter in argv[optind]; 0 between words */

static int complain(const char *options, const char *problem, int quiet_result)
{
	if (*options == ':')
		return quiet_result;
	if (opterr)
		warnx("%s -- '%c'", problem, optopt);
	return '?';
}

int getopt(int argc, char *const argv[], const char *options)
{
	/* GNU's request to stop at the first operand, which is all that we ever do. */
	options += *options == '+';
	optarg = NULL;
	if (optind == 0) {
		optind = 1;
		position = 0;
	}
	if (position == 0) {
		if (optind >= argc || argv[optind][0] != '-' || argv[optind][1] == '\0')
			return -1;
		if (strcmp(argv[optind], "--") == 0) {
			optind++;
			return -1;
		}
		position = 1;
	}
	optopt = (unsigned char)argv[optind][position++];

	const char *known = optopt == ':' ? NULL : strchr(options, optopt);
	char *rest = argv[optind] + position;

	if (!*rest || (known && known[1] == ':')) {
		optind++;
		position = 0;
	}
	if (!known)
		return complain(options, "invalid option", '?');
	if (known[1] == ':') {
		if (!*rest && optind >= argc)
			return complain(options, "option requires an argument", ':');
		optarg = *rest ? rest : argv[optind++];
	}
	return optopt;
}
