/* login: asks for a name and a password, and becomes that user's shell. Without a password nobody gets in. */
#include <err.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/sockets.h>
#include <util/users.h>

#define ATTEMPTS 3
#define PATIENCE_SECONDS 60
#define PENALTY_SECONDS 2

const char usage_text[] = "login";

static _Noreturn void start_shell(const struct passwd *user)
{
	const char *shell = *user->pw_shell ? user->pw_shell : _PATH_BSHELL;

	alarm(0);
	set_expendable(false); /* the caller is a stranger no longer */
	become_user(user);
	if (chdir(user->pw_dir) < 0) {
		warn("%s", user->pw_dir);
		chdir("/");
	}
	clearenv();
	setenv("HOME", user->pw_dir, true);
	setenv("PATH", _PATH_DEFPATH, true);
	setenv("USER", user->pw_name, true);
	setenv("SHELL", shell, true);
	execl(shell, "-sh", (char *)NULL); /* the dash tells it to read /etc/profile */
	err(1, "%s", shell);
}

int main(int argc, char **argv)
{
	char name[ANSWER_SIZE], password[ANSWER_SIZE];

	next_option(argc, argv, "");
	if (optind < argc)
		usage_error();
	if (geteuid() != 0)
		errx(1, "only root may run login");
	alarm(PATIENCE_SECONDS);
	for (int i = 0;
	     i < ATTEMPTS && ask_line("login: ", name, true) && ask_line("Password: ", password, false);
	     i++) {
		const struct passwd *user = password_matches(name, password) ? getpwnam(name) : NULL;

		if (user)
			start_shell(user);
		sleep(PENALTY_SECONDS);
		fputs("Login incorrect\n", stderr);
	}
	return 1;
}
