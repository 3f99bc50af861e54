/*
 * From scan codes (set 1) to the bytes that a terminal would send.
 *
 * A key sends its number when pressed, and the same with the top bit set when
 * released. Keys newer than the first PC share a number with an older key and
 * send a prefix first: the arrows, for one, share theirs with the keypad.
 */
#include "drivers/console/keymap.h"

#include "kern/lib/string.h"

#define CODE_RELEASED 0x80
#define CODE_EXTENDED 0xE0
#define CODE_PAUSE 0xE1 /* followed by two codes that look like other keys */

#define KEY_ENTER 0x1C
#define KEY_CONTROL 0x1D
#define KEY_LEFT_SHIFT 0x2A
#define KEY_SLASH 0x35
#define KEY_RIGHT_SHIFT 0x36
#define KEY_ALT 0x38
#define KEY_CAPS_LOCK 0x3A
#define KEY_F1 0x3B
#define KEY_NUM_LOCK 0x45
#define KEY_BREAK 0x46 /* Scroll Lock; with Ctrl, the Pause key sends it too */
#define KEY_KEYPAD_FIRST 0x47
#define KEY_KEYPAD_LAST 0x53
#define KEY_F12 0x58
#define KEY_COUNT 0x59
#define EXTENDED(key) (0x80 | (key))

#define CONTROL_MASK 0x1F

/* clang-format off */
static const char unshifted[KEY_F1] =
	"\0\033" "1234567890-=\177"
	"\tqwertyuiop[]\r"
	"\0asdfghjkl;'`"
	"\0\\zxcvbnm,./\0"
	"*\0 ";
static const char shifted[KEY_F1] =
	"\0\033" "!@#$%^&*()_+\177"
	"\tQWERTYUIOP{}\r"
	"\0ASDFGHJKL:\"~"
	"\0|ZXCVBNM<>?\0"
	"*\0 ";
static const char keypad[] = "789-456+1230.";

/* What follows ESC for the keys that have no character. */
static const char sequences[KEY_COUNT - KEY_F1][5] = {
	"OP", "OQ", "OR", "OS", "[15~", "[17~", "[18~", "[19~", "[20~", "[21~",	/* F1 to F10 */
	"", "",				/* Num Lock, Scroll Lock */
	"[H", "[A", "[5~", "",		/* Home, Up, Page Up, - */
	"[D", "", "[C", "",		/* Left, 5, Right, + */
	"[F", "[B", "[6~",		/* End, Down, Page Down */
	"[2~", "[3~",			/* Insert, Delete */
	"", "", "", "[23~", "[24~",	/* F11, F12 */
};
/* clang-format on */

static bool held[EXTENDED(0) * 2];
static bool caps_lock, num_lock;
static bool next_is_extended;
static int codes_to_skip;

static bool either_held(unsigned key)
{
	return held[key] || held[EXTENDED(key)];
}

static size_t type_character(unsigned key, char *text)
{
	bool is_letter = unshifted[key] >= 'a' && unshifted[key] <= 'z';
	bool shift = held[KEY_LEFT_SHIFT] || held[KEY_RIGHT_SHIFT];
	char character = shift != (caps_lock && is_letter) ? shifted[key] : unshifted[key];
	size_t length = 0;

	if (!character)
		return 0;
	if (either_held(KEY_CONTROL) && (character == ' ' || character >= '@'))
		character &= CONTROL_MASK;
	if (either_held(KEY_ALT))
		text[length++] = '\033';
	text[length++] = character;
	return length;
}

static size_t type_special(unsigned key, bool extended, char *text)
{
	const char *sequence = sequences[key - KEY_F1];
	size_t length = strlen(sequence);
	bool on_keypad = !extended && key >= KEY_KEYPAD_FIRST && key <= KEY_KEYPAD_LAST;

	if (on_keypad && (num_lock || length == 0)) {
		text[0] = keypad[key - KEY_KEYPAD_FIRST];
		return 1;
	}
	if (length == 0)
		return 0;
	text[0] = '\033';
	memcpy(text + 1, sequence, length);
	return 1 + length;
}

static size_t press(unsigned key, bool extended, char *text)
{
	if (key >= KEY_COUNT || (key == KEY_F12 && either_held(KEY_CONTROL)))
		return 0;
	if (key >= KEY_F1)
		return type_special(key, extended, text);
	/* Of the rest, only the keypad's Enter and / mean what their older twins do. */
	if (extended && key != KEY_ENTER && key != KEY_SLASH)
		return 0;
	return type_character(key, text);
}

bool keymap_is_break(uint8_t scan_code)
{
	return (scan_code == KEY_BREAK || scan_code == KEY_F12) && either_held(KEY_CONTROL) &&
	       !either_held(scan_code);
}

size_t keymap_translate(uint8_t scan_code, char text[KEYMAP_MAX_BYTES])
{
	unsigned key = scan_code & ~CODE_RELEASED;
	bool extended = next_is_extended;
	bool *is_held = &held[extended ? EXTENDED(key) : key];
	bool repeated = *is_held;

	next_is_extended = scan_code == CODE_EXTENDED;
	if (scan_code == CODE_PAUSE) {
		codes_to_skip = 2;
		return 0;
	}
	if (codes_to_skip > 0) {
		codes_to_skip--;
		return 0;
	}

	*is_held = !(scan_code & CODE_RELEASED);
	if (!*is_held)
		return 0;
	if (key == KEY_CAPS_LOCK && !repeated)
		caps_lock = !caps_lock;
	if (key == KEY_NUM_LOCK && !repeated)
		num_lock = !num_lock;
	return press(key, extended, text);
}
