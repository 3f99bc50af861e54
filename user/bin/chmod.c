/* chmod: change permissions. Symbolic links met under -R are left alone. */
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/status.h>
#include <util/walk.h>

const char usage_text[] = "chmod [-R] MODE FILE...";

static const char *change;
static mode_t mask;
static bool recursive;

static bool change_mode(struct visit *visit)
{
	if (S_ISLNK(visit->status.st_mode) && visit->parent)
		return false;
	if (chmod(reach(visit), mode_apply(change, visit->status.st_mode, mask)) < 0)
		report("%s", visit->path);
	return recursive;
}

int main(int argc, char **argv)
{
	/* A mode such as -x looks like an option, so it is taken out before the options are read. */
	int first = argc > 1 && strcmp(argv[1], "-R") == 0 ? 2 : 1;
	if (first < argc && argv[first][0] == '-' && argv[first][1] && strchr("rwxXstugo", argv[first][1])) {
		change = argv[first];
		memmove(argv + first, argv + first + 1, (argc-- - first) * sizeof *argv);
	}
	while (next_option(argc, argv, "R") != -1)
		recursive = true;
	if (!change)
		change = argv[optind++];
	if (optind >= argc)
		usage_error();
	mask = umask(0);
	for (int i = optind; i < argc; i++)
		walk(argv[i], &(struct walker){ .follow = FOLLOW_OPERANDS, .enter = change_mode });
	return finish();
}
