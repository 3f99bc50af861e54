/* xargs: run a command with arguments read from standard input, as many at a time as fit. */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/escape.h>
#include <util/input.h>
#include <util/run.h>

#define STOP_REQUEST 255 /* a command's status that ends xargs */
#define AT_BLANKS (-1)

enum { SOME_FAILED = 123, TOLD_TO_STOP = 124, COMMAND_KILLED = 125 };

const char usage_text[] = "xargs [-0rt] [-d CHAR] [-n COUNT | -L LINES | -I MARKER] [COMMAND [ARGUMENT...]]";

static int delimiter = AT_BLANKS, no_input, outcome;
static long long most_arguments = LLONG_MAX, most_lines = LLONG_MAX;
static const char *marker;
static bool trace, ran;
static struct input input;
static struct text word;

static void append(int byte)
{
	word.bytes = make_room(word.bytes, word.length, 1);
	word.bytes[word.length++] = byte;
}

static void read_quoted(int quote)
{
	for (int byte; (byte = input_byte(&input)) != quote; append(byte))
		if (byte < 0 || byte == '\n')
			errx(1, "unmatched %c in the input", quote);
}

static bool ends_word(int byte)
{
	if (delimiter != AT_BLANKS)
		return byte == delimiter;
	return byte == '\n' || (isblank(byte) && !marker);
}

/* Reads the next argument into `word`, and says whether it was the last of its line. */
static bool read_word(bool *ends_line)
{
	bool quoting = delimiter == AT_BLANKS;
	int byte = input_byte(&input);

	while (quoting && byte >= 0 && isspace(byte))
		byte = input_byte(&input);
	if (byte < 0)
		return false;
	for (word.length = 0; byte >= 0 && !ends_word(byte); byte = input_byte(&input)) {
		if (quoting && (byte == '\'' || byte == '"'))
			read_quoted(byte);
		else if (!quoting || byte != '\\' || (byte = input_byte(&input)) >= 0)
			append(byte);
	}
	append('\0');
	*ends_line = !quoting || byte == '\n';
	return true;
}

static void run(struct names *words)
{
	for (size_t i = 0; trace && i < words->count; i++)
		fprintf(stderr, "%s%c", words->names[i], i + 1 < words->count ? ' ' : '\n');
	int status = run_command(words, no_input);
	if (status == STOP_REQUEST)
		errx(TOLD_TO_STOP, "%s: ended with status %d", words->names[0], status);
	if (status < 0)
		exit(COMMAND_KILLED);
	if (status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND)
		exit(status);
	if (status != 0)
		outcome = SOME_FAILED;
	ran = true;
}

static void run_for_each_line(const struct names *command)
{
	for (bool ends_line; read_word(&ends_line);) {
		struct names words = { 0 };
		add_substituted(&words, command->names, command->count, marker, word.bytes);
		run(&words);
		free_names(&words);
	}
}

static void run_in_batches(struct batch *batch, bool even_if_empty)
{
	long long lines = 0;

	for (bool ends_line; read_word(&ends_line);) {
		if (!batch_has_room(batch, word.length)) {
			run(&batch->words);
			batch_clear(batch);
		}
		batch_add(batch, word.bytes, strlen(word.bytes));
		lines += ends_line;
		if ((long long)(batch->words.count - batch->fixed) == most_arguments || lines == most_lines) {
			run(&batch->words);
			batch_clear(batch);
			lines = 0;
		}
	}
	if (batch->bytes > 0 || (!ran && even_if_empty))
		run(&batch->words);
}

int main(int argc, char **argv)
{
	static struct batch batch;
	bool even_if_empty = true;

	for (int option; (option = next_option(argc, argv, "+0d:I:L:n:rt")) != -1;) {
		const char *value = optarg;
		even_if_empty &= option != 'r';
		trace |= option == 't';
		if (option == '0' || option == 'd')
			delimiter = option == 'd' ? take_character(&value, false) : '\0';
		else if (option == 'I')
			marker = value;
		else if (option == 'n' || option == 'L')
			*(option == 'n' ? &most_arguments : &most_lines) = parse_count(value);
	}
	if (most_arguments == 0 || most_lines == 0 || (marker && !*marker))
		usage_error();
	if (optind == argc)
		add_name(&batch.words, "echo", strlen("echo"));
	for (int i = optind; i < argc; i++)
		add_name(&batch.words, argv[i], strlen(argv[i]));
	batch.fixed = batch.words.count;
	no_input = open("/dev/null", O_RDONLY | O_CLOEXEC); /* or the command would eat our input */
	if (no_input < 0)
		err(1, "/dev/null");
	input_open(&input, "-");
	if (marker)
		run_for_each_line(&batch.words);
	else
		run_in_batches(&batch, even_if_empty);
	return finish() != 0 ? failure_status : outcome;
}
