/*
 * Reads a line from the terminal, a key at a time, and lets the user edit it.
 *
 * Input that is typed ahead or pasted may be meant for the command that this line starts. So the
 * editor reads single bytes and stops at the newline, and it changes the terminal's modes without
 * flushing. It leaves signals and the mapping of Return alone, as those act when a key arrives,
 * not when it is read.
 */
#include "editor.h"
#include "signals.h"
#include "variables.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define CONTROL(letter) ((letter) - '@')
#define CLEAR_SCREEN "\033[H\033[J"

enum { KEY_END_OF_FILE = -1, KEY_NONE = 0, KEY_ESCAPE = 27, KEY_RUBOUT = 127, KEY_DELETE = 256 };
enum { LINE_GROWTH = 128 };
enum { KEY_GAP_MS = 60, PASTE_GAP_MS = 200 }; /* the least between a person's keys; the most within a paste */

static struct line line;
static size_t history_age; /* of the line on show; 0 for the new one */
static char *draft;        /* the new one, while an older one is on show */
static bool overflowed;    /* there was no memory for part of the line */
static bool editing_text;  /* a line of a here-document, where there is nothing to complete */
static bool came_quickly;  /* the latest byte followed the one before within KEY_GAP_MS */
static int unread = KEY_NONE;

static bool input_comes_within(int milliseconds)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	return poll(&input, 1, milliseconds) > 0;
}

static void unread_byte(int c)
{
	unread = c == KEY_END_OF_FILE ? KEY_NONE : c;
}

static int read_byte(void)
{
	unsigned char byte = unread;
	unread = KEY_NONE;
	came_quickly = byte != KEY_NONE || input_comes_within(0);
	if (!came_quickly) {
		display_flush(); /* only now, or over a network a paste would be echoed a byte to a packet */
		came_quickly = input_comes_within(KEY_GAP_MS);
	}
	for (bool have = byte != KEY_NONE;;) {
		if (signals_take_interrupt()) {
			unread = have ? byte : KEY_NONE; /* typed after the ^C, so part of the next line */
			display_leave(&line);
			display_flush();
			abandon(STATUS_SIGNAL + SIGINT);
		}
		if (have)
			return byte;
		ssize_t count = read(STDIN_FILENO, &byte, 1);
		have = count > 0;
		if (count < 0 && errno == EAGAIN) /* left behind by some program */
			fcntl(STDIN_FILENO, F_SETFL, fcntl(STDIN_FILENO, F_GETFL) & ~O_NONBLOCK);
		else if (count == 0 || (count < 0 && errno != EINTR))
			return KEY_END_OF_FILE;
	}
}

/* Turns the sequences of special keys, such as ESC [ A, into the control keys that do the same. */
static int read_key(void)
{
	static const struct {
		int final, number, key;
	} sequences[] = {
		{ 'A', 0, CONTROL('P') }, { 'B', 0, CONTROL('N') }, { 'C', 0, CONTROL('F') },
		{ 'D', 0, CONTROL('B') }, { 'H', 0, CONTROL('A') }, { 'F', 0, CONTROL('E') },
		{ '~', 1, CONTROL('A') }, { '~', 7, CONTROL('A') }, { '~', 4, CONTROL('E') },
		{ '~', 8, CONTROL('E') }, { '~', 3, KEY_DELETE },
	};
	int c = read_byte();
	if (c != KEY_ESCAPE)
		return c;
	while ((c = read_byte()) == KEY_ESCAPE)
		continue;
	if (c != '[' && c != 'O')
		return c;
	unsigned number = 0;
	while (isdigit(c = read_byte()) || c == ';')
		number = number * 10 + (c - '0');
	for (size_t i = 0; i < COUNT_OF(sequences); i++) {
		if (sequences[i].final == c && (c != '~' || sequences[i].number == (int)number))
			return sequences[i].key;
	}
	return c < ' ' ? c : KEY_NONE;
}

/* Replaces the text from `start` to `end`, and leaves the cursor after the new text. */
static void change_text(size_t start, size_t end, const char *text, size_t length)
{
	size_t new_length = line.length - (end - start) + length;
	if (new_length + sizeof("\n") > line.capacity) {
		size_t capacity = new_length + new_length / 2 + LINE_GROWTH;
		char *larger = realloc(line.text, capacity);
		overflowed |= !larger;
		if (!larger)
			return;
		line.text = larger;
		line.capacity = capacity;
	}
	memmove(line.text + start + length, line.text + end, line.length - end);
	memcpy(line.text + start, text, length);
	line.text[new_length] = '\0';
	line.length = new_length;
	line.cursor = start + length;
}

static void replace(size_t start, size_t end, const char *text, size_t length)
{
	change_text(start, end, text, length);
	display_from(&line, start);
}

static void erase(size_t start, size_t end)
{
	if (start < end)
		replace(start, end, "", 0);
}

static void move_cursor(size_t offset)
{
	line.cursor = offset;
	display_cursor(&line);
}

static size_t previous_character(void)
{
	size_t offset = line.cursor;
	while (offset > 0 && continues_character(line.text[--offset]))
		continue;
	return offset;
}

static size_t next_character(void)
{
	size_t offset = line.cursor;
	while (offset < line.length && continues_character(line.text[++offset]))
		continue;
	return offset;
}

static size_t previous_word(void)
{
	size_t offset = line.cursor;
	while (offset > 0 && isblank((unsigned char)line.text[offset - 1]))
		offset--;
	while (offset > 0 && !isblank((unsigned char)line.text[offset - 1]))
		offset--;
	return offset;
}

