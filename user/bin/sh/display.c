/*
 * Keeps the screen in step with the line being edited.
 *
 * The terminal may be at the end of a slow serial line, so only what changed is sent: a character
 * typed at the end costs one byte. A long line wraps over several rows. Positions are counted in
 * cells from the start of the prompt, and division by the width gives the row and column.
 */
#include "editor.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_BELOW "\033[J"

enum { DEFAULT_COLUMNS = 80, OUTPUT_SIZE = 256, COLUMN_GAP = 2, SHORTEST_SEQUENCE = 4 };
enum { UP = 'A', DOWN = 'B', RIGHT = 'C', LEFT = 'D' };
enum { UTF8_TAG_MASK = 0xc0, UTF8_CONTINUATION = 0x80 };

static char output[OUTPUT_SIZE];
static size_t output_length;

void display_flush(void)
{
	write_all(STDERR_FILENO, output, output_length);
	output_length = 0;
}

static void put(char c)
{
	if (output_length == sizeof(output))
		display_flush();
	output[output_length++] = c;
}

void display_text(const char *text)
{
	while (*text)
		put(*text++);
}

/* In UTF-8, only the first byte of a character takes a cell. */
bool continues_character(char byte)
{
	return (byte & UTF8_TAG_MASK) == UTF8_CONTINUATION;
}

/* Goes on from the last count if it can, or pasting a long line would take time in the square of its length.
 */
static size_t cell_of(struct line *line, size_t offset)
{
	if (offset < line->counted)
		line->counted = line->counted_cells = 0;
	for (; line->counted < offset; line->counted++)
		line->counted_cells += !continues_character(line->text[line->counted]);
	return line->prompt_width + line->counted_cells;
}

static void step(size_t count, char direction)
{
	char sequence[sizeof("\033[4294967295A")];
	if (direction == LEFT && count < SHORTEST_SEQUENCE) {
		while (count-- > 0)
			put('\b');
	} else if (count > 0) {
		snprintf(sequence, sizeof(sequence), "\033[%u%c", (unsigned)count, direction);
		display_text(sequence);
	}
}

static void travel(size_t from, size_t to, char backwards, char forwards)
{
	if (to < from)
		step(from - to, backwards);
	else
		step(to - from, forwards);
}

static void move_to(struct line *line, size_t cell)
{
	travel(line->screen_cursor / line->columns, cell / line->columns, UP, DOWN);
	travel(line->screen_cursor % line->columns, cell % line->columns, LEFT, RIGHT);
	line->screen_cursor = cell;
}

void display_cursor(struct line *line)
{
	move_to(line, cell_of(line, line->cursor));
}

/* Terminals differ on where the cursor is after the last column. This puts it on the next row. */
static void settle_wrap(const struct line *line)
{
	if (line->screen_cursor > 0 && line->screen_cursor % line->columns == 0)
		display_text(" \r");
}

/* Redraws the text from `offset` on. What comes before is right already. */
void display_from(struct line *line, size_t offset)
{
	move_to(line, cell_of(line, offset));
	for (size_t i = offset; i < line->length; i++)
		put(line->text[i] == '\t' ? ' ' : line->text[i]);
	line->screen_cursor = cell_of(line, line->length);
	if (offset < line->length)
		settle_wrap(line);
	if (line->screen_end > line->screen_cursor)
		display_text(ERASE_BELOW);
	line->screen_end = line->screen_cursor;
	display_cursor(line);
}

/* Sequences such as those for colours take no room. */
static size_t last_row_width(const char *prompt)
{
	size_t width = 0;
	for (bool in_sequence = false; *prompt; prompt++) {
		if (*prompt == '\n' || *prompt == '\r')
			width = 0;
		else if (in_sequence || *prompt == '\033')
			in_sequence = !isalpha((unsigned char)*prompt);
		else
			width += !continues_character(*prompt);
	}
	return width;
}

/* Draws the prompt and the line, from where the cursor is. */
void display_start(struct line *line)
{
	struct winsize size;
	bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
	line->columns = known ? size.ws_col : DEFAULT_COLUMNS;
	display_text(line->prompt);
	line->screen_cursor = line->screen_end = line->prompt_width = last_row_width(line->prompt);
	settle_wrap(line);
	display_from(line, 0);
}

/* Moves to the start of the row after the line. */
void display_leave(struct line *line)
{
	move_to(line, line->screen_end);
	put('\n');
}

/* Shows `names` in columns below the line, and then the line again. */
void display_list(struct line *line, const struct list *names)
{
	size_t width = 0;
	for (size_t i = 0; i < names->count; i++) {
		if (last_row_width(names->items[i]) + COLUMN_GAP > width)
			width = last_row_width(names->items[i]) + COLUMN_GAP;
	}
	display_leave(line);
	for (size_t i = 0, column = 0; i < names->count; i++) {
		display_text(names->items[i]);
		column += width;
		if (i + 1 == names->count || column + width > line->columns) {
			put('\n');
			column = 0;
			continue;
		}
		for (size_t padding = width - last_row_width(names->items[i]); padding > 0; padding--)
			put(' ');
	}
	display_start(line);
}
