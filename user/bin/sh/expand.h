/* Turning words into strings. Every result is in scratch memory. */
#pragma once

#include "shell.h"
#include "syntax.h"

/* expand.c */
void expand_fields(const struct part *parts, struct list *fields);
char *expand_string(const struct part *parts);
char *expand_pattern(const struct part *parts);
char *expand_assignment(const struct part *parts);
const char *expand_prompt(const char *variable);
const char *home_directory(const char *user);

/* pattern.c */
bool pattern_matches(const char *pattern, const char *text, size_t length);
bool pattern_find_files(const char *pattern, struct list *paths);

/* arithmetic.c */
long long arithmetic_evaluate(const char *text);
