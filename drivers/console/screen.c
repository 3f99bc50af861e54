/*
 * The text screen of a VGA, or of the monochrome adapter before it.
 *
 * Video memory sits on a slow bus and is slower still to read, so all drawing
 * and scrolling happens in a copy in RAM. screen_show() then writes out the
 * rows that changed: a write of many lines repaints the screen only once.
 */
#include "drivers/console/screen.h"

#include "drivers/hardware.h"
#include "kern/lib/string.h"

/* The CRT controller has an index port, followed by a data port. */
#define CRT_COLOUR 0x3D4
#define CRT_MONOCHROME 0x3B4
#define CRT_CURSOR_HIGH 0x0E
#define CRT_CURSOR_LOW 0x0F
#define CURSOR_OFF_SCREEN (SCREEN_ROWS * SCREEN_COLUMNS)

/* A cell is a glyph in the low byte and an attribute in the high one. */
#define ATTRIBUTE_SHIFT 8
#define ATTRIBUTE_BACKGROUND_SHIFT 4
#define ATTRIBUTE_BRIGHT 0x08
#define MONOCHROME_UNDERLINE 0x01
#define MONOCHROME_NORMAL 0x07
#define MONOCHROME_REVERSE 0x70

static uint16_t cells[SCREEN_ROWS][SCREEN_COLUMNS];
static uint32_t changed_rows; /* one bit each */
static uint16_t attribute;    /* already shifted into place */

static uint16_t *video_memory;
static bool is_monochrome;

static uint8_t monochrome_attribute(const struct style *style)
{
	if (style->reverse)
		return MONOCHROME_REVERSE;
	return (style->underline ? MONOCHROME_UNDERLINE : MONOCHROME_NORMAL) |
	       (style->bold ? ATTRIBUTE_BRIGHT : 0);
}

static uint8_t colour_attribute(const struct style *style)
{
	/* The adapter has red and blue the other way round. */
	static const uint8_t adapter_colour[] = { 0, 4, 2, 6, 1, 5, 3, 7 };
	/* Colour text cannot be underlined, so a colour stands in. */
	uint8_t ink = adapter_colour[style->underline ? CYAN : style->foreground];
	uint8_t paper = adapter_colour[style->background];
	uint8_t bright = style->bold ? ATTRIBUTE_BRIGHT : 0;

	if (style->reverse)
		return ink << ATTRIBUTE_BACKGROUND_SHIFT | paper | bright;
	return paper << ATTRIBUTE_BACKGROUND_SHIFT | ink | bright;
}

void screen_set_style(const struct style *style)
{
	attribute = (is_monochrome ? monochrome_attribute(style) : colour_attribute(style))
	            << ATTRIBUTE_SHIFT;
}

void screen_put(int row, int column, uint8_t glyph)
{
	cells[row][column] = attribute | glyph;
	changed_rows |= 1u << row;
}

void screen_erase(int row, int first_column, int end_column)
{
	for (int column = first_column; column < end_column; column++)
		cells[row][column] = attribute | ' ';
	changed_rows |= 1u << row;
}

void screen_erase_rows(int first_row, int end_row)
{
	for (int row = first_row; row < end_row; row++)
		screen_erase(row, 0, SCREEN_COLUMNS);
}

void screen_scroll(int first_row, int end_row, int count)
{
	int kept = end_row - first_row - (count < 0 ? -count : count);

	if (kept <= 0) {
		screen_erase_rows(first_row, end_row);
	} else if (count > 0) {
		memmove(cells[first_row], cells[end_row - kept], kept * sizeof(cells[0]));
		screen_erase_rows(first_row + kept, end_row);
	} else {
		memmove(cells[end_row - kept], cells[first_row], kept * sizeof(cells[0]));
		screen_erase_rows(first_row, end_row - kept);
	}
	changed_rows |= (1u << end_row) - (1u << first_row);
}

void screen_shift(int row, int first_column, int count)
{
	uint16_t *line = cells[row];
	int kept = SCREEN_COLUMNS - first_column - (count < 0 ? -count : count);

	if (kept <= 0) {
		screen_erase(row, first_column, SCREEN_COLUMNS);
	} else if (count > 0) {
		memmove(&line[first_column], &line[SCREEN_COLUMNS - kept], kept * sizeof(*line));
		screen_erase(row, first_column + kept, SCREEN_COLUMNS);
	} else {
		memmove(&line[SCREEN_COLUMNS - kept], &line[first_column], kept * sizeof(*line));
		screen_erase(row, first_column, SCREEN_COLUMNS - kept);
	}
}

static void write_crt_register(uint8_t index, uint8_t value)
{
	uint16_t port = is_monochrome ? CRT_MONOCHROME : CRT_COLOUR;

	hardware_write(port, index);
	hardware_write(port + 1, value);
}

void screen_show(int cursor_row, int cursor_column, bool cursor_visible)
{
	unsigned cursor = cursor_visible ? cursor_row * SCREEN_COLUMNS + cursor_column : CURSOR_OFF_SCREEN;
	uint32_t rows = changed_rows;

	/* Cleared first, since a message from an interrupt handler may draw while we copy. */
	changed_rows = 0;
	for (int row = 0; row < SCREEN_ROWS; row++)
		if (rows & 1u << row)
			memcpy(&video_memory[row * SCREEN_COLUMNS], cells[row], sizeof(cells[row]));
	write_crt_register(CRT_CURSOR_HIGH, cursor >> 8);
	write_crt_register(CRT_CURSOR_LOW, cursor);
}

void screen_init(uint16_t *memory, bool monochrome)
{
	video_memory = memory;
	is_monochrome = monochrome;
}
