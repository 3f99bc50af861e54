/*
 * cd, pwd and umask.
 *
 * The shell remembers the path by which it reached the working directory, symbolic links and all,
 * so that `cd ..` goes back the way that the user came. With -P it asks the kernel instead.
 */
#include "builtins.h"
#include "execute.h"
#include "variables.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALL_PERMISSIONS = 0777, BITS_PER_CLASS = 3, CLASS_BITS = 07, ONE_BIT_PER_CLASS = 0111 };

static char *working_directory; /* NULL if it is not known */

static const char *physical_directory(void)
{
	return getcwd(scratch_allocate(PATH_MAX), PATH_MAX);
}

static void remember_directory(const char *path)
{
	char *copy = path ? heap_copy(path) : NULL;
	free(working_directory);
	working_directory = copy;
	variable_set("PWD", copy, VARIABLE_EXPORTED);
}

void working_directory_init(void)
{
	const char *inherited = variable_get("PWD");
	struct stat named, actual;
	bool right = inherited && *inherited == '/' && stat(inherited, &named) == 0 &&
	             stat(".", &actual) == 0 && named.st_dev == actual.st_dev &&
	             named.st_ino == actual.st_ino;
	remember_directory(right ? inherited : physical_directory());
}

/* Returns `path` as an absolute path without any . or .. in it. */
static const char *logical_path(const char *path)
{
	struct buffer result = { 0 };
	if (*path != '/')
		path = scratch_join(working_directory, "/", path);
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		if (length == 2 && path[0] == '.' && path[1] == '.') {
			while (result.length > 0 && result.text[--result.length] != '/')
				continue;
		} else if (length != 1 || path[0] != '.') {
			buffer_add(&result, '/');
			buffer_append(&result, path, length);
		}
		path += length;
	}
	return result.length ? buffer_text(&result) : "/";
}

static bool wants_physical(char ***arguments, const char *command)
{
	bool physical = !working_directory;
	for (int option; (option = builtin_option(arguments, command, "LP"));)
		physical = option == 'P' || !working_directory;
	return physical;
}

/* Returns the directory on $CDPATH that `name` stands for, or `name` itself. */
static const char *search_cdpath(const char *name)
{
	const char *path = *name == '/' || *name == '.' ? NULL : variable_get("CDPATH");
	for (const char *candidate; (candidate = path_next(&path, name));) {
		struct stat status;
		if (stat(candidate, &status) == 0 && S_ISDIR(status.st_mode))
			return candidate;
	}
	return name;
}

int builtin_cd(char **arguments)
{
	bool physical = wants_physical(&arguments, "cd");
	bool back = *arguments && strcmp(*arguments, "-") == 0;
	const char *variable = back ? "OLDPWD" : "HOME";
	const char *name = *arguments && !back ? *arguments : variable_get(variable);
	if (!name)
		fail("cd: %s is not set", variable);
	const char *path = search_cdpath(name);
	bool announce = back || strcmp(path, name) != 0;
	if (!physical)
		path = logical_path(path);
	if (chdir(path) < 0)
		fail("cd: %s: %s", name, strerror(errno));
	variable_set("OLDPWD", working_directory, VARIABLE_EXPORTED);
	remember_directory(physical ? physical_directory() : path);
	if (announce && working_directory)
		output_print("%s\n", working_directory);
	return 0;
}

int builtin_pwd(char **arguments)
{
	const char *path = wants_physical(&arguments, "pwd") ? physical_directory() : working_directory;
	if (!path)
		fail("pwd: %s", strerror(errno));
	output_print("%s\n", path);
	return 0;
}

/* Reads letters out of `letters`, and returns the union of the `bits` that go with them. */
static int read_letters(const char **text, const char *letters, const int *bits)
{
	int result = 0;
	for (const char *found; **text && (found = strchr(letters, **text)); ++*text)
		result |= bits[found - letters];
	return result;
}

/* Applies a mode such as u=rwx,go-w to the permissions that are allowed. Returns -1 if it is bad. */
static int apply_symbolic(const char *text, int allowed)
{
	static const int classes[] = { S_IRWXU, S_IRWXG, S_IRWXO, ALL_PERMISSIONS };
	static const int rights[] = { S_IROTH, S_IWOTH, S_IXOTH };
	do {
		int who = read_letters(&text, "ugoa", classes);
		if (!who)
			who = ALL_PERMISSIONS;
		char operation = *text++;
		if (!operation || !strchr("+-=", operation))
			return -1;
		int bits = (read_letters(&text, "rwx", rights) * ONE_BIT_PER_CLASS) & who;
		if (operation == '=')
			allowed &= ~who;
		allowed = operation == '-' ? allowed & ~bits : allowed | bits;
	} while (*text++ == ',');
	return text[-1] ? -1 : allowed;
}

int builtin_umask(char **arguments)
{
	static const char *const rights[] = { "", "x", "w", "wx", "r", "rx", "rw", "rwx" };
	bool symbolic = builtin_option(&arguments, "umask", "S");
	int mask = umask(0), allowed = ~mask & ALL_PERMISSIONS;
	umask(mask);
	if (!*arguments) {
		if (symbolic)
			output_print("u=%s,g=%s,o=%s\n", rights[allowed >> 2 * BITS_PER_CLASS],
			             rights[(allowed >> BITS_PER_CLASS) & CLASS_BITS],
			             rights[allowed & CLASS_BITS]);
		else
			output_print("%04o\n", mask);
		return 0;
	}
	if (isdigit((unsigned char)**arguments)) {
		char *end;
		long number = strtol(*arguments, &end, 8);
		allowed = *end || number > ALL_PERMISSIONS ? -1 : ~number & ALL_PERMISSIONS;
	} else {
		allowed = apply_symbolic(*arguments, allowed);
	}
	if (allowed < 0)
		fail("umask: %s: bad mask", *arguments);
	umask(~allowed & ALL_PERMISSIONS);
	return 0;
}
