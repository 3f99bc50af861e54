/*
 * The 8042 keyboard controller.
 *
 * The BIOS has set it up, or is only imitating one for a USB keyboard, so we ask as little of it as we can:
 * no self-test and no reset. A PC without one still boots, and is used through its serial port.
 */
#include "drivers/console/keyboard.h"

#include "drivers/console/console.h"
#include "drivers/console/keymap.h"
#include "drivers/hardware.h"
#include "kern/core/log.h"
#include "kern/proc/dump.h"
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
#define MODE_INTERRUPT 0x01
#define MODE_KEYBOARD_OFF 0x10

#define MAX_WAITING_BYTES 32
#define WAIT_LIMIT_US 500000

const char *keyboard_kind = "none";

static struct tty *terminal;

static void take_scan_codes(struct interrupt_handler *unused)
{
	(void)unused;
	for (int taken = 0; taken < MAX_WAITING_BYTES; taken++) {
		uint8_t status = hardware_read(STATUS), code;
		char text[KEYMAP_MAX_BYTES];
		size_t length;

		if (!(status & STATUS_BYTE_WAITING))
			return;
		code = hardware_read(DATA);
		if (status & STATUS_FROM_MOUSE)
			continue;
		if (keymap_is_break(code))
			processes_dump();
		length = keymap_translate(code, text);
		/* All of a key's sequence or none: half of it would mean something else. */
		if (length <= tty_input_room(terminal))
			for (size_t i = 0; i < length; i++)
				tty_input(terminal, text[i]);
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

static bool enable_interrupt(void)
{
	uint8_t mode, wanted;

	if (!send(COMMAND, COMMAND_READ_MODE) || !await_status(STATUS_BYTE_WAITING, STATUS_BYTE_WAITING))
		return false;
	mode = hardware_read(DATA);
	wanted = (mode | MODE_INTERRUPT) & ~MODE_KEYBOARD_OFF;
	return mode == wanted || (send(COMMAND, COMMAND_WRITE_MODE) && send(DATA, wanted));
}

void keyboard_init(struct tty *tty)
{
	static struct interrupt_handler handler = { .handle = take_scan_codes };
	uint32_t state;

	log_printf("keyboard: ");
	if (!discard_waiting_bytes()) {
		log_printf("none\n");
		return;
	}
	/* An imitation may ignore commands and still deliver keys. */
	keyboard_kind = enable_interrupt() ? "PS/2, US layout" : "the controller does not answer";
	log_printf("%s\n", keyboard_kind);
	state = hardware_mask();
	terminal = tty;
	hardware_attach(KEYBOARD_IRQ, &handler);
	take_scan_codes(NULL); /* a byte left unread would hold back all the others */
	hardware_unmask(state);
}
