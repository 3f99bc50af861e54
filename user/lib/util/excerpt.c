/* The beginning and the end of a file. The end is found by reading backwards, however large the file. */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/command.h>
#include <util/excerpt.h>
#include <util/scratch.h>

struct excerpt read_excerpt_options(int argc, char **argv, const char *letters)
{
	struct excerpt excerpt = { .count = DEFAULT_LINES };
	int headings = 0;

	if (argc > 1 && argv[1][0] == '-' && isdigit((unsigned char)argv[1][1])) {
		excerpt.count = parse_count(argv[1] + 1);
		argv[1] = "-v"; /* stands in for it while the options are read */
		next_option(argc, argv, letters);
	}
	for (int option; (option = next_option(argc, argv, letters)) != -1;) {
		if (option == 'f') {
			excerpt.follow = true;
		} else if (option == 'q' || option == 'v') {
			headings = option;
		} else {
			excerpt.bytes = option == 'c';
			excerpt.sign = *optarg == '+' || *optarg == '-' ? *optarg++ : '\0';
			excerpt.count = parse_count(optarg);
		}
	}
	excerpt.headings = headings ? headings == 'v' : argc - optind > 1;
	return excerpt;
}

void print_heading(const struct input *input)
{
	static const char *gap = "";

	print("%s==> %s <==\n", gap, input->name);
	gap = "\n";
}

void take_first(struct input *input, long long count, bool bytes, bool show)
{
	while (count > 0 && input_fill(input)) {
		const char *next = input->buffer + input->start;
		size_t length = input->end - input->start;
		const char *newline = bytes ? NULL : memchr(next, '\n', length);
		if (newline)
			length = newline + 1 - next;
		if (bytes && count < (long long)length)
			length = count;
		count -= bytes ? length : newline != NULL;
		input->start += length;
		if (show)
			print_bytes(next, length);
	}
}

/* Counts down *count at each newline, from the back. Returns the offset after the one that made it zero. */
static size_t scan_backwards(const char *bytes, size_t length, long long *count)
{
	while (length > 0 && (bytes[length - 1] != '\n' || --*count > 0))
		length--;
	return length;
}

static size_t find_in_buffer(const struct input *input, long long count, bool bytes)
{
	if (bytes || count == 0 || input->end == 0)
		return count < (long long)input->end ? input->end - count : 0;
	return scan_backwards(input->buffer, input->end - 1,
	                      &count); /* the last byte ends a line, whatever it is */
}

static off_t find_in_file(struct input *input, off_t first, off_t end, long long count, bool bytes)
{
	if (bytes || count == 0 || end <= first)
		return count < end - first ? end - count : first;
	for (end--; end > first;) {
		ssize_t length = end - first < CHUNK_SIZE ? end - first : CHUNK_SIZE;
		end -= length;
		ssize_t got =
		        lseek(input->fd, end, SEEK_SET) < 0 ? -1 : read(input->fd, input->buffer, length);
		if (got < 0)
			err(failure_status, "%s", input->name);
		size_t offset = scan_backwards(input->buffer, got, &count);
		if (count == 0)
			return end + offset;
	}
	return first;
}

/* Reads a stream to its end. If `keep_all` is false, what cannot be among the last `count` is dropped. */
static bool gather(struct input *input, long long count, bool bytes, bool keep_all)
{
	while (input->end < input->capacity) {
		if (!input_read_more(input))
			return true;
		if (!keep_all && input->end == input->capacity) {
			size_t unwanted = find_in_buffer(input, count, bytes);
			memmove(input->buffer, input->buffer + unwanted, input->end -= unwanted);
			if (input->end > input->capacity / 2)
				return false;
		}
	}
	return false;
}

static void spill(struct input *input)
{
	int fd = scratch_file();

	for (struct text chunk; input_chunk(input, &chunk);)
		if (!write_fully(fd, chunk.bytes, chunk.length))
			err(failure_status, "temporary file in %s", scratch_directory);
	const char *name = input->name;
	input_close(input);
	input_attach(input, fd, name);
	lseek(fd, 0, SEEK_SET);
}

long long find_last(struct input *input, long long count, bool bytes, bool rewind)
{
	struct stat status;

	if (fstat(input->fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
		if (gather(input, count, bytes, rewind)) {
			size_t offset = find_in_buffer(input, count, bytes);
			input->start = rewind ? 0 : offset;
			return offset;
		}
		spill(input);
	}
	off_t first = lseek(input->fd, 0, SEEK_CUR);
	off_t end = input->is_output ? input->first_size : lseek(input->fd, 0, SEEK_END);
	off_t offset = find_in_file(input, first, end, count, bytes);
	lseek(input->fd, rewind ? first : offset, SEEK_SET);
	return offset - first;
}
