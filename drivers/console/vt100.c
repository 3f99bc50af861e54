/*
 * A terminal emulator: a state machine that turns a stream of bytes into a picture, as a VT100 does (the
 * standard is ECMA-48, or "ANSI escape codes"). docs/console.md lists the sequences that it understands.
 *
 * The same bytes go to the serial port, so the screen has to agree with the terminal at the other end of
 * that. Most commands are control sequences (CSI): ESC, '[', decimal parameters separated by ';', and a final
 * letter. One that we do not know is parsed to its end and ignored. Requests for a report are ignored too, or
 * the program that asked would get two answers.
 */
#include "drivers/console/internal.h"

#define ESCAPE 0x1B
#define CANCEL 0x18
#define REPLACEMENT_CHARACTER 0xFFFD
#define MAX_PARAMETERS 8
#define MAX_PARAMETER_VALUE 9999

enum erase_extent { ERASE_TO_END, ERASE_FROM_START, ERASE_ALL };
enum private_mode { MODE_AUTO_WRAP = 7, MODE_CURSOR_VISIBLE = 25 };

static const struct style plain = { .foreground = WHITE, .background = BLACK };

static struct cursor {
	int row, column;
	struct style style;
} cursor, saved_cursor;

/*
 * Writing in the last column does not wrap until more follows, so a full line and its newline make one line.
 */
static bool wrap_pending;
static bool auto_wrap, cursor_visible;
static int scroll_first, scroll_end; /* the rows of the scrolling region */

static enum { IN_TEXT, IN_CHARACTER, AFTER_ESCAPE, IN_SEQUENCE, IN_CHARSET_NAME, IN_STRING } state;
static uint32_t character; /* the bits so far of one in UTF-8 */
static int continuations_due;
static struct sequence {
	int parameters[MAX_PARAMETERS];
	int last; /* index of the one being read */
	bool is_private;
} sequence;

static void move_to(int row, int column)
{
	cursor.row = MIN(MAX(row, 0), SCREEN_ROWS - 1);
	cursor.column = MIN(MAX(column, 0), SCREEN_COLUMNS - 1);
	wrap_pending = false;
}

/*
 * Moves the rows from `first` to the end of the scrolling region up by `count`, or down if that is negative.
 */
static void scroll(int first, int count)
{
	screen_shift(first * SCREEN_COLUMNS, scroll_end * SCREEN_COLUMNS, count * SCREEN_COLUMNS);
}

/* Goes one row down (1) or up (-1), and to `column`. At the edge of the region, the text moves instead. */
static void feed_line(int direction, int column)
{
	bool at_edge = cursor.row == (direction > 0 ? scroll_end - 1 : scroll_first);

	if (at_edge && direction > 0 && scroll_first == 0)
		screen_save_top_row();
	if (at_edge)
		scroll(scroll_first, direction);
	move_to(at_edge ? cursor.row : cursor.row + direction, column);
}

static int cursor_cell(void)
{
	return cursor.row * SCREEN_COLUMNS + cursor.column;
}

static void put_character(uint32_t code_point)
{
	if (wrap_pending)
		feed_line(1, 0);
	screen_put(cursor.row, cursor.column, code_point);
	if (cursor.column < SCREEN_COLUMNS - 1)
		cursor.column++;
	else
		wrap_pending = auto_wrap;
	state = IN_TEXT;
}

static void restore_cursor(void)
{
	cursor = saved_cursor;
	wrap_pending = false;
	screen_set_style(&cursor.style);
}

/* Clears the screen and forgets every mode. */
void vt100_reset(void)
{
	saved_cursor = (struct cursor){ .style = plain };
	restore_cursor();
	auto_wrap = cursor_visible = true;
	scroll_first = 0;
	scroll_end = SCREEN_ROWS;
	screen_erase(0, SCREEN_CELLS);
}

/* Erases a range of cells that contains the cursor, or the part on one side of the cursor. */
static void erase(int first, int end, enum erase_extent extent)
{
	if (extent <= ERASE_ALL)
		screen_erase(extent == ERASE_TO_END ? cursor_cell() : first,
		             extent == ERASE_FROM_START ? cursor_cell() + 1 : end);
}

/* "Select graphic rendition" (SGR). Each parameter changes one aspect of the style. */
static void set_style(struct style *style)
{
	for (int i = 0; i <= sequence.last; i++) {
		int code = sequence.parameters[i];

		/* clang-format off */
		switch (code) {
		case 0:          *style = plain; break;
		case 1: case 22: style->bold = code == 1; break;
		case 4: case 24: style->underline = code == 4; break;
		case 7: case 27: style->reverse = code == 7; break;
		case 30 ... 37:  style->foreground = code - 30; break;
		case 40 ... 47:  style->background = code - 40; break;
		case 39:         style->foreground = plain.foreground; break;
		case 49:         style->background = plain.background; break;
		case 38: case 48: i = sequence.last; break; /* the rest name a colour that we do not have */
		}
		/* clang-format on */
	}
	screen_set_style(style);
}

static void set_private_modes(bool on)
{
	for (int i = 0; i <= sequence.last; i++) {
		if (sequence.parameters[i] == MODE_AUTO_WRAP)
			auto_wrap = on;
		else if (sequence.parameters[i] == MODE_CURSOR_VISIBLE)
			cursor_visible = on;
	}
}

static void set_scroll_region(int first, int end)
{
	if (first + 1 >= end)
		return;
	scroll_first = first;
	scroll_end = end;
	move_to(0, 0);
}

