/* wc: count lines, words and bytes. */
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

#define STREAM_WIDTH 7 /* of a column, when the size of the input cannot be known beforehand */

enum { LINES, WORDS, CHARACTERS, BYTES, COLUMNS };

const char usage_text[] = "wc [-clmw] [FILE...]";

static bool shown[COLUMNS], named;
static unsigned long long totals[COLUMNS];
static int width = 1;

static void print_counts(const unsigned long long *counts, const char *name)
{
	const char *gap = "";

	for (int column = 0; column < COLUMNS; column++) {
		if (shown[column]) {
			print("%s%*llu", gap, width, counts[column]);
			gap = " ";
		}
	}
	print("%s%s\n", named ? " " : "", named ? name : "");
}

static size_t count_lines(struct text chunk)
{
	size_t lines = 0;

	for (size_t i = 0; i < chunk.length; i++)
		lines += chunk.bytes[i] == '\n';
	return lines;
}

static size_t count_words(struct text chunk, bool *in_word)
{
	size_t words = 0;

	for (size_t i = 0; i < chunk.length; i++) {
		unsigned char byte = chunk.bytes[i];
		bool part_of_word = byte > ' ' || !isspace(byte);
		words += part_of_word && !*in_word;
		*in_word = part_of_word;
	}
	return words;
}

static void count(struct input *input)
{
	unsigned long long counts[COLUMNS] = { 0 };
	bool in_word = false;

	for (struct text chunk; input_chunk(input, &chunk);) {
		counts[BYTES] += chunk.length;
		if (shown[LINES])
			counts[LINES] += count_lines(chunk);
		if (shown[WORDS])
			counts[WORDS] += count_words(chunk, &in_word);
	}
	counts[CHARACTERS] = counts[BYTES];
	print_counts(counts, input->is_standard ? "-" : input->name);
	for (int column = 0; column < COLUMNS; column++)
		totals[column] += counts[column];
}

/* No count exceeds the sum of the sizes, so that sets a width at which the columns line up. */
static void choose_width(char **names)
{
	unsigned long long sum = 0;
	bool stream = false;

	do {
		struct stat status;
		bool standard = !*names || strcmp(*names, "-") == 0;
		if ((standard ? fstat(STDIN_FILENO, &status) : stat(*names, &status)) < 0)
			continue;
		if (S_ISREG(status.st_mode))
			sum += status.st_size;
		else
			stream = true;
	} while (*names && *++names);
	for (; sum >= 10; sum /= 10)
		width++;
	if (stream && width < STREAM_WIDTH)
		width = STREAM_WIDTH;
}

int main(int argc, char **argv)
{
	static const char letters[] = "lwmc"; /* in the order of the columns */

	for (int option; (option = next_option(argc, argv, letters)) != -1;)
		shown[strchr(letters, option) - letters] = true;
	int columns = shown[LINES] + shown[WORDS] + shown[CHARACTERS] + shown[BYTES];
	if (columns == 0)
		shown[LINES] = shown[WORDS] = shown[BYTES] = true;
	named = optind < argc;
	if (columns != 1 || argc - optind > 1)
		choose_width(argv + optind);
	for_each_input(argv + optind, count);
	if (argc - optind > 1)
		print_counts(totals, "total");
	return finish();
}
