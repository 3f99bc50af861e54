/*
 * The table of variables.
 *
 * Each is stored as the string "name=value", so that a program's environment is just a list of
 * pointers to them. One that has flags but no value (after `export x`) is stored as "name".
 */
#include "variables.h"
#include "shell.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_COUNT = 64, HASH_MULTIPLIER = 31 };

struct variable {
	struct variable *next;
	int flags;
	char text[];
};

struct shadow {
	struct shadow *older;
	struct variable *hidden; /* NULL if there was none */
	char name[];
};

struct parameters parameters;
static struct variable *buckets[BUCKET_COUNT];

bool is_name_char(int c)
{
	return isalnum(c) || c == '_';
}

/* Returns the length of the name that `text` starts with, or 0. */
size_t name_length(const char *text)
{
	size_t length = 0;
	if (isdigit((unsigned char)*text))
		return 0;
	while (is_name_char((unsigned char)text[length]))
		length++;
	return length;
}

bool is_name(const char *text)
{
	return *text && text[name_length(text)] == '\0';
}

static size_t key_length(const char *name)
{
	size_t length = 0;
	while (name[length] && name[length] != '=')
		length++;
	return length;
}

/* Returns the link that points to the variable, or the NULL link where it would go. */
static struct variable **find(const char *name)
{
	size_t length = key_length(name);
	unsigned hash = 0;
	for (size_t i = 0; i < length; i++)
		hash = hash * HASH_MULTIPLIER + name[i];
	struct variable **link = &buckets[hash % BUCKET_COUNT];
	while (*link && (key_length((*link)->text) != length || memcmp((*link)->text, name, length) != 0))
		link = &(*link)->next;
	return link;
}

/* Puts `variable` (which may be NULL) in the place of the one at `link`, and returns that one. */
static struct variable *exchange(struct variable **link, struct variable *variable)
{
	struct variable *old = *link;
	if (old)
		*link = old->next;
	if (variable) {
		variable->next = *link;
		*link = variable;
	}
	return old;
}

static struct variable *new_variable(const char *name, const char *value, int flags)
{
	size_t length = key_length(name);
	struct variable *variable =
	        heap_allocate(sizeof(*variable) + length + (value ? strlen(value) : 0) + 2);
	variable->flags = flags;
	memcpy(variable->text, name, length);
	if (value) {
		variable->text[length] = '=';
		strcpy(variable->text + length + 1, value);
	}
	return variable;
}

static const char *value_in(const char *text)
{
	text += key_length(text);
	return *text ? text + 1 : NULL;
}

static void check_writable(const struct variable *variable)
{
	if (variable && (variable->flags & VARIABLE_READ_ONLY))
		fail("%.*s: is read-only", (int)key_length(variable->text), variable->text);
}

/* Returns NULL if it is not set. The value is good until the variable next changes. */
const char *variable_get(const char *name)
{
	const struct variable *variable = *find(name);
	return variable ? value_in(variable->text) : NULL;
}

/* Adds `flags` to the variable, and gives it `value` unless that is NULL. */
void variable_set(const char *name, const char *value, int flags)
{
	struct variable **link = find(name);
	if (*link && !value) {
		(*link)->flags |= flags;
		return;
	}
	check_writable(*link);
	if (*link)
		flags |= (*link)->flags;
	if (options.export_all)
		flags |= VARIABLE_EXPORTED;
	free(exchange(link, new_variable(name, value, flags)));
}

/* The same, given "name=value" or "name". */
void variable_assign(const char *assignment, int flags)
{
	variable_set(assignment, value_in(assignment), flags);
}

void variable_unset(const char *name)
{
	struct variable **link = find(name);
	check_writable(*link);
	free(exchange(link, NULL));
}

/* Sets the variable aside until variables_restore(), and leaves a copy to be changed meanwhile. */
void variable_shadow(struct shadows *shadows, const char *name)
{
	size_t length = key_length(name);
	for (const struct shadow *shadow = shadows->newest; shadow; shadow = shadow->older) {
		if (strncmp(shadow->name, name, length) == 0 && shadow->name[length] == '\0')
			return;
	}
	struct variable **link = find(name);
	struct shadow *shadow = heap_allocate(sizeof(*shadow) + length + 1);
	memcpy(shadow->name, name, length);
	if (*link) {
		struct variable *copy = new_variable(name, value_in((*link)->text), (*link)->flags);
		shadow->hidden = exchange(link, copy);
	}
	shadow->older = shadows->newest;
	shadows->newest = shadow;
}

void variables_restore(void *argument)
{
	struct shadows *shadows = argument;
	while (shadows->newest) {
		struct shadow *shadow = shadows->newest;
		shadows->newest = shadow->older;
		free(exchange(find(shadow->name), shadow->hidden));
		free(shadow);
	}
}

static struct list select_variables(int flags, bool only_with_value)
{
	struct list list = { 0 };
	for (size_t i = 0; i < BUCKET_COUNT; i++) {
		for (struct variable *variable = buckets[i]; variable; variable = variable->next) {
			if ((variable->flags & flags) == flags &&
			    (!only_with_value || value_in(variable->text)))
				list_add(&list, variable->text);
		}
	}
	return list;
}

/* Returns, sorted, the variables that have all of `flags`. */
struct list variables_list(int flags)
{
	struct list list = select_variables(flags, flags == 0);
	list_sort(&list, 0);
	return list;
}

char **variables_environment(void)
{
	struct list list = select_variables(VARIABLE_EXPORTED, true);
	return list.items ? list.items : scratch_allocate(sizeof(char *));
}

const char *field_separators(void)
{
	const char *separators = variable_get("IFS");
	return separators ? separators : " \t\n";
}

/* Copies `values`, which ends in NULL, into one block: the pointers and then the strings. */
void parameters_replace(char **values)
{
	int count = 0;
	size_t size = sizeof(char *);
	for (; values[count]; count++)
		size += sizeof(char *) + strlen(values[count]) + 1;
	char **copies = heap_allocate(size);
	char *next = (char *)(copies + count + 1);
	for (int i = 0; i < count; i++) {
		copies[i] = strcpy(next, values[i]);
		next += strlen(next) + 1;
	}
	free(parameters.storage);
	parameters = (struct parameters){ copies, count, copies };
}
