/* Random reads, writes and seeks on streams of every mode and buffering, then the ways that they fail. */
#include "exercise.h"
#include <fcntl.h>

static char data[12000];

static void read_something(FILE *stream)
{
	static char *line;
	static size_t capacity;
	size_t size = below(below(4) ? 50 : sizeof(data) - 2);
	ssize_t length;
	int character;

	switch (below(4)) {
	case 0:
		size = fread(data, 1, size, stream);
		printf("fread %zu %u", size, digest(data, size));
		break;
	case 1:
		printf("fgets %u", fgets(data, size + 2, stream) ? digest(data, strlen(data)) : 0);
		break;
	case 2:
		length = getline(&line, &capacity, stream);
		printf("getline %zd %u", length, length > 0 ? digest(line, length + 1) : 0);
		break;
	default:
		character = getc(stream);
		printf("getc %d %d", character, ungetc(character, stream));
	}
	printf(" %d %lld\n", !!feof(stream), (long long)ftello(stream));
}

static void write_something(FILE *stream)
{
	random_text(data, "abcdefghijklmnopqrstuvwxyz\xff\n", below(8) ? 50 : sizeof(data) - 1);
	switch (below(3)) {
	case 0:
		printf("fwrite %zu", fwrite(data, 2, strlen(data) / 2, stream));
		break;
	case 1:
		printf("fprintf %d", fprintf(stream, "%9s|%d", data, (int)below(1000)));
		break;
	default:
		printf("putc %d", putc('!' + below(200), stream));
	}
	printf(" %lld\n", (long long)ftello(stream));
}

static void use_stream(void)
{
	static const char *const modes[] = { "w+", "r+", "r+", "a+", "a", "r", "w" };
	static const int bufferings[] = { _IOFBF, _IOFBF, _IOLBF, _IONBF };
	const char *mode = PICK(modes);
	FILE *stream = fopen("file", mode);

	printf("mode %s\n", mode);
	setvbuf(stream, NULL, PICK(bufferings), BUFSIZ);
	for (int turn = 0; turn < 8; turn++) {
		int whence = below(3), writing = mode[1] ? below(2) : *mode != 'r';

		SHOW(fseek(stream, whence == SEEK_SET ? (long)below(3000) : -(long)below(40), whence) < 0 &&
		     fseek(stream, 0, SEEK_SET));
		/* Where an append stream is before its first byte has been written is left open. */
		if (writing && *mode == 'a')
			fseek(stream, 0, SEEK_END);
		for (int count = below(6); count > 0; count--)
			(writing ? write_something : read_something)(stream);
	}
	SHOW(fclose(stream));

	int fd = open("file", O_RDONLY);

	for (ssize_t size; (size = read(fd, data, sizeof(data))) > 0;)
		printf("%u\n", digest(data, size));
	close(fd);
}

static void failures(void)
{
	FILE *stream = fopen("/dev/full", "w");

	SHOW(fprintf(stream, "buffered"));
	SHOW(fflush(stream));
	SHOW(!!ferror(stream));
	clearerr(stream);
	SHOW(ferror(stream));
	SHOW(getc(stream));
	// cppcheck-suppress IOWithoutPositioning ; the read has failed, and so must the write
	fputs("lost", stream);
	SHOW(fclose(stream));
	// cppcheck-suppress resourceLeak ; SHOW() has closed it
	stream = fopen(".", "r");
	SHOW(getc(stream));
	SHOW(!!ferror(stream) * 2 + !!feof(stream));
	SHOW(fputc('x', stream));
	fclose(stream);
	SHOW(fopen("missing", "r") ? 0 : -1);
	SHOW(fopen("file", "wx") ? 0 : -1);
	SHOW(fopen("file", "q") ? 0 : -1);
	SHOW(fdopen(99, "r") ? 0 : -1);
	SHOW(dprintf(99, "x"));
}

int main(void)
{
	fclose(fopen("file", "w"));
	for (int round = 0; round < 300; round++)
		use_stream();
	failures();
	return 0;
}
