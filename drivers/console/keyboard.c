/*
 * The 8042 (PS/2) keyboard controller. It delivers scancodes, which keymap.c interprets.
 *
 * The BIOS has set it up, or is only imitating one for a USB keyboard, so we ask as little of it as we can:
 * no self-test and no reset. A PC without one still boots, and is used through its serial port.
 */
#include "drivers/console/internal.h"

#define KEYBOARD_IRQ 1
#define DATA 0x60
#define STATUS 0x64
#define COMMAND 0x64

#define STATUS_BYTE_WAITING 0x01
#define STATUS_BUSY 0x02
#define STATUS_FROM_MOUSE 0x20

/* The mode is what the data sheet calls the command byte. */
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

const char *keyboard_kind = "none";

/*
 * Reads every byte that is waiting, and with `translate` passes on those from the keyboard. Returns false if
 * they never end: a missing controller reads as all ones, and so always seems to have a byte.
 */
static bool read_waiting_bytes(bool translate)
{
	for (int taken = 0; taken < MAX_WAITING_BYTES; taken++) {
		uint8_t status = inb(STATUS);

		if (!(status & STATUS_BYTE_WAITING))
			return true;

		uint8_t scancode = inb(DATA);
		if (translate && !(status & STATUS_FROM_MOUSE))
			keymap_translate(scancode);
	}
	return false;
}

static void keyboard_interrupt(MAYBE_UNUSED struct interrupt_handler *handler)
{
	read_waiting_bytes(true);
}

static bool await_status(uint8_t mask, uint8_t wanted)
{
	for (unsigned waited = 0; waited < WAIT_LIMIT_US; waited++) {
		if ((inb(STATUS) & mask) == wanted)
			return true;
		hardware_delay(1);
	}
	return false;
}

static bool send(uint16_t port, uint8_t byte)
{
	if (!await_status(STATUS_BUSY, 0))
		return false;
	outb(port, byte);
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

		bool from_mouse = inb(STATUS) & STATUS_FROM_MOUSE;
		int mode = inb(DATA);

		/* If that was not the answer, the answer must not be left to be taken for a key. */
		await_status(STATUS_BUSY, 0);
		hardware_delay(ANSWER_US);
		read_waiting_bytes(false);
		if (from_mouse)
			continue;
		if (mode == previous)
			return mode;
		previous = mode;
	}
	return -1;
}

/* The mode also governs the translation of scancodes, so a wrong one leaves the keyboard useless. */
static bool enable_interrupt(void)
{
	if (!send(COMMAND, COMMAND_KEYBOARD_OFF))
		return false;

	int mode = read_mode();

	if (mode >= 0 && !(mode & MODE_INTERRUPT) && send(COMMAND, COMMAND_WRITE_MODE))
		send(DATA, (mode | MODE_INTERRUPT) & ~MODE_KEYBOARD_OFF);
	return send(COMMAND, COMMAND_KEYBOARD_ON) && mode >= 0;
}

void keyboard_init(void)
{
	static struct interrupt_handler handler = { .handle = keyboard_interrupt };

	keymap_init();
	log_printf("keyboard: ");
	if (read_waiting_bytes(false)) {
		/* A BIOS's imitation may ignore commands and still deliver keys, so we listen either way. */
		keyboard_answers = enable_interrupt();
		keyboard_kind = "the controller does not answer";
		keymap_describe();

		uint32_t saved = hardware_mask();
		hardware_attach(KEYBOARD_IRQ, &handler);
		read_waiting_bytes(true); /* a byte left unread would hold back all the others */
		hardware_unmask(saved);
	}
	log_printf("%s\n", keyboard_kind);
}
