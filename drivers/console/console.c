/*
 * The console joins the screen, the keyboard and COM1 into one terminal. Every byte of output goes to both
 * the screen and the serial port, so the same image suits a PC with a monitor and one at the end of a cable.
 * The screen is never full, which leaves the serial port to set the pace.
 *
 *   keyboard.c -> keymap.c -> | console.c | -> vt100.c -> screen.c
 *                 serial.c -> | and a tty | -> serial.c
 *
 * A serial line does not carry a terminal's size, so `make run` reports it among the keys, at boot and after
 * each resize. A report is Ctrl-] and then the rows and the columns, in 16 bits each, low byte first. It
 * cannot be mistaken for typing, because `make run` keeps Ctrl-] for itself and never passes that key on.
 * No terminal has zero rows, so such a report is free to mean something else. If its last byte is zero too,
 * it asks us to halt, and if it is 1, to list the processes. Otherwise that byte is input, which is how a
 * pipe can send Ctrl-] itself.
 */
#include "drivers/console/internal.h"
#include "kern/io/device.h"
#include "kern/observe/observe.h"

#define BIOS_VIDEO_MODE 0x449
#define MODE_MONOCHROME 7
#define MONOCHROME_TEXT 0xB0000
#define COLOUR_TEXT 0xB8000

#define REPORT_START 0x1D /* Ctrl-] */

KNOB(takes_reports, "serial.size_reports", 0, 0, 1,
     "the terminal on COM1 reports its size, and may ask for a halt; `make run` sets this");

const char *display_kind;

static const struct winsize screen_size = { .ws_row = SCREEN_ROWS, .ws_col = SCREEN_COLUMNS };
static struct winsize serial_size; /* zero until the first report */
static bool at_keyboard;           /* the user last typed there, and not on COM1 */

static uint8_t output_bytes[1024];
static uint16_t input_queue[4096];

/* The log uses the output ring before there is a terminal. */
struct tty console_tty = {
	.output = { .bytes = output_bytes, .size = sizeof output_bytes },
	.input = input_queue,
	.input_size = ARRAY_SIZE(input_queue),
};

/* Masked a byte at a time: an interrupt handler may log, but must not be kept waiting for a whole write. */
static void put(uint8_t byte)
{
	uint32_t saved = hardware_mask();

	vt100_put(byte);
	serial_put(byte);
	hardware_unmask(saved);
}

/* A kernel message is sent by polling, so that it arrives even if the machine stops straight afterwards. */
static void write_log(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\n')
			put('\r');
		put(text[i]);
	}
	vt100_show();
	serial_drain();
}

static void write_output(MAYBE_UNUSED struct tty *tty, const char *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(bytes[i]);
	serial_start();
	vt100_show();
}

/*
 * The screen and the terminal on COM1 differ in size, so the console has the size of the one last typed at.
 */
static void update_size(bool keyboard, bool was_reported)
{
	if (serial_size.ws_row == 0 || (at_keyboard == keyboard && !was_reported))
		return;
	at_keyboard = keyboard;
	console_tty.size = at_keyboard ? screen_size : serial_size;
	console_tty.resized = true;
	soft_interrupt_raise(&console_tty.soft);
}

/* Takes the bytes that one key sends: all or none, as half a sequence would mean something else. */
void console_from_keyboard(const char *text, size_t length)
{
	update_size(true, false);
	if (length == 0 || length > ring_room(&console_tty.received))
		return;
	screen_look_back(-SCROLLBACK_MAX_ROWS);
	for (size_t i = 0; i < length; i++)
		tty_input(&console_tty, text[i]);
}

/* Takes a byte from COM1, which is either typed or a part of a report. The terminal must have room for it. */
void console_from_serial(uint8_t byte)
{
	static uint32_t report;
	static unsigned bytes_due;

	if (bytes_due == 0 && takes_reports && byte == REPORT_START) {
		bytes_due = sizeof report;
	} else if (bytes_due == 0) {
		update_size(false, false);
		tty_input(&console_tty, byte);
	} else {
		report = report >> 8 | (uint32_t)byte << 24;
		if (--bytes_due > 0)
			return;
		if ((uint16_t)report != 0) {
			serial_size = (struct winsize){ .ws_row = report, .ws_col = report >> 16 };
			update_size(at_keyboard, true);
		} else if (byte == 0) {
			tty_request_shutdown(&console_tty, false);
		} else if (byte == 1) {
			processes_dump();
		} else {
			tty_input(&console_tty, byte);
		}
	}
}

static int console_open(struct file *file)
{
	file->data = &console_tty;
	return 0;
}

void console_early_init(void)
{
	static const struct log_console screen_and_serial = { .write = write_log };
	static const char probing[] = "com1: probing\n"; /* only the screen can show this */
	bool monochrome = *(uint8_t *)physical_to_kernel(BIOS_VIDEO_MODE) == MODE_MONOCHROME;

	display_kind = monochrome ? "monochrome text" : "colour text";
	screen_init(physical_to_kernel(monochrome ? MONOCHROME_TEXT : COLOUR_TEXT), monochrome);
	vt100_reset();
	write_log(probing, sizeof probing - 1);
	serial_early_init();
	log_console = &screen_and_serial;
}

void console_init(void)
{
	static const struct tty_driver driver = { .write = write_output,
		                                  .resume_input = serial_resume_input };
	static const struct file_ops ops = { .open = console_open,
		                             .read = tty_read,
		                             .write = tty_write,
		                             .ioctl = tty_ioctl,
		                             .poll = tty_poll };
	static struct device device = { .name = "console", .number = makedev(5, 1), .ops = &ops };
	/* A screenful of scrollback, which takes a page, for each megabyte of memory. */
	int rows = MIN(ROUND_UP(page_count * PAGE_SIZE, MB) / MB * SCREEN_ROWS, SCROLLBACK_MAX_ROWS);

	console_tty.driver = &driver;
	console_tty.file_ops = &ops;
	console_tty.size = screen_size;
	tty_create(&console_tty);
	device_register(&device);
	screen_keep_scrollback(table_alloc(rows * sizeof(screen_row)), rows);
	keyboard_init();
	serial_init();
	if (takes_reports) /* `make run` waits for these words before it sends one */
		log_printf("com1: taking the terminal's size\n");
}
