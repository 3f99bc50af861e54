/* Building argument lists and running them. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <util/command.h>
#include <util/run.h>

/* A quarter of what exec takes: the environment needs room, and memory is scarce. */
#define BATCH_BYTES 32768

int run_command(struct names *words, int input)
{
	int status;

	words->names = make_room(words->names, words->count, sizeof *words->names);
	words->names[words->count] = NULL;
	print_flush();
	pid_t child = fork();
	if (child == 0) {
		if (input < 0 || dup2(input, STDIN_FILENO) >= 0)
			execvp(words->names[0], words->names);
		status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
		warn("%s", words->names[0]);
		_exit(status);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(failure_status, "%s", words->names[0]);
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	warnx("%s: ended by signal %d", words->names[0], WTERMSIG(status));
	return -WTERMSIG(status);
}

void add_substituted(struct names *words, char *const *templates, size_t count, const char *marker,
                     const char *value)
{
	size_t marker_length = strlen(marker), value_length = strlen(value);

	for (size_t i = 0; i < count; i++) {
		char *word = must_resize(NULL, strlen(templates[i]), value_length + 1);
		size_t length = 0;
		for (const char *next = templates[i]; *next;) {
			if (strncmp(next, marker, marker_length) == 0) {
				memcpy(word + length, value, value_length);
				length += value_length;
				next += marker_length;
			} else {
				word[length++] = *next++;
			}
		}
		add_name(words, word, length);
		free(word);
	}
}

bool batch_has_room(const struct batch *batch, size_t length)
{
	return batch->bytes == 0 || batch->bytes + length <= BATCH_BYTES;
}

void batch_add(struct batch *batch, const char *argument, size_t length)
{
	add_name(&batch->words, argument, length);
	batch->bytes += length + 1 + sizeof(char *);
}

void batch_clear(struct batch *batch)
{
	while (batch->words.count > batch->fixed)
		free(batch->words.names[--batch->words.count]);
	batch->bytes = 0;
}
