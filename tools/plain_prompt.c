/*
 * Loaded into the grader's Bochs, on the host, in place of the debugger's line editor. That reads and echoes
 * a command one byte at a time, and the answer comes one word at a time. The grader gives tens of thousands
 * of commands, so here each costs one read and one write.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_COMMAND 1024

static char output[1 << 16];

/* Returns the next command, for the caller to free, or null if there are no more. */
char *readline(const char *prompt)
{
	static int is_buffered;
	char line[LONGEST_COMMAND];

	if (!is_buffered++)
		setvbuf(stdout, output, _IOFBF, sizeof output);
	fputs(prompt, stdout);
	fflush(stdout);
	return fgets(line, sizeof line, stdin) ? strndup(line, strcspn(line, "\n")) : NULL;
}

void add_history(const char *line)
{
	(void)line;
}
