/* Variables and positional parameters. Where a name is expected, "name=anything" will do too. */
#pragma once

#include "memory.h"

#include <stdbool.h>

enum { VARIABLE_EXPORTED = 1, VARIABLE_READ_ONLY = 2 };

/* $1, $2 and so on. */
struct parameters {
	char **values;
	int count;
	void *storage; /* to be freed when they are replaced, or NULL */
};

/* Variables that are to get their earlier values back. Starts as { 0 }. */
struct shadows {
	struct shadow *newest;
};

extern struct parameters parameters;

bool is_name_char(int c);
size_t name_length(const char *text);
bool is_name(const char *text);

const char *variable_get(const char *name);
void variable_set(const char *name, const char *value, int flags);
void variable_assign(const char *assignment, int flags);
void variable_unset(const char *name);
void variable_shadow(struct shadows *shadows, const char *name);
void variables_restore(void *shadows);
struct list variables_list(int flags);
char **variables_environment(void);
const char *field_separators(void);

void parameters_replace(char **values);
