/* Text for sort and grep to work on: lines of random letters, the same every time, a few with a needle. */
#include "bench.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LINE_BYTES 64
#define LINES_PER_BLOCK 64
#define LINES_PER_NEEDLE 97
#define NEEDLE_COLUMN 40

/* There is no 'n', so that no needle arises by chance. */
static const char letters[] = "abcdefghijklmop ";
enum { LETTERS = sizeof letters - 1 };

/* Words, so that a line can be summed quickly. */
union line {
	char bytes[LINE_BYTES];
	uint32_t words[LINE_BYTES / sizeof(uint32_t)];
};

static uint32_t next_random(void)
{
	static uint32_t state = 1;

	/* Marsaglia's xorshift */
	state ^= state << 13;
	state ^= state >> 17;
	return state ^= state << 5;
}

static uint32_t line_sum(const union line *line)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < COUNT_OF(line->words); i++)
		sum = sum * 31 + line->words[i];
	return sum;
}

static void make_line(union line *line, struct text_summary *summary)
{
	for (char *next = line->bytes; next < line->bytes + LINE_BYTES;)
		for (uint32_t bits = next_random(), left = 8; left > 0; left--, bits /= LETTERS)
			*next++ = letters[bits % LETTERS];
	line->bytes[LINE_BYTES - 1] = '\n';
	if (summary->lines++ % LINES_PER_NEEDLE == 0) {
		memcpy(line->bytes + NEEDLE_COLUMN, TEXT_NEEDLE, strlen(TEXT_NEEDLE));
		summary->needles++;
	}
	summary->sum += line_sum(line);
}

struct text_summary write_text(const char *path, size_t bytes)
{
	union line block[LINES_PER_BLOCK];
	struct text_summary summary = { 0 };
	int fd = create_with(path, NULL, 0);

	for (size_t done = 0; done < bytes; done += sizeof block) {
		for (int i = 0; i < LINES_PER_BLOCK; i++)
			make_line(&block[i], &summary);
		put(fd, block, sizeof block);
	}
	must(fsync(fd), "fsync");
	close(fd);
	return summary;
}

void check_sorted(const char *path, struct text_summary original)
{
	FILE *file = fopen(path, "r");
	union line line, previous = { { 0 } };
	uint32_t lines = 0, sum = 0;

	check(file, "sort wrote nothing");
	for (; fread(&line, sizeof line, 1, file) == 1; previous = line) {
		check(memcmp(&previous, &line, sizeof line) <= 0, "sort left line %u out of order",
		      lines + 1);
		sum += line_sum(&line);
		lines++;
	}
	fclose(file);
	check(lines == original.lines && sum == original.sum, "sort lost or changed lines");
}

void check_needles(const char *path, struct text_summary original)
{
	int64_t found = size_of(path) / LINE_BYTES;

	check(found == original.needles, "grep found %lld lines, not %u", found, original.needles);
}