/* Deletes lines at the cursor, or inserts them if `count` is negative. */
static void delete_lines(int count)
{
	if (cursor.row < scroll_first || cursor.row >= scroll_end)
		return;
	scroll(cursor.row, count);
	move_to(cursor.row, 0);
}

static void run_sequence(char command)
{
	int first = sequence.parameters[0], second = sequence.parameters[1];
	int count = first ? first : 1; /* also a position, which a terminal counts from 1 */
	int row = cursor.row, column = cursor.column;
	int here = cursor_cell(), line_end = here - column + SCREEN_COLUMNS;

	/* clang-format off */
	switch (command) {
	case 'A': move_to(row - count, column); break;
	case 'B': move_to(row + count, column); break;
	case 'C': move_to(row, column + count); break;
	case 'D': move_to(row, column - count); break;
	case 'E': move_to(row + count, 0); break;
	case 'F': move_to(row - count, 0); break;
	case 'G': move_to(row, count - 1); break;
	case 'd': move_to(count - 1, column); break;
	case 'H':
	case 'f': move_to(count - 1, second - 1); break;
	case 'J': erase(0, SCREEN_CELLS, first); break;
	case 'K': erase(here - column, line_end, first); break;
	case 'X': screen_erase(here, MIN(here + count, line_end)); break;
	case 'L': delete_lines(-count); break;
	case 'M': delete_lines(count); break;
	case '@': screen_shift(here, line_end, -count); break;
	case 'P': screen_shift(here, line_end, count); break;
	case 'S': scroll(scroll_first, count); break;
	case 'T': scroll(scroll_first, -count); break;
	case 'm': set_style(&cursor.style); break;
	case 'r': set_scroll_region(count - 1, second ? MIN(second, SCREEN_ROWS) : SCREEN_ROWS); break;
	case 's': saved_cursor = cursor; break;
	case 'u': restore_cursor(); break;
	}
	/* clang-format on */
}

static void continue_sequence(uint8_t byte)
{
	int *parameter = &sequence.parameters[sequence.last];

	if (byte >= '0' && byte <= '9') {
		*parameter = MIN(*parameter * 10 + (byte - '0'), MAX_PARAMETER_VALUE);
	} else if (byte == ';') {
		sequence.last = MIN(sequence.last + 1, MAX_PARAMETERS - 1);
		sequence.parameters[sequence.last] = 0;
	} else if (byte < '@') {
		sequence.is_private = true;
	} else {
		state = IN_TEXT;
		if (!sequence.is_private)
			run_sequence(byte);
		else if (byte == 'h' || byte == 'l')
			set_private_modes(byte == 'h');
	}
}

/* The byte after ESC. */
static void run_escape(uint8_t command)
{
	state = IN_TEXT;
	sequence = (struct sequence){ 0 };

	/* clang-format off */
	switch (command) {
	case '[': state = IN_SEQUENCE; break;
	case ']': state = IN_STRING; break;
	case '(':
	case ')': state = IN_CHARSET_NAME; break;
	case '7': saved_cursor = cursor; break;
	case '8': restore_cursor(); break;
	case 'D': feed_line(1, cursor.column); break;
	case 'E': feed_line(1, 0); break;
	case 'M': feed_line(-1, cursor.column); break;
	case 'c': vt100_reset(); break;
	}
	/* clang-format on */
}

/* Control characters act at once, even in the middle of a sequence. */
static void run_control(uint8_t byte)
{
	if (state == IN_STRING || byte == CANCEL)
		state = IN_TEXT;

	/* clang-format off */
	switch (byte) {
	case '\b': move_to(cursor.row, cursor.column - 1); break;
	case '\t': move_to(cursor.row, (cursor.column / TAB_WIDTH + 1) * TAB_WIDTH); break;
	case '\r': move_to(cursor.row, 0); break;
	case '\n':
	case '\v':
	case '\f': feed_line(1, cursor.column); break;
	case ESCAPE: state = AFTER_ESCAPE; break;
	}
	/* clang-format on */
}

/* Decodes UTF-8. A continuation byte that continues nothing is dropped. */
static void decode_text(uint8_t byte)
{
	if (byte < UTF8_CONTINUATION) {
		put_character(byte);
	} else if (byte >= UTF8_LEAD_OF_2) {
		continuations_due = byte < UTF8_LEAD_OF_3 ? 1 : byte < UTF8_LEAD_OF_4 ? 2 : 3;
		character = byte & UTF8_BITS_MASK >> continuations_due;
		state = IN_CHARACTER;
	} else if (state == IN_CHARACTER) {
		character = character << UTF8_BITS | (byte & UTF8_BITS_MASK);
		/* ASCII must come as one byte: any longer form of it is invalid. */
		if (--continuations_due == 0)
			put_character(character < UTF8_CONTINUATION ? REPLACEMENT_CHARACTER : character);
	}
}

/* Takes the next byte of output. Interrupts must be masked, since a handler may log. */
void vt100_put(uint8_t byte)
{
	/* A character that is cut short still takes a cell. */
	if (state == IN_CHARACTER && !IS_UTF8_CONTINUATION(byte))
		put_character(REPLACEMENT_CHARACTER);

	if (byte < ' ' || byte == DELETE)
		run_control(byte);
	else if (state == IN_TEXT || state == IN_CHARACTER)
		decode_text(byte);
	else if (state == AFTER_ESCAPE)
		run_escape(byte);
	else if (state == IN_SEQUENCE)
		continue_sequence(byte);
	else if (state == IN_CHARSET_NAME)
		state = IN_TEXT;
}

/* Brings the screen up to date. This is slow, so interrupts may stay enabled. */
void vt100_show(void)
{
	screen_show(cursor_visible ? cursor_cell() : SCREEN_CELLS);
}
