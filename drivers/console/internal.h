/* What the files of the console share. Nothing here sleeps. */
#pragma once

#include "drivers/console/console.h"
#include "drivers/hardware.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/tty/tty.h"

#define SCREEN_ROWS 25
#define SCREEN_COLUMNS 80
#define SCREEN_CELLS (SCREEN_ROWS * SCREEN_COLUMNS)
#define SCROLLBACK_MAX_ROWS 400

/* In UTF-8, a character beyond ASCII is a lead byte and then continuation bytes that carry six bits each. */
#define UTF8_CONTINUATION 0x80
#define UTF8_LEAD_OF_2 0xC0
#define UTF8_LEAD_OF_3 0xE0
#define UTF8_LEAD_OF_4 0xF0
#define UTF8_BITS 6
#define UTF8_BITS_MASK 0x3F

typedef uint16_t screen_row[SCREEN_COLUMNS];

/* The eight colours of ANSI, in its order. */
enum colour { BLACK, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, WHITE };

struct style {
	uint8_t foreground, background;
	bool bold, underline, reverse;
};

/* console.c */
extern struct tty console_tty;
void console_from_keyboard(const char *text, size_t length);
void console_from_serial(uint8_t byte);

/* keyboard.c and keymap.c */
extern bool keyboard_answers;
void keyboard_init(void);
void keymap_init(void);
void keymap_describe(void);
void keymap_translate(uint8_t scancode);

/* vt100.c */
void vt100_reset(void);
void vt100_put(uint8_t byte);
void vt100_show(void);

/* screen.c. Cells are numbered from 0, row after row, and a range of them excludes its end. */
void screen_init(uint16_t *memory, bool monochrome);
void screen_keep_scrollback(screen_row *rows, int count);
void screen_set_style(const struct style *style);
void screen_put(int row, int column, uint32_t character);
void screen_erase(int first, int end);
void screen_shift(int first, int end, int count);
void screen_save_top_row(void);
void screen_show(int cursor_cell);
void screen_look_back(int count);
int unicode_find(const uint16_t *string, uint32_t character);

/* serial.c */
void serial_early_init(void);
void serial_init(void);
void serial_put(uint8_t byte);
void serial_start(void);
void serial_drain(void);
void serial_resume_input(struct tty *tty);
