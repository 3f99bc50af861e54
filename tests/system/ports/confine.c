/* confine SECONDS PROGRAM ARGUMENT...: runs it as an ordinary user, in a process group that ends with it. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define NOT_RUN 126
#define KILLED 128

static pid_t child;

static void end_group(int number)
{
	(void)number;
	kill(-child, SIGKILL);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 3 || (child = fork()) < 0)
		return NOT_RUN;
	if (child == 0) {
		if (setpgid(0, 0) == 0 && (getuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0)))
			execvp(argv[2], argv + 2);
		_exit(NOT_RUN);
	}
	signal(SIGALRM, end_group);
	alarm(atoi(argv[1]));
	while (waitpid(child, &status, 0) < 0)
		continue;
	end_group(0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}
