/* `kstat COMMAND` */
#pragma once

#include <kstat.h>
#include <stdbool.h>

/* Whether a first operand is a program, rather than the name of a counter or of a group of them. */
bool is_command(const struct kstat_list *list, const char *word);

/* Runs the command, prints what it changed on standard error, and returns its status. */
int measure_command(char **command, bool with_descriptions);
