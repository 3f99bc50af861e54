/* The line editor: keys (editor.c), the screen (display.c), history and completion. */
#pragma once

#include "memory.h"
#include "shell.h"

/* The line being edited, and what the screen shows of it. */
struct line {
	char *text; /* on the heap; ends in NUL, with room for a newline as well */
	size_t length, capacity;
	size_t cursor;

	const char *prompt;
	size_t prompt_width;              /* of its last row */
	size_t columns;                   /* of the terminal */
	size_t screen_cursor, screen_end; /* in cells from the start of the prompt's row */
	size_t counted, counted_cells;    /* the first `counted` bytes of the text take this many cells */
};

/* editor.c */
const char *editor_read_line(const char *prompt, bool is_text);

/* display.c */
bool continues_character(char byte);
void display_start(struct line *line);
void display_cursor(struct line *line);
void display_from(struct line *line, size_t offset);
void display_leave(struct line *line);
void display_list(struct line *line, const struct list *names);
void display_text(const char *text);
void display_flush(void);

/* history.c */
void history_add(const char *text);
const char *history_get(size_t age);

/* complete.c */
const char *complete(const char *text, size_t cursor, struct list *choices);
