/*
 * The text mode of a VGA, or of the monochrome adapter (MDA) before it. This file is in UTF-8.
 *
 * Video memory sits on a slow bus and is slower still to read, so all drawing and scrolling happens in a
 * shadow buffer in RAM. screen_show() then writes out the rows that changed: a write of many lines repaints
 * the screen only once.
 *
 * Rows that scroll off the top go to a ring buffer, the scrollback. Looking at them changes only what is
 * written out, so output never needs to know of it.
 */
#include "drivers/console/internal.h"

/* The CRT controller has an index port, followed by a data port. */
#define CRT_COLOUR 0x3D4
#define CRT_MONOCHROME 0x3B4
#define CRT_CURSOR_HIGH 0x0E
#define CRT_CURSOR_LOW 0x0F

/* A cell is a glyph in the low byte and an attribute in the high one. */
#define ATTRIBUTE_SHIFT 8
#define ATTRIBUTE_BACKGROUND_SHIFT 4
#define ATTRIBUTE_BRIGHT 0x08
#define MONOCHROME_UNDERLINE 0x01
#define MONOCHROME_NORMAL 0x07
#define MONOCHROME_REVERSE 0x70

#define ASCII_END 0x80
#define GLYPH_BOX 0xFE

/* clang-format off */

/* Code page 437, the font in every PC's display adapter. Its lower half is ASCII. */
static const uint16_t upper_half[] =
	u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒ"
	 "áíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
	 "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀"
	 "αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00A0";

/* What the keyboard can type but that half lacks, and the nearest glyphs. Most capitals lose their accent. */
static const uint16_t others[] = u"ÀÁÂÈÊËÌÍÎÏÒÓÔÙÚÛÝỲŶŸýỳŷ³´¨"  "§"   "¤"   "€";
static const char substitutes[] = "AAAEEEIIIIOOOUUUYYYYyyy3'\"" "\x15" "\x0F" "\xEE";

/* clang-format on */

static uint16_t *video_memory;
static bool is_monochrome;

static uint16_t cells[SCREEN_CELLS]; /* the shadow buffer */
static uint32_t dirty_rows;          /* one bit each */
static uint8_t attribute;
static int cursor;

static screen_row *scrollback;
static int scrollback_size, scrollback_used, scrollback_next; /* in rows */
static volatile int rows_back;                                /* by which the view has moved up into it */

/* Returns where `character` is in a string of Unicode code points that ends with 0, or -1. */
int unicode_find(const uint16_t *string, uint32_t character)
{
	for (int i = 0; string[i]; i++)
		if (string[i] == character)
			return i;
	return -1;
}

/* Returns the glyph for a character beyond ASCII: its own, a similar one, or a box. */
static RARELY_CALLED uint8_t find_glyph(uint32_t character)
{
	int own = unicode_find(upper_half, character), similar = unicode_find(others, character);

	return own >= 0 ? ASCII_END + own : similar >= 0 ? (uint8_t)substitutes[similar] : GLYPH_BOX;
}

/* Chooses the look of the cells that are put or erased from now on. */
void screen_set_style(const struct style *style)
{
	/* The adapter has red and blue the other way round. */
	static const uint8_t adapter_colour[] = { 0, 4, 2, 6, 1, 5, 3, 7 };
	/* Colour text cannot be underlined, so a colour stands in. */
	uint8_t ink = adapter_colour[style->underline ? CYAN : style->foreground];
	uint8_t paper = adapter_colour[style->background];
	uint8_t bright = style->bold ? ATTRIBUTE_BRIGHT : 0;

	if (is_monochrome && style->reverse)
		attribute = MONOCHROME_REVERSE;
	else if (is_monochrome)
		attribute = (style->underline ? MONOCHROME_UNDERLINE : MONOCHROME_NORMAL) | bright;
	else if (style->reverse)
		attribute = ink << ATTRIBUTE_BACKGROUND_SHIFT | paper | bright;
	else
		attribute = paper << ATTRIBUTE_BACKGROUND_SHIFT | ink | bright;
}

