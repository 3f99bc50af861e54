/* Running a command with arguments that arrive one by one, as xargs and find -exec do. */
#pragma once

#include <stdbool.h>
#include <util/names.h>

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

/* Returns the exit status, or minus the signal. Unless it is -1, `input` becomes its standard input. */
int run_command(struct names *words, int input);

/* Adds each of the `count` templates to `words`, with `value` in place of every `marker`. */
void add_substituted(struct names *words, char *const *templates, size_t count, const char *marker,
                     const char *value);

struct batch {
	struct names words;
	size_t fixed; /* how many of the words are the command, and stay */
	size_t bytes; /* that the others take */
};

bool batch_has_room(const struct batch *batch, size_t length);
void batch_add(struct batch *batch, const char *argument, size_t length);
void batch_clear(struct batch *batch);
