/* Finding a program on $PATH, and starting it. */
#include "execute.h"
#include "jobs.h"
#include "signals.h"
#include "variables.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHELL_PATH "/bin/sh"

enum { SCRIPT_SAMPLE_SIZE = 64 };

/* Everything that the child needs, made beforehand because a vfork child may not allocate. */
struct launch {
	const char *file;
	char **arguments, **environment;
	char **script_arguments; /* for a file that the kernel does not know how to run */
};

const char *command_path(void)
{
	const char *path = variable_get("PATH");
	return path ? path : DEFAULT_PATH;
}

/* Returns `name` in the first directory of *path, and steps over that. NULL when none is left. */
const char *path_next(const char **path, const char *name)
{
	const char *start = *path;
	if (!start)
		return NULL;
	size_t length = strcspn(start, ":");
	*path = start[length] ? start + length + 1 : NULL;
	return scratch_join(scratch_copy(start, length), length ? "/" : "", name);
}

/* Returns the first regular file of that name which allows `access_mode`, or NULL. */
const char *search_path(const char *name, const char *path, int access_mode)
{
	if (strchr(name, '/'))
		path = "";
	for (const char *file; (file = path_next(&path, name));) {
		struct stat status;
		if (access(file, access_mode) == 0 && stat(file, &status) == 0 && S_ISREG(status.st_mode))
			return file;
	}
	return NULL;
}

/* Returns a file to hand to execve. It may be one that cannot be run: execve then says why. */
static const char *find_program(const char *name, const char *path)
{
	if (strchr(name, '/'))
		return name;
	const char *file = search_path(name, path, X_OK);
	return file ? file : search_path(name, path, F_OK);
}

static bool looks_like_text(const char *file)
{
	char sample[SCRIPT_SAMPLE_SIZE];
	int fd = open(file, O_RDONLY);
	ssize_t count = read(fd, sample, sizeof(sample));
	close(fd);
	for (ssize_t i = 0; i < count && sample[i] != '\n'; i++) {
		if (sample[i] == '\0' || sample[i] == '\177')
			return false;
	}
	return true;
}

/* Returns only if it fails, with the command's status. Safe in a vfork child. */
static int execute(const struct launch *launch)
{
	execve(launch->file, launch->arguments, launch->environment);
	int error = errno;
	if (error == ENOEXEC && looks_like_text(launch->file))
		execve(SHELL_PATH, launch->script_arguments, launch->environment);
	error_print("%s: %s", launch->arguments[0], error == ENOENT ? "not found" : strerror(error));
	return error == ENOENT || error == ENOTDIR || error == ELOOP ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/*
 * The child of vfork borrows our memory, stack included, until it calls execve or _exit. So it
 * changes no variable of ours and never returns from this function. Nor do we count on sharing
 * anything with it, or on its running first: all this is just as right if vfork is only fork.
 */
static void spawn(struct job *job, const struct launch *launch)
{
	signals_hold();
	int pid = vfork();
	if (pid == 0) {
		process_join_job(job);
		signals_prepare_for_exec();
		_exit(execute(launch));
	}
	process_started(job, pid);
}

/* Runs a program and waits for it, or with `replace` lets it take over this process. */
void program_run(char **arguments, const char *path, const char *text, bool replace)
{
	const char *file = find_program(arguments[0], path);
	if (!file) {
		error_print("%s: not found", arguments[0]);
		shell.status = STATUS_NOT_FOUND;
		return;
	}
	struct list script = { 0 };
	list_add(&script, "sh");
	list_add(&script, (char *)file);
	for (char **argument = arguments + 1; *argument; argument++)
		list_add(&script, *argument);
	const struct launch launch = { file, arguments, variables_environment(), script.items };

	if (replace) {
		signals_prepare_for_exec();
		shell.status = execute(&launch);
		signals_after_failed_exec();
	} else {
		struct job *job = job_create(text, 1, true);
		spawn(job, &launch);
		job_wait_in_foreground(job);
	}
}
