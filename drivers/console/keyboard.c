/*
 * The 8042 keyboard controller.
 *
 * The BIOS has set it up, or is only imitating one for a USB keyboard, so we ask as little of it as we can:
 * no self-test and no reset. A PC without one still boots, and is used through its serial port.
 */
#include "drivers/console/keyboard.h"

#include "drivers/console/console.h"
#include "drivers/console/keymap.h"
#include "drivers/console/screen.h"
#include "drivers/console/size.h"
#include "drivers/hardware.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/lib/format.h"
#include "kern/lib/string.h"
#include "kern/observe/observe.h"
#include "kern/tty/tty.h"

#define KEYBOARD_IRQ 1
#define DATA 0x60
#define STATUS 0x64
#define COMMAND 0x64

#define STATUS_BYTE_WAITING 0x01
#define STATUS_BUSY 0x02
#define STATUS_FROM_MOUSE 0x20

#define COMMAND_READ_MODE 0x20
#define COMMAND_WRITE_MODE 0x60
#define COMMAND_KEYBOARD_OFF 0xAD
#define COMMAND_KEYBOARD_ON 0xAE
#define MODE_INTERRUPT 0x01
#define MODE_KEYBOARD_OFF 0x10

#define MAX_WAITING_BYTES 32
#define MAX_MODE_READS 10
#define ANSWER_US 50 /* for an answer that may still be on its way */
#define WAIT_LIMIT_US 500000

static void describe_keyboard(void);
KNOB_WITH_HOOK(layout_number, "keyboard.layout", 0, 0, LAYOUT_COUNT - 1,
               "0 us, 1 uk, 2 de, 3 fr, 4 es; the kbd command sets it", describe_keyboard);

const char *keyboard_kind = "none", *keyboard_option;

static char description[32];
static struct tty *terminal;

static void type_text(const struct keystroke *stroke)
{
	size_note_keyboard();
	if (stroke->length > 0)
		screen_look_back(-SCROLLBACK_MAX_ROWS);
	/* All of a key's sequence or none: half of it would mean something else. */
	if (stroke->length <= tty_input_room(terminal))
		for (size_t i = 0; i < stroke->length; i++)
			tty_input(terminal, stroke->text[i]);
}

/* Only text goes to the terminal, so the other keys work whatever state that is in. */
static void act_on(const struct keystroke *stroke)
{
	/* clang-format off */
	switch (stroke->kind) {
	case KEYSTROKE_TEXT:         type_text(stroke); break;
	case KEYSTROKE_BREAK:        processes_dump(); break;
	case KEYSTROKE_REBOOT:       tty_request_shutdown(terminal, true); break;
	case KEYSTROKE_SCROLL_BACK:  screen_look_back(SCREEN_ROWS / 2); break;
	case KEYSTROKE_SCROLL_AHEAD: screen_look_back(-SCREEN_ROWS / 2); break;
	}
	/* clang-format on */
}

static void take_scan_codes(struct interrupt_handler *unused)
{
	(void)unused;
	for (int taken = 0; taken < MAX_WAITING_BYTES; taken++) {
		uint8_t status = hardware_read(STATUS), code;

		if (!(status & STATUS_BYTE_WAITING))
			return;
		code = hardware_read(DATA);
		if (!(status & STATUS_FROM_MOUSE)) {
			struct keystroke stroke = keymap_translate(&layouts[layout_number], code);

			act_on(&stroke);
		}
	}
}

/* Fails where there is no controller, as a missing one always seems to have a byte waiting. */
static bool discard_waiting_bytes(void)
{
	for (int taken = 0; taken < MAX_WAITING_BYTES; taken++) {
		if (!(hardware_read(STATUS) & STATUS_BYTE_WAITING))
			return true;
		hardware_read(DATA);
	}
	return false;
}

static bool await_status(uint8_t mask, uint8_t wanted)
{
	for (unsigned waited = 0; waited < WAIT_LIMIT_US; waited++) {
		if ((hardware_read(STATUS) & mask) == wanted)
			return true;
		hardware_delay(1);
	}
	return false;
}

static bool send(uint16_t port, uint8_t byte)
{
	if (!await_status(STATUS_BUSY, 0))
		return false;
	hardware_write(port, byte);
	return true;
}

/*
 * The answer comes through the same port as the keys, and looks like one. Even with the keyboard off, a byte
 * that was on its way or one from the mouse can come first, so we ask until two answers agree. Returns -1 if
 * they never do.
 */
static int read_mode(void)
{
	int previous = -1;

	for (int reads = 0; reads < MAX_MODE_READS; reads++) {
		if (!send(COMMAND, COMMAND_READ_MODE) ||
		    !await_status(STATUS_BYTE_WAITING, STATUS_BYTE_WAITING))
			break;

		bool from_mouse = hardware_read(STATUS) & STATUS_FROM_MOUSE;
		int mode = hardware_read(DATA);

		/* If that was not the answer, the answer must not be left to be taken for a key. */
		await_status(STATUS_BUSY, 0);
		hardware_delay(ANSWER_US);
		discard_waiting_bytes();
		if (from_mouse)
			continue;
		if (mode == previous)
			return mode;
		previous = mode;
	}
	return -1;
}

/* The mode also governs the translation of scan codes, so a wrong one leaves the keyboard useless. */
static bool enable_interrupt(void)
{
	if (!send(COMMAND, COMMAND_KEYBOARD_OFF))
		return false;

	int mode = read_mode();

	if (mode >= 0 && !(mode & MODE_INTERRUPT) && send(COMMAND, COMMAND_WRITE_MODE))
		send(DATA, (mode | MODE_INTERRUPT) & ~MODE_KEYBOARD_OFF);
	return send(COMMAND, COMMAND_KEYBOARD_ON) && mode >= 0;
}

static void describe_keyboard(void)
{
	snprintf(description, sizeof(description), "PS/2, %s layout", layouts[layout_number].title);
}

static void choose_layout(const char *name)
{
	for (unsigned i = 0; i < LAYOUT_COUNT; i++) {
		if (strcmp(layouts[i].name, name) == 0) {
			layout_number = i;
			return;
		}
	}
	log_printf("boot option kbd=%s ignored: the layouts are us, uk, de, fr and es\n", name);
}

void keyboard_init(struct tty *tty)
{
	static struct interrupt_handler handler = { .handle = take_scan_codes };
	uint32_t state;

	if (keyboard_option)
		choose_layout(keyboard_option);
	describe_keyboard();
	log_printf("keyboard: ");
	if (!discard_waiting_bytes()) {
		log_printf("none\n");
		return;
	}
	/* An imitation may ignore commands and still deliver keys. */
	keyboard_kind = enable_interrupt() ? description : "the controller does not answer";
	log_printf("%s\n", keyboard_kind);
	state = hardware_mask();
	terminal = tty;
	hardware_attach(KEYBOARD_IRQ, &handler);
	take_scan_codes(NULL); /* a byte left unread would hold back all the others */
	hardware_unmask(state);
}
