/* Running programs. The exec functions use only the stack, so that a vfork child may call them. */
#include "user/lib/internal.h"
#include "user/lib/stream.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_NOT_FOUND 127

int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

/* A file that the kernel does not recognise is taken for a shell script. */
static int execute_file(const char *path, char *const argv[], char *const envp[])
{
	size_t count = 0;

	execve(path, argv, envp);
	if (errno != ENOEXEC)
		return -1;
	while (argv[count])
		count++;

	char *shell_argv[count + 3];

	shell_argv[0] = _PATH_BSHELL;
	shell_argv[1] = (char *)path;
	shell_argv[2] = NULL;
	memcpy(shell_argv + 2, argv + 1, count * sizeof(*argv));
	return execve(_PATH_BSHELL, shell_argv, envp);
}

int execvpe(const char *name, char *const argv[], char *const envp[])
{
	const char *search = getenv("PATH");
	int error = ENOENT;

	if (!*name || strchr(name, '/'))
		return execute_file(name, argv, envp);
	if (!search)
		search = _PATH_DEFPATH;
	do {
		size_t length = strcspn(search, ":");
		char path[PATH_MAX];

		if (length + strlen(name) + sizeof("/") <= sizeof(path)) {
			/* An empty entry means the current directory. */
			memcpy(path, search, length);
			stpcpy(stpcpy(path + length, length ? "/" : ""), name);
			execute_file(path, argv, envp);
			if (errno == EACCES)
				error = EACCES;
			else if (errno != ENOENT && errno != ENOTDIR)
				return -1;
		}
		search += length;
	} while (*search++);
	return __fail(error);
}

int execvp(const char *name, char *const argv[])
{
	return execvpe(name, argv, environ);
}

/* Gathers a list of arguments into an array. With `has_environment`, one more follows the closing NULL. */
static int execute_list(int (*execute)(const char *, char *const[], char *const[]), const char *path,
                        const char *first, va_list arguments, bool has_environment)
{
	size_t count = 0;
	va_list counting;

	va_copy(counting, arguments);
	for (const char *next = first; next; next = va_arg(counting, char *))
		count++;
	va_end(counting);

	char *argv[count + 1];

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(arguments, char *);
	return execute(path, argv, has_environment ? va_arg(arguments, char **) : environ);
}

int execl(const char *path, const char *first, ...)
{
	va_list arguments;

	va_start(arguments, first);
	execute_list(execve, path, first, arguments, false);
	va_end(arguments);
	return -1;
}

int execle(const char *path, const char *first, ...)
{
	va_list arguments;

	va_start(arguments, first);
	execute_list(execve, path, first, arguments, true);
	va_end(arguments);
	return -1;
}

int execlp(const char *name, const char *first, ...)
{
	va_list arguments;

	va_start(arguments, first);
	execute_list(execvpe, name, first, arguments, false);
	va_end(arguments);
	return -1;
}

static _Noreturn void become_shell(const char *command)
{
	execl(_PATH_BSHELL, "sh", "-c", command, (char *)NULL);
	_exit(STATUS_NOT_FOUND);
}

static int status_of(pid_t child)
{
	int status;

	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			return -1;
	return status;
}

int system(const char *command)
{
	struct sigaction ignore = { .sa_handler = SIG_IGN }, interrupt, quit;
	sigset_t child_signal, mask;

	if (!command)
		return access(_PATH_BSHELL, X_OK) == 0;
	/* The keyboard's signals are meant for the command, and its status for us alone. */
	sigaction(SIGINT, &ignore, &interrupt);
	sigaction(SIGQUIT, &ignore, &quit);
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &mask);

	pid_t child = fork();
	int status = child > 0 ? status_of(child) : -1;

	sigaction(SIGINT, &interrupt, NULL);
	sigaction(SIGQUIT, &quit, NULL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (child == 0)
		become_shell(command);
	return status;
}

FILE *popen(const char *command, const char *mode)
{
	/* The ends of a pipe are numbered like the descriptors that they replace in the child. */
	int theirs = *mode == 'r' ? STDOUT_FILENO : STDIN_FILENO, ends[2];

	if (pipe(ends) < 0)
		return NULL;

	FILE *stream = fdopen(ends[!theirs], mode);

	if (!stream) {
		close(ends[0]);
		close(ends[1]);
		return NULL;
	}
	fcntl(stream->fd, F_SETFD, FD_CLOEXEC);
	stream->child = fork();
	if (stream->child == 0) {
		if (ends[theirs] != theirs) {
			dup2(ends[theirs], theirs);
			close(ends[theirs]);
		}
		become_shell(command);
	}
	close(ends[theirs]);
	if (stream->child > 0)
		return stream;
	fclose(stream);
	return NULL;
}

int pclose(FILE *stream)
{
	pid_t child = stream->child;

	fclose(stream);
	return status_of(child);
}
