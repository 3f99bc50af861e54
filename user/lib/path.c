/* Path names: taking them apart, making them canonical, and inventing unused ones. */
#include "user/lib/internal.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TEMPLATE_SUFFIX "XXXXXX"
#define TEMPORARY_ATTEMPTS 1000

static void strip_trailing_slashes(char *path)
{
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
}

char *basename(char *path)
{
	if (!path || !*path)
		return ".";
	strip_trailing_slashes(path);

	char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

char *dirname(char *path)
{
	if (!path)
		return ".";
	strip_trailing_slashes(path);

	char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	slash[1] = '\0';
	strip_trailing_slashes(path);
	return path;
}

/* A walk along a path. `done` is absolute and free of links; it is empty for the root. */
struct walk {
	char done[PATH_MAX];
	char rest[PATH_MAX];
	int links;
};

static void drop_last_component(struct walk *walk)
{
	char *slash = strrchr(walk->done, '/');

	if (slash)
		*slash = '\0';
}

/* Replaces the link at the end of `done` by its target, at the start of `rest`. */
static int follow_link(struct walk *walk)
{
	char target[PATH_MAX];
	ssize_t length = readlink(walk->done, target, sizeof(target));

	if (length < 0)
		return -1;
	if (++walk->links > SYMLOOP_MAX)
		return __fail(ELOOP);
	if (length + strlen(walk->rest) >= PATH_MAX)
		return __fail(ENAMETOOLONG);
	strcpy(target + length, walk->rest);
	strcpy(walk->rest, target);
	if (*target == '/')
		*walk->done = '\0';
	drop_last_component(walk);
	return 0;
}

/* Moves one component from `rest` to `done`. */
static int step(struct walk *walk)
{
	const char *name = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(name, "/");
	struct stat status;

	if (length == 2 && strncmp(name, "..", 2) == 0) {
		drop_last_component(walk);
	} else if (length > 1 || (length == 1 && *name != '.')) {
		if (strlen(walk->done) + 1 + length >= PATH_MAX)
			return __fail(ENAMETOOLONG);
		strncat(strcat(walk->done, "/"), name, length);
	}
	memmove(walk->rest, name + length, strlen(name + length) + 1);
	if (!*walk->done)
		return 0;
	if (lstat(walk->done, &status) < 0)
		return -1;
	if (S_ISLNK(status.st_mode))
		return follow_link(walk);
	return *walk->rest && !S_ISDIR(status.st_mode) ? __fail(ENOTDIR) : 0;
}

char *realpath(const char *path, char *resolved)
{
	struct walk walk = { .links = 0 };

	if (!*path || strlcpy(walk.rest, path, PATH_MAX) >= PATH_MAX) {
		errno = *path ? ENAMETOOLONG : ENOENT;
		return NULL;
	}
	if (*path != '/' && !getcwd(walk.done, PATH_MAX))
		return NULL;
	if (strcmp(walk.done, "/") == 0)
		*walk.done = '\0';
	while (*walk.rest)
		if (step(&walk) < 0)
			return NULL;
	if (!*walk.done)
		strcpy(walk.done, "/");
	return resolved ? strcpy(resolved, walk.done) : strdup(walk.done);
}

/* Tries names until `create` makes one. Exclusive creation makes this safe; the names need not be secret. */
static int create_unique(char *template, int (*create)(const char *))
{
	static const char letters[] = "0123456789abcdefghijklmnopqrstuv";
	size_t length = strlen(template), suffix = strlen(TEMPLATE_SUFFIX);
	struct timespec now = { 0 };

	if (length < suffix || strcmp(template + length - suffix, TEMPLATE_SUFFIX) != 0)
		return __fail(EINVAL);
	clock_gettime(CLOCK_REALTIME, &now);
	for (int attempt = 0; attempt < TEMPORARY_ATTEMPTS; attempt++) {
		uint32_t bits = (now.tv_nsec ^ (uint32_t)getpid() << 15) + attempt;

		for (size_t i = length - suffix; i < length; i++, bits /= sizeof(letters) - 1)
			template[i] = letters[bits % (sizeof(letters) - 1)];

		int result = create(template);

		if (result >= 0 || errno != EEXIST)
			return result;
	}
	return -1;
}

static int create_file(const char *path)
{
	return open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
}

static int create_directory(const char *path)
{
	return mkdir(path, 0700);
}

int mkstemp(char *template)
{
	return create_unique(template, create_file);
}

char *mkdtemp(char *template)
{
	return create_unique(template, create_directory) < 0 ? NULL : template;
}

FILE *tmpfile(void)
{
	char path[] = "/tmp/tmp." TEMPLATE_SUFFIX;
	sigset_t all, before;

	/* A signal between these two calls would leave the file behind. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	int fd = mkstemp(path);
	if (fd >= 0)
		unlink(path);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (fd < 0)
		return NULL;

	FILE *stream = fdopen(fd, "w+");

	if (!stream)
		close(fd);
	return stream;
}

int remove(const char *path)
{
	if (unlink(path) == 0)
		return 0;
	return errno == EISDIR ? rmdir(path) : -1;
}