/* Sets the bits of all the rows that a range touches. It must not be empty. */
static void mark_dirty(unsigned first, unsigned end)
{
	dirty_rows |= (2u << (end - 1) / SCREEN_COLUMNS) - (1u << first / SCREEN_COLUMNS);
}

/* Shows a Unicode character in one cell. */
void screen_put(int row, int column, uint32_t character)
{
	cells[row * SCREEN_COLUMNS + column] =
	        attribute << ATTRIBUTE_SHIFT | (character < ASCII_END ? character : find_glyph(character));
	dirty_rows |= 1u << row;
}

void screen_erase(int first, int end)
{
	uint16_t blank = attribute << ATTRIBUTE_SHIFT | ' ';

	for (int i = first; i < end; i++)
		cells[i] = blank;
	mark_dirty(first, end);
}

/*
 * Moves the contents of a range `count` cells towards its start, or towards its end if that is negative, and
 * fills the gap with blanks. By whole rows, this scrolls; within a row, it deletes or inserts characters.
 */
void screen_shift(int first, int end, int count)
{
	int gap = MIN(count < 0 ? -count : count, end - first);
	size_t kept_bytes = (end - first - gap) * sizeof *cells;

	if (count > 0) {
		memmove(&cells[first], &cells[first + gap], kept_bytes);
		screen_erase(end - gap, end);
	} else {
		memmove(&cells[first + gap], &cells[first], kept_bytes);
		screen_erase(first, first + gap);
	}
	mark_dirty(first, end);
}

static void write_crt_register(uint8_t index, uint8_t value)
{
	uint16_t port = is_monochrome ? CRT_MONOCHROME : CRT_COLOUR;

	outb(port, index);
	outb(port + 1, value);
}

/* Row -1 is the latest in the scrollback. */
static const uint16_t *row_at(int row)
{
	return row >= 0 ? &cells[row * SCREEN_COLUMNS]
	                : scrollback[(scrollback_next + scrollback_size + row) % scrollback_size];
}

/* Brings video memory up to date, with the view `back` rows into the scrollback. */
static void paint(int back)
{
	int position = MIN(cursor + back * SCREEN_COLUMNS, SCREEN_CELLS);
	uint32_t rows = back == rows_back ? dirty_rows : UINT32_MAX;

	/* Set before the copy, since an interrupt handler may draw, or move the view, in the middle of it. */
	dirty_rows = 0;
	rows_back = back;
	for (int row = 0; row < SCREEN_ROWS; row++)
		if (rows & 1u << row)
			memcpy(&video_memory[row * SCREEN_COLUMNS], row_at(row - back), sizeof(screen_row));
	write_crt_register(CRT_CURSOR_HIGH, position >> 8);
	write_crt_register(CRT_CURSOR_LOW, position);
}

/* Makes the changes visible, and ends any look at the scrollback. A cursor at SCREEN_CELLS is invisible. */
void screen_show(int cursor_cell)
{
	cursor = cursor_cell;
	/* If a key moves the view while we paint, the screen is left with half of each, so we paint again. */
	do
		paint(0);
	while (rows_back);
}

/* Moves the view `count` rows further back, or ahead if that is negative. Interrupts must be masked. */
void screen_look_back(int count)
{
	int back = MIN(MAX(rows_back + count, 0), scrollback_used);

	if (back != rows_back)
		paint(back);
}

/* Copies the top row to the scrollback, as it is about to scroll off. */
void screen_save_top_row(void)
{
	if (!scrollback)
		return;
	memcpy(scrollback[scrollback_next], cells, sizeof(screen_row));
	scrollback_next = (scrollback_next + 1) % scrollback_size;
	scrollback_used = MIN(scrollback_used + 1, scrollback_size);
}

/* From now on, the latest `count` rows that have scrolled off the top are kept in `rows`. */
void screen_keep_scrollback(screen_row *rows, int count)
{
	scrollback_size = count;
	scrollback = rows;
}

/* `memory` is where the adapter's text is mapped. */
void screen_init(uint16_t *memory, bool monochrome)
{
	video_memory = memory;
	is_monochrome = monochrome;
}