/* The bytes of a UTF-8 character go in together, so that the screen never gets half of one. */
static void insert_character(int first)
{
	enum { LONGEST = 4, TOP_BIT = 0x80 };
	char bytes[LONGEST] = { first };
	size_t length = 1;
	/* The first byte starts with as many one bits as the character has bytes. */
	while ((first & TOP_BIT) && length < LONGEST && (first << length & TOP_BIT)) {
		int c = read_byte();
		if (!continues_character(c)) {
			unread_byte(c);
			break;
		}
		bytes[length++] = c;
	}
	replace(line.cursor, line.cursor, bytes, length);
}

static void recall(size_t age)
{
	const char *text = age == 0 ? draft : history_get(age);
	if (!text)
		return;
	if (history_age == 0) {
		free(draft);
		draft = strdup(line.text);
	}
	history_age = age;
	replace(0, line.length, text, strlen(text));
}

static void insert_text(const char *text)
{
	replace(line.cursor, line.cursor, text, strlen(text));
}

/* A tab that indents is just a tab, and so is one at the end of a paste that completes nothing. */
static void complete_word(void)
{
	struct scope scope = scope_begin();
	struct list choices = { 0 };
	bool indents = strspn(line.text, " \t") >= line.cursor;
	const char *addition = indents ? "\t" : complete(line.text, line.cursor, &choices);
	if (*addition)
		insert_text(addition);
	else if (choices.count > 1)
		display_list(&line, &choices);
	else if (came_quickly)
		insert_text("\t");
	scope_end(scope);
}

/*
 * A person who presses Tab, once or twice, stops to see what it does. Pasted text just goes on, and its tabs
 * must stay tabs. Text that has been coming quickly gets longer to go on, as a network may hold up a part.
 */
static void press_tab(void)
{
	int tabs = 1;
	bool literal = editing_text;
	while (!literal && input_comes_within(came_quickly ? PASTE_GAP_MS : KEY_GAP_MS)) {
		int c = read_byte();
		literal = c != '\t';
		if (literal)
			unread_byte(c);
		else
			tabs++;
	}
	while (tabs-- > 0) {
		if (literal)
			insert_text("\t");
		else
			complete_word();
	}
}

static void press(int key)
{
	/* clang-format off */
	switch (key) {
	case CONTROL('A'): move_cursor(0); break;
	case CONTROL('E'): move_cursor(line.length); break;
	case CONTROL('B'): move_cursor(previous_character()); break;
	case CONTROL('F'): move_cursor(next_character()); break;
	case CONTROL('H'):
	case KEY_RUBOUT:   erase(previous_character(), line.cursor); break;
	case CONTROL('D'):
	case KEY_DELETE:   erase(line.cursor, next_character()); break;
	case CONTROL('K'): erase(line.cursor, line.length); break;
	case CONTROL('U'): erase(0, line.cursor); break;
	case CONTROL('W'): erase(previous_word(), line.cursor); break;
	case CONTROL('P'): recall(history_age + 1); break;
	case CONTROL('N'): recall(history_age - 1); break;
	case '\t':         press_tab(); break;
	case CONTROL('L'):
		display_text(CLEAR_SCREEN);
		display_start(&line);
		break;
	default:
		if (key >= ' ')
			insert_character(key);
	}
	/* clang-format on */
}

/* These two return false at the end of the input. */
static bool read_with_editing(void)
{
	display_start(&line);
	for (;;) {
		int key = read_key();
		bool ended = key == KEY_END_OF_FILE || (key == CONTROL('D') && line.length == 0);
		if (ended || key == '\n' || key == '\r') {
			display_leave(&line);
			display_flush();
			return !ended;
		}
		press(key);
	}
}

static bool read_plainly(void)
{
	display_text(line.prompt);
	display_flush();
	for (int c; (c = read_byte()) != '\n';) {
		char byte = c;
		if (c == KEY_END_OF_FILE)
			return line.length > 0;
		if (byte)
			change_text(line.length, line.length, &byte, 1);
	}
	return true;
}

static void restore_modes(void *modes)
{
	tcsetattr(STDIN_FILENO, TCSANOW, modes);
}

/* Returns false if there is no terminal to edit on. */
static bool enter_editing_modes(struct termios *normal)
{
	const char *type = variable_get("TERM");
	if ((type && strcmp(type, "dumb") == 0) || !isatty(STDERR_FILENO) ||
	    tcgetattr(STDIN_FILENO, normal) < 0)
		return false;
	struct termios editing = *normal;
	editing.c_lflag &= ~(ICANON | ECHO | IEXTEN);
	editing.c_cc[VMIN] = 1;
	editing.c_cc[VTIME] = 0;
	scope_defer(restore_modes, normal);
	return tcsetattr(STDIN_FILENO, TCSANOW, &editing) == 0;
}

/* Returns a line with its newline, good until the next call, or NULL at the end of the input. */
const char *editor_read_line(const char *prompt, bool is_text)
{
	line = (struct line){ .text = line.text, .capacity = line.capacity, .prompt = prompt, .columns = 1 };
	history_age = 0;
	overflowed = false;
	editing_text = is_text;
	change_text(0, 0, "", 0);
	if (overflowed)
		fail("out of memory");

	struct scope scope = scope_begin();
	struct termios normal;
	bool got_line = enter_editing_modes(&normal) ? read_with_editing() : read_plainly();
	scope_end(scope);
	if (overflowed)
		fail("out of memory: the line is too long");
	if (!got_line)
		return NULL;
	history_add(line.text);
	strcpy(line.text + line.length, "\n");
	return line.text;
}
