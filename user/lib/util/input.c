/* Buffered input that hands out pieces of its buffer, so that a line costs one search and no copy. */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>
#include <util/path.h>

void input_attach(struct input *input, int fd, const char *name)
{
	*input = (struct input){ .name = name, .fd = fd, .capacity = CHUNK_SIZE };
	input->buffer = must_resize(NULL, input->capacity, 1);
}

void input_beware_of(struct input *input, int output)
{
	struct stat in, out;

	if (fstat(output, &out) == 0 && S_ISREG(out.st_mode) && fstat(input->fd, &in) == 0 &&
	    same_file(&in, &out)) {
		input->is_output = true;
		input->first_size = in.st_size;
	}
}

bool input_open_place(struct input *input, struct place file)
{
	bool is_standard = strcmp(file.path, "-") == 0;
	int fd = is_standard ? STDIN_FILENO : open(file.name, O_RDONLY);

	if (fd < 0)
		return report("%s", file.path);
	input_attach(input, fd, is_standard ? "standard input" : file.path);
	input->is_standard = is_standard;
	input_beware_of(input, STDOUT_FILENO);
	return true;
}

bool input_open(struct input *input, const char *name)
{
	return input_open_place(input, (struct place){ name, name });
}

void input_close(struct input *input)
{
	/*
	 * The next command to read a shared file should start where this one stopped, not where it read to.
	 */
	if (!input->is_standard)
		close(input->fd);
	else if (input->start < input->end)
		lseek(input->fd, -(off_t)(input->end - input->start), SEEK_CUR);
	free(input->buffer);
}

void for_each_input(char **names, void (*process)(struct input *))
{
	static char *standard_only[] = { "-", NULL };
	struct input input;

	for (names = *names ? names : standard_only; *names; names++) {
		if (!input_open(&input, *names))
			continue;
		process(&input);
		input_close(&input);
	}
}

bool input_read_more(struct input *input)
{
	if (input->ended)
		return false;
	input->end -= input->start;
	if (input->start > 0)
		memmove(input->buffer, input->buffer + input->start, input->end);
	input->start = 0;
	if (input->end == input->capacity) {
		input->buffer = must_resize(input->buffer, 2, input->capacity);
		input->capacity *= 2;
	}
	/* A pipe may keep us waiting for long: `tail -f log | grep x | cut -c1-9` must show what it has. */
	if (input->is_standard)
		print_flush();
	size_t room = input->capacity - input->end;
	if (input->is_output) {
		off_t left = input->first_size - lseek(input->fd, 0, SEEK_CUR);
		room = MAX(MIN(left, room), 0);
	}
	ssize_t got = read(input->fd, input->buffer + input->end, room);
	if (got < 0) {
		report("%s", input->name);
		input->failed = true;
	}
	if (got > 0)
		input->end += got;
	input->ended = got <= 0;
	return got > 0;
}

bool input_fill(struct input *input)
{
	return input->start < input->end || input_read_more(input);
}

static bool take(struct input *input, size_t length, struct text *text)
{
	*text = (struct text){ input->buffer + input->start, length };
	input->start += length;
	return length > 0;
}

bool input_chunk(struct input *input, struct text *chunk)
{
	return input_fill(input) && take(input, input->end - input->start, chunk);
}

bool input_raw_line(struct input *input, struct text *line)
{
	size_t searched = 0;

	do {
		const char *unread = input->buffer + input->start;
		size_t length = input->end - input->start;
		const char *newline = memchr(unread + searched, '\n', length - searched);
		if (newline)
			return take(input, newline + 1 - unread, line);
		searched = length;
	} while (input_read_more(input));
	return take(input, searched, line);
}

bool input_line(struct input *input, struct text *line)
{
	if (!input_raw_line(input, line))
		return false;
	if (line->bytes[line->length - 1] == '\n')
		line->length--;
	return true;
}

int input_byte(struct input *input)
{
	return input_fill(input) ? (unsigned char)input->buffer[input->start++] : -1;
}

long long input_skip(struct input *input, long long count)
{
	struct stat status;

	if (count > 0 && input->start == input->end && fstat(input->fd, &status) == 0) {
		bool there = S_ISBLK(status.st_mode) || (S_ISREG(status.st_mode) && count <= status.st_size);
		if (there && lseek(input->fd, count, SEEK_CUR) >= 0)
			return 0;
	}
	while (count > 0 && input_fill(input)) {
		long long held = input->end - input->start;
		long long skipped = held < count ? held : count;
		input->start += skipped;
		count -= skipped;
	}
	return count;
}

void input_print_rest(struct input *input)
{
	struct text chunk;

	print_flush();
	while (input_chunk(input, &chunk))
		if (!write_fully(STDOUT_FILENO, chunk.bytes, chunk.length))
			err(failure_status, "standard output");
}

bool write_fully(int fd, const void *bytes, size_t length)
{
	for (const char *next = bytes; length > 0;) {
		ssize_t written = write(fd, next, length);
		if (written < 0)
			return false;
		next += written;
		length -= written;
	}
	return true;
}

int text_compare(struct text left, struct text right, bool ignore_case)
{
	size_t common = left.length < right.length ? left.length : right.length;
	int order = ignore_case ? 0 : memcmp(left.bytes, right.bytes, common);

	for (size_t i = 0; ignore_case && order == 0 && i < common; i++)
		order = toupper((unsigned char)left.bytes[i]) - toupper((unsigned char)right.bytes[i]);
	return order ? order : (left.length > right.length) - (left.length < right.length);
}
