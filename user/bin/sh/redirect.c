/*
 * Redirections. Unless one is permanent, the descriptor that it replaces is first parked above
 * those that scripts can name, and comes back when the scope ends.
 */
#include "execute.h"
#include "expand.h"
#include "jobs.h"
#include "signals.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEW_FILE_MODE = 0666, LEAST_PIPE_CAPACITY = 4096 };

struct parked {
	struct parked *older;
	const struct redirect *redirect;
	int copy; /* -1 if the descriptor was closed */
};

static struct parked *newest_parked;

/* Renumbers a descriptor. Does nothing if `from` is -1. */
void move_descriptor(int from, int to)
{
	if (from < 0 || from == to)
		return;
	dup2(from, to);
	close(from);
}

static void unpark(void *argument)
{
	const struct parked *parked = argument;
	if (parked != newest_parked)
		return; /* parking it failed */
	newest_parked = parked->older;
	if (parked->copy < 0)
		close(parked->redirect->fd);
	move_descriptor(parked->copy, parked->redirect->fd);
}

static bool park(const struct redirect *redirect)
{
	struct parked *parked = scratch_allocate(sizeof(*parked));
	scope_defer(unpark, parked);
	int copy = fcntl(redirect->fd, F_DUPFD_CLOEXEC, FIRST_PRIVATE_FD);
	if (copy < 0 && errno != EBADF) {
		error_print("cannot save descriptor %d: %s", redirect->fd, strerror(errno));
		return false;
	}
	*parked = (struct parked){ newest_parked, redirect, copy };
	newest_parked = parked;
	return true;
}

/* A subshell will never put them back, and must not hold a pipe open through one. */
void redirects_forget(void)
{
	for (; newest_parked; newest_parked = newest_parked->older)
		close(newest_parked->copy);
}

/* Returns where standard error went before `redirects`, which were the last to be applied. */
int redirect_original_stderr(const struct redirect *redirects)
{
	int fd = STDERR_FILENO;
	for (const struct parked *parked = newest_parked; redirects && parked; parked = parked->older) {
		if (parked->redirect->fd == STDERR_FILENO)
			fd = parked->copy;
		if (parked->redirect == redirects)
			return fd;
	}
	return STDERR_FILENO;
}

/* Starts a child that writes `text` to the pipe and exits. Returns false if there can be none. */
static bool write_from_child(const int ends[2], const char *text, size_t length)
{
	jobs_poll(); /* nothing else waits for the earlier ones, in a loop of built-ins */
	int pid = fork();
	if (pid != 0)
		return pid > 0;
	redirects_forget();
	for (int fd = 0; fd < FIRST_PRIVATE_FD; fd++) {
		if (fd != ends[1])
			close(fd);
	}
	close(ends[0]);
	_exit(!write_all(ends[1], text, length));
}

/* The text goes through a pipe, so no disk need be writable. If it may not fit, a child writes it. */
static int open_here_document(const char *text)
{
	int ends[2];
	size_t length = strlen(text);
	if (pipe(ends) < 0)
		return -1;
	bool written = length > LEAST_PIPE_CAPACITY ? write_from_child(ends, text, length)
	                                            : write_all(ends[1], text, length);
	close(ends[1]);
	if (!written)
		close(ends[0]);
	return written ? ends[0] : -1;
}

static int open_target(enum redirect_kind kind, const char *target)
{
	static const int modes[] = {
		[REDIRECT_READ] = O_RDONLY,
		[REDIRECT_WRITE] = O_WRONLY | O_CREAT | O_TRUNC,
		[REDIRECT_OVERWRITE] = O_WRONLY | O_CREAT | O_TRUNC,
		[REDIRECT_APPEND] = O_WRONLY | O_CREAT | O_APPEND,
		[REDIRECT_READ_WRITE] = O_RDWR | O_CREAT,
	};
	if (kind == REDIRECT_HERE)
		return open_here_document(target);
	int mode = modes[kind], fd;
	struct stat status;
	if (kind == REDIRECT_WRITE && options.no_clobber &&
	    (stat(target, &status) < 0 || S_ISREG(status.st_mode)))
		mode |= O_EXCL;
	while ((fd = open(target, mode, NEW_FILE_MODE)) < 0 && errno == EINTR)
		signals_check_interrupt(); /* opening a FIFO waits for the other end */
	return fd;
}

static bool duplicate(const char *target, int fd)
{
	if (strcmp(target, "-") == 0) {
		close(fd);
	} else if (!isdigit((unsigned char)target[0]) || target[1]) {
		fail("%s: not a descriptor from 0 to 9", target);
	} else if (dup2(target[0] - '0', fd) < 0) {
		error_print("%s: %s", target, strerror(errno));
		return false;
	}
	return true;
}

static bool redirect_one(const struct redirect *redirect, bool permanent)
{
	const char *target = expand_string(redirect->target);
	if (!permanent && !park(redirect))
		return false;
	if (redirect->kind == REDIRECT_DUPLICATE)
		return duplicate(target, redirect->fd);
	int fd = open_target(redirect->kind, target);
	if (fd < 0)
		error_print("cannot open %s: %s",
		            redirect->kind == REDIRECT_HERE ? "a here-document" : target, strerror(errno));
	move_descriptor(fd, redirect->fd);
	return fd >= 0;
}

/* Returns false, having said why, if one of them fails. */
bool redirect_all(const struct redirect *redirects, bool permanent)
{
	for (; redirects; redirects = redirects->next) {
		if (!redirect_one(redirects, permanent))
			return false;
	}
	return true;
}
