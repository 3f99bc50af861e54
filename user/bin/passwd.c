/* passwd: sets the password that lets a user log in from elsewhere, or takes it away. */
#include <err.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/users.h>

const char usage_text[] = "passwd [-d] [USER]\n"
                          "  -d  remove the password, so that the user cannot log in";

int main(int argc, char **argv)
{
	char password[ANSWER_SIZE], again[ANSWER_SIZE];
	bool removes = false;

	while (next_option(argc, argv, "d") != -1)
		removes = true;
	if (argc - optind > 1)
		usage_error();
	if (geteuid() != 0)
		errx(1, "only root may set passwords");

	const char *name = argv[optind] ? argv[optind] : "root";
	if (!getpwnam(name))
		errx(1, "there is no user '%s'", name);
	if (!removes && (!ask_line("New password: ", password, false) || !*password))
		errx(1, "a password needs 1 to %d characters; nothing was changed", ANSWER_SIZE - 1);
	/* A script makes no typing mistakes. */
	if (!removes && isatty(STDIN_FILENO) &&
	    (!ask_line("Again: ", again, false) || strcmp(password, again) != 0))
		errx(1, "the two differ; nothing was changed");
	password_store(name, removes ? NULL : password);
	return 0;
}
