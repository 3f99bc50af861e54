/*
 * sort: an external merge sort. Lines are gathered until a memory budget is used up, sorted, and written to a
 * temporary file as a "run". Runs are merged as digits carry in counting: whenever there are FAN_IN of one
 * level, they become one of the next. So few files are ever open, and a line is rewritten log(n) times.
 */
#include "sort.h"
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/scratch.h>

#define DEFAULT_BUDGET (512 * 1024)
#define FAN_IN 6
#define MALLOC_OVERHEAD 16

struct run {
	int fd;
	int level;
};

struct line {
	struct text text;
	size_t number; /* keeps equal lines in their order, which qsort() alone would not */
};

const char usage_text[] =
        "sort [-bCcdfhmnrsu] [-k START[,END]]... [-t CHAR] [-o FILE] [-S SIZE] [-T DIRECTORY] "
        "[FILE...]";

static bool unique, quiet_check;
static long long budget = DEFAULT_BUDGET, used;
static struct line *lines;
static size_t line_count;
static struct run *runs;
static size_t run_count;
static struct text previous; /* the last line written or checked; `bytes` is NULL before the first */

static struct {
	int fd;
	const char *name;
	char buffer[CHUNK_SIZE];
	size_t length;
} output;

static void remember(struct text line)
{
	free(previous.bytes);
	previous = (struct text){ must_copy(line.bytes, line.length), line.length };
}

static void begin_output(int fd, const char *name)
{
	output.fd = fd;
	output.name = name;
	free(previous.bytes);
	previous.bytes = NULL;
}

static void write_bytes(const char *bytes, size_t length)
{
	if (!write_fully(output.fd, bytes, length))
		err(failure_status, "%s", output.name);
}

static void flush_output(void)
{
	write_bytes(output.buffer, output.length);
	output.length = 0;
}

static void write_line(struct text line)
{
	if (unique && previous.bytes && compare_lines(previous, line) == 0)
		return;
	if (unique)
		remember(line);
	if (output.length + line.length >= sizeof output.buffer)
		flush_output();
	if (line.length >= sizeof output.buffer) {
		write_bytes(line.bytes, line.length);
	} else {
		memcpy(output.buffer + output.length, line.bytes, line.length);
		output.length += line.length;
	}
	output.buffer[output.length++] = '\n';
}

static int compare_gathered(const void *one, const void *other)
{
	const struct line *left = one, *right = other;
	int order = compare_lines(left->text, right->text);

	return order ? order : (left->number > right->number) - (left->number < right->number);
}

static void write_gathered(void)
{
	if (line_count > 1)
		qsort(lines, line_count, sizeof *lines, compare_gathered);
	for (size_t i = 0; i < line_count; i++) {
		write_line(lines[i].text);
		free(lines[i].text.bytes);
	}
	flush_output();
	line_count = used = 0;
}

/* Merges the newest `count` runs to the output, and discards them. */
static void merge_runs(size_t count)
{
	struct input inputs[FAN_IN];
	struct text heads[FAN_IN];
	bool live[FAN_IN];

	run_count -= count;
	for (size_t i = 0; i < count; i++) {
		lseek(runs[run_count + i].fd, 0, SEEK_SET);
		input_attach(&inputs[i], runs[run_count + i].fd, scratch_directory);
		live[i] = input_line(&inputs[i], &heads[i]);
	}
	for (;;) {
		int least = -1;
		for (size_t i = 0; i < count; i++)
			if (live[i] && (least < 0 || compare_lines(heads[i], heads[least]) < 0))
				least = i;
		if (least < 0)
			break;
		write_line(heads[least]);
		live[least] = input_line(&inputs[least], &heads[least]);
	}
	flush_output();
	for (size_t i = 0; i < count; i++) {
		if (inputs[i].failed)
			exit(failure_status);
		input_close(&inputs[i]);
	}
}

/* Level 0 is made of the gathered lines, any other of the newest runs. */
static void add_run(int level)
{
	int fd = scratch_file();

	begin_output(fd, scratch_directory);
	if (level == 0)
		write_gathered();
	else
		merge_runs(FAN_IN);
	runs = make_room(runs, run_count, sizeof *runs);
	runs[run_count++] = (struct run){ fd, level };
	if (run_count >= FAN_IN && runs[run_count - FAN_IN].level == level)
		add_run(level + 1);
}

static void gather(struct input *input)
{
	for (struct text line; input_line(input, &line);) {
		if (used > budget)
			add_run(0);
		lines = make_room(lines, line_count, sizeof *lines);
		lines[line_count] =
		        (struct line){ { must_copy(line.bytes, line.length), line.length }, line_count };
		line_count++;
		used += line.length + sizeof *lines + MALLOC_OVERHEAD;
	}
}

static void write_result(int fd, const char *name)
{
	if (run_count > 0)
		add_run(0);
	while (run_count > FAN_IN)
		add_run(runs[run_count - FAN_IN].level + 1);
	begin_output(fd, name);
	if (run_count > 0)
		merge_runs(run_count);
	else
		write_gathered();
}

/* The file may be an input too, so nothing is written to it before the result is complete. */
static void write_file(const char *path)
{
	struct stat status;
	bool precious = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
	int fd = precious ? scratch_file() : open(path, O_WRONLY | O_CREAT, NEW_FILE_MODE);

	if (fd < 0)
		err(failure_status, "%s", path);
	write_result(fd, precious ? scratch_directory : path);
	if (precious) {
		lseek(fd, 0, SEEK_SET);
		copy_contents(fd, scratch_directory, (struct place){ path, path }, NEW_FILE_MODE, false);
	}
	if (close(fd) < 0)
		report("%s", path);
}

static void check(struct input *input)
{
	struct text line;

	for (long long number = 1; input_line(input, &line); number++) {
		if (previous.bytes && compare_lines(previous, line) + unique > 0) {
			if (!quiet_check)
				warnx("%s:%lld: disorder: %.*s", input->name, number, (int)line.length,
				      line.bytes);
			exit(1);
		}
		remember(line);
	}
}

int main(int argc, char **argv)
{
	const char *path = NULL;
	bool checking = false;

	failure_status = 2;
	for (int option; (option = next_option(argc, argv, "bCcdfhk:mno:rS:sT:t:u")) != -1;) {
		order_option(option == 'u' ? 's' : option, optarg);
		unique |= option == 'u';
		checking |= option == 'c' || option == 'C';
		quiet_check |= option == 'C';
		if (option == 'o')
			path = optarg;
		else if (option == 'T')
			scratch_directory = optarg;
		else if (option == 'S')
			budget = parse_count(optarg) * (optarg[strspn(optarg, "0123456789")] ? 1 : 1024);
	}
	order_complete();
	guard_standard_streams();
	for_each_input(argv + optind, checking ? check : gather);
	if (checking || finish() != 0)
		return finish();
	if (path)
		write_file(path);
	else
		write_result(STDOUT_FILENO, "standard output");
	return finish();
}
