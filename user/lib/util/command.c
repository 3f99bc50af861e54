/* Options, messages, output and exit status, the same for every utility. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/signals.h>

int failure_status = 1;
static bool failed;

void usage_error(void)
{
	fprintf(stderr, "usage: %s\n", usage_text);
	exit(failure_status);
}

void answer_help(const char *word)
{
	if (word && strcmp(word, "--help") == 0) {
		print("usage: %s\n", usage_text);
		exit(finish());
	}
}

/* Is the last option of a word such as "-rk" still waiting for its value? */
static bool wants_next_word(const char *word, const char *letters)
{
	for (word++; *word; word++) {
		const char *letter = strchr(letters, *word);
		if (letter && letter[1] == ':')
			return word[1] == '\0';
	}
	return false;
}

static void move_word(char **argv, int from, int to)
{
	char *word = argv[from];
	memmove(argv + to + 1, argv + to, (from - to) * sizeof *argv);
	argv[to] = word;
}

/* getopt() stops at the first operand, so `ls /bin -l` is rewritten to `ls -l /bin`. */
static void gather_options(int argc, char **argv, const char *letters)
{
	int gathered = 1;

	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];
		if (word[0] != '-' || word[1] == '\0') {
			if (letters[0] == '+')
				return;
			continue;
		}
		move_word(argv, i, gathered++);
		if (strcmp(word, "--") == 0)
			return;
		if (word[1] == '-') {
			answer_help(word);
			warnx("%s: unknown option", word);
			usage_error();
		}
		if (!wants_next_word(word, letters))
			continue;
		if (++i == argc) {
			warnx("%s: needs a value", word);
			usage_error();
		}
		move_word(argv, i, gathered++);
	}
}

int next_option(int argc, char **argv, const char *letters)
{
	static bool gathered;

	if (!gathered)
		gather_options(argc, argv, letters);
	gathered = true;
	int option = getopt(argc, argv, letters + (letters[0] == '+'));
	if (option == '?')
		usage_error();
	return option;
}

/* Each is opened the wrong way round, so that using it is still an error. */
void guard_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
			err(failure_status, "/dev/null");
}

bool report(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarn(format, arguments);
	va_end(arguments);
	failed = true;
	return false;
}

bool complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
	failed = true;
	return false;
}

void fail_quietly(void)
{
	failed = true;
}

bool confirm(const char *action, const char *name)
{
	char answer = 'n', byte;
	bool first = true;

	print_flush();
	fprintf(stderr, "%s %s? ", action, name);
	while (await_input(STDIN_FILENO, FOR_EVER) && read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n') {
		if (first)
			answer = byte;
		first = false;
	}
	return answer == 'y' || answer == 'Y';
}

/* Called straight after each write, while errno still holds the cause. */
static void check_output(void)
{
	if (ferror(stdout))
		err(failure_status, "standard output");
}

void print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfprintf(stdout, format, arguments);
	va_end(arguments);
	check_output();
}

void print_bytes(const void *bytes, size_t length)
{
	fwrite(bytes, 1, length, stdout);
	check_output();
}

void print_char(int byte)
{
	if (putchar(byte) == EOF)
		check_output();
}

void print_flush(void)
{
	fflush(stdout);
	check_output();
}

int finish(void)
{
	print_flush();
	return failed ? failure_status : 0;
}

long long parse_count(const char *text)
{
	static const char units[] = "cwbkKmMgG";
	static const int shifts[] = { 0, 1, 9, 10, 10, 20, 20, 30, 30 };
	char *end;

	errno = 0;
	long long count = strtoll(text, &end, 10);
	const char *unit = *end ? strchr(units, *end++) : units;
	if (!isdigit((unsigned char)text[0]) || !unit || *end)
		errx(failure_status, "%s: invalid number", text);
	int shift = shifts[unit - units];
	if (errno == ERANGE || count > LLONG_MAX >> shift)
		errx(failure_status, "%s: number too large", text);
	return count << shift;
}

void *must_resize(void *block, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		errx(failure_status, "out of memory");
	void *resized = realloc(block, bytes ? bytes : 1);
	if (!resized)
		errx(failure_status, "out of memory");
	return resized;
}

void *must_zero(size_t count, size_t size)
{
	return memset(must_resize(NULL, count, size), 0, count * size);
}

char *must_copy(const char *text, size_t length)
{
	char *copy = must_resize(NULL, length + 1, 1);

	memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

void *make_room(void *array, size_t count, size_t size)
{
	/* The capacity doubles, so the array is full exactly when its count is a power of two. */
	bool full = (count & (count - 1)) == 0;

	return full ? must_resize(array, count ? 2 * count : 1, size) : array;
}
