/* cp: copy files. The work is in user/lib/util/copy.c, which mv shares. */
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/copy.h>
#include <util/path.h>

const char usage_text[] = "cp [-adfHiLnPpRrv] SOURCE TARGET | SOURCE... DIRECTORY";

static struct copy_options options;

static void copy(const char *source, const char *target)
{
	copy_tree(source, target, &options);
}

int main(int argc, char **argv)
{
	int follow = 0;

	for (int option; (option = next_option(argc, argv, "adfHiLnPpRrv")) != -1;) {
		options.recursive |= option == 'a' || option == 'R' || option == 'r';
		options.preserve |= option == 'a' || option == 'p';
		options.hard_links |= option == 'a' || option == 'd';
		options.force |= option == 'f';
		options.verbose |= option == 'v';
		if (option == 'i' || option == 'n')
			options.overwrite = option == 'i' ? OVERWRITE_ASK : OVERWRITE_NEVER;
		if (strchr("adHLP", option))
			follow = option;
	}
	if (follow == 'L' || (!follow && !options.recursive))
		options.follow = FOLLOW_ALWAYS;
	else if (follow == 'H')
		options.follow = FOLLOW_OPERANDS;
	guard_standard_streams();
	for_each_source(argc - optind, argv + optind, is_directory(argv[argc - 1]), copy);
	return finish();
}
