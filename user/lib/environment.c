/*
 * The environment. The array that exec made cannot grow, so the first addition copies it to the heap.
 * Replaced strings are never freed: the program may still hold what getenv() gave it.
 */
#include "user/lib/internal.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char **heap_array;

/* `name` ends at its first '=' or NUL. */
static char **find(const char *name)
{
	size_t length = strcspn(name, "=");

	for (char **entry = environ; entry && *entry; entry++)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return entry;
	return NULL;
}

static int is_name(const char *name)
{
	return name && *name && !strchr(name, '=');
}

char *getenv(const char *name)
{
	char **entry = is_name(name) ? find(name) : NULL;

	return entry ? *entry + strlen(name) + 1 : NULL;
}

int putenv(char *assignment)
{
	if (!strchr(assignment, '='))
		return unsetenv(assignment);

	char **entry = find(assignment);
	size_t count = 0;

	if (entry) {
		*entry = assignment;
		return 0;
	}
	while (environ && environ[count])
		count++;

	char **larger = calloc(count + 2, sizeof(*larger));

	if (!larger)
		return -1;
	for (size_t i = 0; i < count; i++)
		larger[i] = environ[i];
	larger[count] = assignment;
	if (environ == heap_array)
		free(heap_array);
	environ = heap_array = larger;
	return 0;
}

int setenv(const char *name, const char *value, int overwrite)
{
	if (!is_name(name))
		return __fail(EINVAL);

	const char *old = getenv(name);

	if (old && (!overwrite || strcmp(old, value) == 0))
		return 0;

	char *assignment = malloc(strlen(name) + strlen(value) + sizeof("="));

	if (!assignment)
		return -1;
	stpcpy(stpcpy(stpcpy(assignment, name), "="), value);
	if (putenv(assignment) == 0)
		return 0;
	free(assignment);
	return -1;
}

int unsetenv(const char *name)
{
	if (!is_name(name))
		return __fail(EINVAL);
	for (char **entry; (entry = find(name));)
		for (; *entry; entry++)
			entry[0] = entry[1];
	return 0;
}

int clearenv(void)
{
	static char *empty[1];

	environ = empty;
	return 0;
}
