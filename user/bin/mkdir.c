/* mkdir: make directories. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/status.h>

#define OPEN_TO_ALL 0777

const char usage_text[] = "mkdir [-pv] [-m MODE] DIRECTORY...";

static bool parents, verbose;

static bool make_directory(const char *path, mode_t mode)
{
	if (mkdir(path, mode) < 0) {
		int cause = errno;
		if (parents && is_directory(path))
			return true;
		errno = cause;
		return report("%s", path);
	}
	if (verbose)
		print("mkdir: created directory '%s'\n", path);
	/* The system call ignores the set-id bits. */
	return !(mode & (S_ISUID | S_ISGID)) || chmod(path, mode) == 0 || report("%s", path);
}

static bool make_parents(char *path, mode_t mode)
{
	for (char *slash = path + strspn(path, "/"); (slash = strchr(slash, '/')); slash++) {
		if (slash[strspn(slash, "/")] == '\0')
			break;
		*slash = '\0';
		bool made = make_directory(path, mode);
		*slash = '/';
		if (!made)
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	mode_t mask = umask(0), usual = OPEN_TO_ALL & ~mask, mode = usual;

	for (int option; (option = next_option(argc, argv, "m:pv")) != -1;) {
		parents |= option == 'p';
		verbose |= option == 'v';
		if (option == 'm')
			mode = mode_apply(optarg, S_IFDIR | OPEN_TO_ALL, mask);
	}
	if (optind == argc)
		usage_error();
	for (int i = optind; i < argc; i++)
		if (!parents || make_parents(argv[i], usual | S_IWUSR | S_IXUSR))
			make_directory(argv[i], mode);
	return finish();
}
