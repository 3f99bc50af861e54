/* Changing identity, and asking for it. */
#include <err.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>
#include <util/command.h>
#include <util/users.h>

#define MOST_GROUPS 16

void become_user(const struct passwd *user)
{
	gid_t groups[MOST_GROUPS] = { user->pw_gid };
	size_t count = 1;

	if (geteuid() != 0 && geteuid() == user->pw_uid)
		return;
	for (const struct group *group; (group = getgrent());)
		for (char **member = group->gr_mem; *member && count < MOST_GROUPS; member++)
			if (strcmp(*member, user->pw_name) == 0)
				groups[count++] = group->gr_gid;
	endgrent();
	/* The user's ID comes last, because it takes away the right to set the others. */
	if (setgroups(count, groups) < 0 || setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0)
		err(failure_status, "cannot become %s", user->pw_name);
}

static struct termios usual;

static void restore_and_end(int number)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &usual);
	signal(number, SIG_DFL);
	raise(number);
}

bool ask_line(const char *prompt, char answer[ANSWER_SIZE], bool echoes)
{
	bool is_terminal = tcgetattr(STDIN_FILENO, &usual) == 0;
	struct termios quiet = usual;
	size_t length = 0;
	char byte = '\0';

	if (is_terminal && !echoes) {
		quiet.c_lflag &= ~ECHO;
		signal(SIGINT, restore_and_end);
		tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
	}
	if (is_terminal)
		write(STDERR_FILENO, prompt, strlen(prompt));
	/* A byte at a time, since what follows the line is for the next program. */
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		if (length < ANSWER_SIZE)
			answer[length++] = byte;
	if (is_terminal && !echoes) {
		tcsetattr(STDIN_FILENO, TCSANOW, &usual);
		write(STDERR_FILENO, "\n", 1);
	}
	if (length == ANSWER_SIZE)
		return false;
	answer[length] = '\0';
	return length > 0 || byte == '\n';
}
