/* The most recent lines that were typed, in a ring. */
#include "builtins.h"
#include "editor.h"

#include <stdlib.h>
#include <string.h>

enum { HISTORY_SIZE = 200 };

static char *lines[HISTORY_SIZE];
static size_t total; /* ever added */

/* Age 1 is the latest line. Returns NULL if there is none of that age. */
const char *history_get(size_t age)
{
	return age >= 1 && age <= total && age <= HISTORY_SIZE ? lines[(total - age) % HISTORY_SIZE] : NULL;
}

/* Blank lines and repeats are left out, as is any line that there is no memory for. */
void history_add(const char *text)
{
	if (!text[strspn(text, " \t")] || (total > 0 && strcmp(text, history_get(1)) == 0))
		return;
	char *copy = strdup(text);
	if (!copy)
		return;
	free(lines[total % HISTORY_SIZE]);
	lines[total++ % HISTORY_SIZE] = copy;
}

int builtin_history(char **arguments)
{
	size_t count = *arguments ? builtin_count("history", *arguments) : HISTORY_SIZE;
	for (size_t age = count < HISTORY_SIZE ? count : HISTORY_SIZE; age > 0; age--) {
		if (history_get(age))
			output_print("%5u  %s\n", (unsigned)(total - age + 1), history_get(age));
	}
	return 0;
}
