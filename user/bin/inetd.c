/*
 * inetd: one process that listens for many services, so that none of them takes memory until it is wanted.
 * For each connection it starts the service's program, with the connection as standard input and output.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/sockets.h>
#include <util/users.h>

#define MOST_SERVICES 32
#define MOST_WORDS 16
#define BLANKS " \t\r\n"

const char usage_text[] =
        "inetd [FILE]\n"
        "  FILE  lines of [ADDRESS:]PORT USER PROGRAM [ARGUMENT...] (default: /etc/inetd.conf)";

enum { WHERE, USER, PROGRAM };

static char *services[MOST_SERVICES][MOST_WORDS + 1];
static int listeners[MOST_SERVICES];
static size_t service_count;

static void add_service(char *line, const char *path, int number)
{
	char *words[MOST_WORDS + 1] = { 0 };
	size_t count = 0;

	for (char *word = strtok(line, BLANKS); word && *word != '#'; word = strtok(NULL, BLANKS)) {
		if (count == MOST_WORDS)
			errx(1, "%s:%d: more than %d words", path, number, MOST_WORDS);
		words[count++] = word;
	}
	if (count == 0)
		return;
	if (count <= PROGRAM)
		errx(1, "%s:%d: a service needs a port, a user and a program", path, number);
	if (!getpwnam(words[USER]))
		errx(1, "%s:%d: there is no user '%s'", path, number, words[USER]);
	if (access(words[PROGRAM], X_OK) < 0)
		err(1, "%s:%d: %s", path, number, words[PROGRAM]);
	if (service_count == MOST_SERVICES)
		errx(1, "%s:%d: more than %d services", path, number, MOST_SERVICES);
	memcpy(services[service_count], words, sizeof words);
	listeners[service_count++] = listen_at(words[WHERE], SOCK_STREAM);
}

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	if (argc - optind > 1)
		usage_error();

	const char *path = argv[optind] ? argv[optind] : "/etc/inetd.conf";
	FILE *file = fopen(path, "r");
	char *line = NULL;
	size_t capacity = 0;
	if (!file)
		err(1, "%s", path);
	for (int number = 1; getline(&line, &capacity, file) > 0; number++)
		add_service(must_copy(line, strlen(line)), path, number);
	if (ferror(file))
		err(1, "%s", path);
	fclose(file);
	if (service_count == 0)
		errx(1, "%s names no service", path);

	char **service = services[fork_for_connections(listeners, service_count)];
	const struct passwd *user = getpwnam(service[USER]);
	reset_on_close(STDOUT_FILENO, true); /* if we fail, the client must not think that it was served */
	if (!user)
		errx(1, "there is no longer a user '%s'", service[USER]);
	setsid();
	become_user(user);
	/* Our own standard error may be root's terminal, which the service must not get. */
	dup2(STDOUT_FILENO, STDERR_FILENO);
	reset_on_close(STDOUT_FILENO, false);
	execv(service[PROGRAM], service + PROGRAM);
	err(1, "%s", service[PROGRAM]);
}
