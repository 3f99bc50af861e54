/*
 * A serial line does not carry a terminal's size, so `make run` reports it among the keys, at boot and after
 * each resize. A report is Ctrl-] and then the rows and the columns, in 16 bits each, low byte first. It
 * cannot be mistaken for typing, because `make run` keeps Ctrl-] for itself and never passes that key on.
 *
 * No terminal has zero rows, so such a report is free to mean something else. With zero columns it asks us to
 * halt, which the launcher does before it ends. Otherwise its last byte was typed: so a pipe can send Ctrl-].
 *
 * The screen shows the same console and is always 80 by 25, so we use the size of whichever was last typed
 * at.
 */
#include "drivers/console/size.h"

#include "drivers/console/screen.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"

#define REPORT_START 0x1D
#define REPORT_BYTES 4

KNOB(takes_reports, "serial.size_reports", 0, 0, 1,
     "the terminal on COM1 reports its size, and may ask for a halt; `make run` sets this");

static struct tty *terminal;
static uint8_t report[REPORT_BYTES];
static unsigned received = REPORT_BYTES;
static unsigned rows, columns; /* zero until the first report */
static bool at_keyboard;

static void resize(void)
{
	tty_resize(terminal, at_keyboard ? SCREEN_ROWS : rows, at_keyboard ? SCREEN_COLUMNS : columns);
}

static void note_typing(bool on_keyboard)
{
	if (rows != 0 && at_keyboard != on_keyboard) {
		at_keyboard = on_keyboard;
		resize();
	}
}

void size_note_keyboard(void)
{
	note_typing(true);
}

/* Returns false if the report's last byte was typed. */
static bool finish_report(void)
{
	if (report[0] || report[1]) {
		rows = report[1] << 8 | report[0];
		columns = report[3] << 8 | report[2];
		resize();
	} else if (report[3] == 0) {
		tty_request_shutdown(terminal, false);
	} else {
		return false;
	}
	return true;
}

bool size_receive(uint8_t byte)
{
	if (received < REPORT_BYTES) {
		report[received++] = byte;
		return received < REPORT_BYTES || finish_report();
	}
	if (terminal && takes_reports && byte == REPORT_START) {
		received = 0;
		return true;
	}
	note_typing(false);
	return false;
}

void size_init(struct tty *tty)
{
	terminal = tty;
	/* tools/metrixlib/emulators/terminal.py waits for these words. */
	if (takes_reports)
		log_printf("com1: taking the terminal's size\n");
}
