/* Proving who a user is, and becoming that user. Any failure ends the program. */
#pragma once

#include <pwd.h>
#include <stdbool.h>

#define ANSWER_SIZE 128

/* Takes on the user's IDs and groups, for good. */
void become_user(const struct passwd *user);

/* Prompts if the input is a terminal. Returns false at the end of the input, or if the line is too long. */
bool ask_line(const char *prompt, char answer[ANSWER_SIZE], bool echoes);

/* False for a user who has no password, and no quicker. */
bool password_matches(const char *name, const char *password);

/* A null password removes the user's. */
void password_store(const char *name, const char *password);
