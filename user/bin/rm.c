/* rm: remove files. It refuses ".", ".." and the root directory. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/copy.h>
#include <util/path.h>

const char usage_text[] = "rm [-dfiRrv] FILE...";

static struct remove_options options;
static bool force;

static void remove_operand(const char *path)
{
	char *name = path_base(path);
	struct stat status, root;

	if (lstat(path, &status) < 0) {
		if (!force || (errno != ENOENT && errno != ENOTDIR))
			report("%s", path);
	} else if (is_dot_or_dot_dot(name)) {
		complain("%s: will not remove . or ..", path);
	} else if (S_ISDIR(status.st_mode) && stat("/", &root) == 0 && same_file(&status, &root)) {
		complain("%s: will not remove the root directory", path);
	} else {
		remove_tree(path, &options);
	}
	free(name);
}

int main(int argc, char **argv)
{
	for (int option; (option = next_option(argc, argv, "dfiRrv")) != -1;) {
		options.recursive |= option == 'R' || option == 'r';
		options.empty_directories |= option == 'd';
		options.verbose |= option == 'v';
		if (option == 'f' || option == 'i') {
			force = option == 'f';
			options.ask = !force;
		}
	}
	if (optind == argc && !force)
		usage_error();
	options.ask_if_protected = !force && geteuid() != 0 && isatty(STDIN_FILENO);
	for (int i = optind; i < argc; i++)
		remove_operand(argv[i]);
	return finish();
}
