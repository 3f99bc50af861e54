/* Notations for characters that several commands share. */
#pragma once

#include <stdbool.h>

enum { ESCAPE_STOP = -1 }; /* \c: print nothing more */

/*
 * Consumes one character or backslash escape and returns its byte. An unknown escape is just a backslash.
 * In echo's dialect an octal escape may have a 0 before its three digits.
 */
int take_character(const char **text, bool echo_dialect);

/* Prints `text` in echo's dialect; false if it ends with \c. */
bool print_escaped(const char *text);

typedef int character_class(int byte);

/*
 * If *text starts with "[:alpha:]" or the like, consumes it and returns its test. An unknown name is fatal.
 */
character_class *take_class(const char **text);
