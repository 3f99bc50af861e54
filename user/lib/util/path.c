/* Path names. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>

#define MAX_LINKS_FOLLOWED 40

char *path_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);
	char *path = must_resize(must_copy(directory, length), length + strlen(name) + 2, 1);

	if (length > 0 && path[length - 1] != '/')
		path[length++] = '/';
	strcpy(path + length, name);
	return path;
}

static size_t without_slashes(const char *path, size_t length)
{
	while (length > 1 && path[length - 1] == '/')
		length--;
	return length;
}

static size_t without_name(const char *path, size_t length)
{
	while (length > 0 && path[length - 1] != '/')
		length--;
	return length;
}

char *path_base(const char *path)
{
	size_t end = without_slashes(path, strlen(path));
	size_t start = end == 1 ? 0 : without_name(path, end);

	return must_copy(path + start, end - start);
}

char *path_parent(const char *path)
{
	size_t end = without_name(path, without_slashes(path, strlen(path)));

	return end == 0 ? must_copy(".", 1) : must_copy(path, without_slashes(path, end));
}

char *path_beside(const char *path)
{
	char *parent = path_parent(path), *candidate = NULL;
	char name[sizeof ".new.-2147483648.4294967295"];
	struct stat status;
	unsigned attempt = 0;

	do {
		free(candidate);
		snprintf(name, sizeof name, ".new.%d.%u", (int)getpid(), attempt++);
		candidate = path_join(parent, name);
	} while (lstat(candidate, &status) == 0);
	free(parent);
	return candidate;
}

char *path_read_link(const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof target);

	return length < 0 ? NULL : must_copy(target, length);
}

static void replace(char **string, char *replacement)
{
	free(*string);
	*string = replacement;
}

/*
 * Follows `path` from the directory *resolved, leaving the outcome there. A link's text is followed likewise.
 */
static bool resolve_from(char **resolved, const char *path, bool may_be_missing, int *links)
{
	if (*path == '/')
		replace(resolved, must_copy("/", 1));
	while (*(path += strspn(path, "/"))) {
		char *name = must_copy(path, strcspn(path, "/"));
		char *next = strcmp(name, "..") == 0 ? path_parent(*resolved) : path_join(*resolved, name);
		path += strlen(name);
		bool optional = may_be_missing && path[strspn(path, "/")] == '\0';
		char *target = path_read_link(next);
		if (!target && errno == ENOSYS) /* before lab 1 nothing is a link, if it is there at all */
			errno = access(next, F_OK) == 0 ? EINVAL : errno;
		bool found = target || errno == EINVAL || (errno == ENOENT && optional);
		if (target && ++*links > MAX_LINKS_FOLLOWED) {
			errno = ELOOP;
			found = false;
		} else if (target) {
			found = resolve_from(resolved, target, optional, links);
		} else if (strcmp(name, ".") != 0) {
			replace(resolved, must_copy(next, strlen(next)));
		}
		free(target);
		free(next);
		free(name);
		struct stat status;
		if (found && *path && stat(*resolved, &status) == 0 && !S_ISDIR(status.st_mode)) {
			errno = ENOTDIR;
			found = false;
		}
		if (!found)
			return false;
	}
	return true;
}

char *path_resolve(const char *path)
{
	char *resolved = must_resize(NULL, PATH_MAX, 1);
	int links = 0;

	errno = ENOENT;
	if (*path && (*path == '/' || getcwd(resolved, PATH_MAX)) &&
	    resolve_from(&resolved, path, true, &links))
		return resolved;
	free(resolved);
	return NULL;
}

bool is_dot_or_dot_dot(const char *name)
{
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

bool is_directory(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return false;
	errno = ENOTDIR;
	return S_ISDIR(status.st_mode);
}

bool same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* In `mv a/x b/x c` the second file would destroy the first. */
static bool overwrites_earlier(char **names, int index)
{
	for (int i = 0; i < index; i++)
		if (strcmp(names[i], names[index]) == 0)
			return true;
	return false;
}

void for_each_source(int count, char **operands, bool into_directory,
                     void (*act)(const char *source, const char *target))
{
	if (count < 2)
		usage_error();
	const char *last = operands[--count];
	if (!into_directory && count == 1) {
		act(operands[0], last);
		return;
	}
	if (!into_directory) {
		if (is_directory(last))
			usage_error();
		report("%s", last);
		return;
	}
	char **names = must_resize(NULL, count, sizeof *names);
	for (int i = 0; i < count; i++) {
		struct stat status;
		names[i] = path_base(operands[i]);
		char *target =
		        path_join(last, strcmp(names[i], "..") == 0 ? "." : names[i] + (*names[i] == '/'));
		if (lstat(target, &status) == 0 && !S_ISDIR(status.st_mode) && overwrites_earlier(names, i))
			complain("%s: will not overwrite %s, which an earlier operand names too", operands[i],
			         target);
		else
			act(operands[i], target);
		free(target);
	}
	for (int i = 0; i < count; i++)
		free(names[i]);
	free(names);
}
