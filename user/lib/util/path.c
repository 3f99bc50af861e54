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
	static unsigned attempt; /* never starts again, since mv may have thousands of these names in use */
	char *parent = path_parent(path), *candidate = NULL;
	char name[sizeof ".new.-2147483648.4294967295"];
	struct stat status;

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

bool is_open_as(const char *path, int fd)
{
	struct stat named, opened;

	return stat(path, &named) == 0 && S_ISREG(named.st_mode) && fstat(fd, &opened) == 0 &&
	       same_file(&named, &opened);
}

static bool same_entry(const char *one, const char *other)
{
	char *names[] = { path_base(one), path_base(other), path_parent(one), path_parent(other) };
	struct stat parents[2];
	bool same = strcmp(names[0], names[1]) == 0 && stat(names[2], &parents[0]) == 0 &&
	            stat(names[3], &parents[1]) == 0 && same_file(&parents[0], &parents[1]);

	for (size_t i = 0; i < COUNT_OF(names); i++)
		free(names[i]);
	return same;
}

char *path_from_link(const char *link, const char *text)
{
	char *parent = path_parent(link), *path = path_join(*text == '/' ? "" : parent, text);

	free(parent);
	return path;
}

bool leads_to_entry(const char *path, const char *entry)
{
	char *step = must_copy(path, strlen(path)), *text;
	bool found;

	for (int links = 0; !(found = same_entry(step, entry)) && links < MAX_LINKS_FOLLOWED; links++) {
		if (!(text = path_read_link(step)))
			break;
		replace(&step, path_from_link(step, text));
		free(text);
	}
	free(step);
	return found;
}

/* The climb ends at the root, which is its own parent, or at a directory that the set had already. */
void add_directories_above(struct file_set *set, const char *path)
{
	char *directory = path_parent(path);
	struct stat status;

	while (stat(directory, &status) == 0 && !file_set_has(set, &status)) {
		file_set_add(set, &status);
		replace(&directory, path_join(directory, ".."));
	}
	free(directory);
}
