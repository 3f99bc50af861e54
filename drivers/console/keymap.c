/*
 * The keymap: from scancodes (set 1) to the bytes that a terminal would send. This file is in UTF-8.
 *
 * A key sends its number when pressed (the make code), and the same with the top bit set when released (the
 * break code). Keys newer than the first PC share a number with an older key and send a prefix first: the
 * arrows, for one, share theirs with the keypad.
 *
 * A scancode names a position on the keyboard, and is the same in every country. Only the printing on the
 * keys differs, and a layout is a table of what is printed there.
 *
 * A dead key types nothing at once. Its accent goes on the next letter, or in front of it if there is no such
 * accented letter.
 */
#include "drivers/console/internal.h"

#define CODE_RELEASED 0x80
#define CODE_EXTENDED 0xE0
#define CODE_PAUSE 0xE1 /* followed by two codes that look like other keys */

#define KEY_ESCAPE 0x01
#define KEY_BACKSPACE 0x0E
#define KEY_TAB 0x0F
#define KEY_ENTER 0x1C
#define KEY_CONTROL 0x1D
#define KEY_LEFT_SHIFT 0x2A
#define KEY_SLASH 0x35
#define KEY_RIGHT_SHIFT 0x36
#define KEY_KEYPAD_STAR 0x37
#define KEY_ALT 0x38 /* extended, it is the right one: AltGr, outside the US */
#define KEY_SPACE 0x39
#define KEY_CAPS_LOCK 0x3A
#define KEY_F1 0x3B
#define KEY_NUM_LOCK 0x45
#define KEY_BREAK 0x46 /* Scroll Lock; with Ctrl, the Pause key sends it too */
#define KEY_KEYPAD_FIRST 0x47
#define KEY_PAGE_UP 0x49
#define KEY_PAGE_DOWN 0x51
#define KEY_DELETE 0x53 /* the last on the keypad */
#define KEY_F12 0x58
#define KEY_COUNT 0x59
#define EXTENDED(key) (0x80 | (key))

#define CONTROL_MASK 0x1F
#define LOWER_CASE_BIT 0x20
#define UTF8_TWO_BYTES_END 0x800
#define LAYOUT_KEYS 48
#define NOT_CHOSEN UINT32_MAX /* the knob's value until keymap_init(), unless the boot line sets it */

enum level { PLAIN, SHIFT, ALTGR, LEVEL_COUNT };

/* Characters are Unicode code points. */
struct layout {
	const char *name, *description;
	const uint16_t *dead_keys; /* accents that wait for their letter, unless typed with AltGr */
	char decimal_point;        /* on the keypad */
	uint16_t levels[LEVEL_COUNT][LAYOUT_KEYS];
};

/* clang-format off */

/* The four rows, from the top. 0x56 is the "102nd key", beside the left Shift, which US keyboards lack. */
static const uint8_t scancodes[LAYOUT_KEYS] = {
	0x29, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0A, 0x0B, 0x0C, 0x0D,
	0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1A, 0x1B,
	0x1E, 0x1F, 0x20, 0x21, 0x22, 0x23, 0x24, 0x25, 0x26, 0x27, 0x28, 0x2B,
	0x56, 0x2C, 0x2D, 0x2E, 0x2F, 0x30, 0x31, 0x32, 0x33, 0x34, 0x35,
};

/* A space stands for no character. user/bin/kbd.sh has the names in this order. */
static const struct layout layouts[] = {
	{ "us", "PS/2, US layout", u"", '.', {
		u"`1234567890-="  "qwertyuiop[]"  "asdfghjkl;'\\"  "<zxcvbnm,./",
		u"~!@#$%^&*()_+"  "QWERTYUIOP{}"  "ASDFGHJKL:\"|"  ">ZXCVBNM<>?",
	} },
	{ "uk", "PS/2, UK layout", u"", '.', {
		u"`1234567890-="  "qwertyuiop[]"  "asdfghjkl;'#"  "\\zxcvbnm,./",
		u"¬!\"£$%^&*()_+" "QWERTYUIOP{}"  "ASDFGHJKL:@~"  "|ZXCVBNM<>?",
		u"|   €        "  "            "  "            "  "           ",
	} },
	{ "de", "PS/2, German layout", u"^´`", ',', {
		u"^1234567890ß´"  "qwertzuiopü+"  "asdfghjklöä#"  "<yxcvbnm,.-",
		u"°!\"§$%&/()=?`" "QWERTZUIOPÜ*"  "ASDFGHJKLÖÄ'"  ">YXCVBNM;:_",
		u"  ²³   {[]}\\ " "@ €        ~"  "            "  "|      µ   ",
	} },
	{ "fr", "PS/2, French layout", u"^¨", '.', {
		u"²&é\"'(-è_çà)=" "azertyuiop^$"  "qsdfghjklmù*"  "<wxcvbn,;:!",
		u"~1234567890°+"  "AZERTYUIOP¨£"  "QSDFGHJKLM%µ"  ">WXCVBN?./§",
		u"  ~#{[|`\\^@]}" "  €        ¤"  "            "  "           ",
	} },
	{ "es", "PS/2, Spanish layout", u"`^´¨", '.', {
		u"º1234567890'¡"  "qwertyuiop`+"  "asdfghjklñ´ç"  "<zxcvbnm,.-",
		u"ª!\"·$%&/()=?¿" "QWERTYUIOP^*"  "ASDFGHJKLÑ¨Ç"  ">ZXCVBNM;:_",
		u"\\|@#~ ¬      " "  €       []"  "          {}"  "           ",
	} },
};

/* What each dead key (a row) makes of the character that follows it (a column). */
static const uint16_t accents[] = u"`´^¨", unaccented[] = u" aeiouyAEIOUY";
static const uint16_t *const accented[] = {
	u"`àèìòùỳÀÈÌÒÙỲ", u"'áéíóúýÁÉÍÓÚÝ", u"^âêîôûŷÂÊÎÔÛŶ", u"\"äëïöüÿÄËÏÖÜŸ",
};

static const char same_in_every_layout[KEY_F1] = {
	[KEY_ESCAPE] = '\033', [KEY_BACKSPACE] = '\177', [KEY_TAB] = '\t', [KEY_ENTER] = '\r',
	[KEY_KEYPAD_STAR] = '*', [KEY_SPACE] = ' ',
};
static const char keypad[] = "789-456+1230";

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

KNOB_WITH_HOOK(layout_number, "keyboard.layout", NOT_CHOSEN, 0, ARRAY_SIZE(layouts) - 1,
               "0 us, 1 uk, 2 de, 3 fr, 4 es; the kbd command sets it", keymap_describe);
GAUGE(chosen_at_boot, "keyboard.chosen_at_boot",
      "1 if the boot line names a layout, which /etc/rc then keeps");

const char *keyboard_option;
bool keyboard_answers;

static bool held[EXTENDED(0) * 2];
static bool caps_lock, num_lock;
static uint16_t waiting_accent; /* from a dead key */

/* The bytes that the key being translated sends. */
static char text[8];
static size_t length;

/* Ctrl and Alt each have a second key on the right, whose code is the extended one. */
static bool either_held(unsigned key)
{
	return held[key] || held[EXTENDED(key)];
}

/* Returns what is printed on a key at this level of the current layout, or 0. */
static uint16_t character_at(unsigned key, enum level level)
{
	const uint8_t *place = memchr(scancodes, key, LAYOUT_KEYS);
	uint16_t character = place ? layouts[layout_number].levels[level][place - scancodes] : 0;

	return character == ' ' ? 0 : character;
}

static void append_utf8(uint16_t character)
{
	static const uint8_t leads[] = { 0, UTF8_LEAD_OF_2, UTF8_LEAD_OF_3 };
	int continuations = character < UTF8_CONTINUATION ? 0 : character < UTF8_TWO_BYTES_END ? 1 : 2;

	text[length++] = leads[continuations] | character >> continuations * UTF8_BITS;
	while (continuations-- > 0)
		text[length++] =
		        UTF8_CONTINUATION | (character >> continuations * UTF8_BITS & UTF8_BITS_MASK);
}

/*
 * Types a character, with the accent that is waiting, if there is one. A dead key typed twice is its accent.
 */
static void type(uint16_t character, bool is_dead)
{
	uint16_t accent = waiting_accent;
	int column = unicode_find(unaccented, character);

	waiting_accent = 0;
	if (accent && column >= 0)
		character = accented[unicode_find(accents, accent)][column];
	else if (accent && accent != character)
		append_utf8(accent);
	if (is_dead && accent != character)
		waiting_accent = character;
	else
		append_utf8(character);
}

/* Whether it is a letter of ASCII or Latin-1 that has a capital and a small form, one bit apart. */
static bool has_case(uint16_t character)
{
	uint16_t small = character | LOWER_CASE_BIT;

	return (small >= 'a' && small <= 'z') || (small >= u'à' && small <= u'þ' && small != u'÷');
}

/* A key of the main block. The right Alt is AltGr in the layouts that have such a level. */
static void type_character(unsigned key, bool shift, bool control)
{
	const struct layout *layout = &layouts[layout_number];
	bool right_alt = held[EXTENDED(KEY_ALT)];
	bool alt = held[KEY_ALT] || (right_alt && !layout->levels[ALTGR][0]);
	enum level level = right_alt && character_at(key, ALTGR) ? ALTGR : shift ? SHIFT : PLAIN;
	uint16_t character = character_at(key, level) ? character_at(key, level) : same_in_every_layout[key];
	bool is_dead = level != ALTGR && !alt && !control && unicode_find(layout->dead_keys, character) >= 0;

	if (caps_lock && has_case(character))
		character ^= LOWER_CASE_BIT;
	if (control && (character == ' ' || (character >= '@' && character <= DELETE)))
		character &= CONTROL_MASK;
	if (alt)
		type('\033', false);
	type(character, is_dead);
}

/* A function key, an arrow or editing key, or a key of the keypad. */
static void type_special(unsigned key, bool extended, bool shift)
{
	const char *sequence = sequences[key - KEY_F1];
	bool on_keypad = !extended && key >= KEY_KEYPAD_FIRST && key <= KEY_DELETE;
	char point = layouts[layout_number].decimal_point;

	if (on_keypad && (num_lock || !*sequence)) {
		type(key == KEY_DELETE ? point : keypad[key - KEY_KEYPAD_FIRST], false);
	} else if (shift && (key == KEY_PAGE_UP || key == KEY_PAGE_DOWN)) {
		screen_look_back(key == KEY_PAGE_UP ? SCREEN_ROWS / 2 : -SCREEN_ROWS / 2);
	} else if (*sequence) {
		waiting_accent = 0;
		append_utf8('\033');
		while (*sequence)
			append_utf8(*sequence++);
	}
}

/*
 * A key has gone down, or is `repeated` because it is being held. The keys that are not text bypass the
 * terminal, so they work whatever state that is in.
 */
static void press(unsigned key, bool extended, bool repeated)
{
	bool control = either_held(KEY_CONTROL), shift = held[KEY_LEFT_SHIFT] || held[KEY_RIGHT_SHIFT];

	if (control && (key == KEY_BREAK || key == KEY_F12)) {
		if (!repeated)
			processes_dump();
	} else if (control && either_held(KEY_ALT) && key == KEY_DELETE) {
		if (!repeated)
			tty_request_shutdown(&console_tty, true);
	} else if (key == KEY_CAPS_LOCK) {
		caps_lock ^= !repeated;
	} else if (key == KEY_NUM_LOCK) {
		num_lock ^= !repeated;
	} else if (extended && (key == KEY_SLASH || key == KEY_ENTER)) { /* on the keypad */
		type(key == KEY_SLASH ? '/' : '\r', false);
	} else if (!extended && (character_at(key, PLAIN) || (key < KEY_F1 && same_in_every_layout[key]))) {
		type_character(key, shift, control);
	} else if (key >= KEY_F1 && key < KEY_COUNT) {
		type_special(key, extended, shift);
	}
}

/* Takes the next byte from the keyboard, in its interrupt handler. */
void keymap_translate(uint8_t scancode)
{
	static uint8_t previous;
	static int codes_to_skip;
	bool extended = previous == CODE_EXTENDED;
	unsigned key = scancode & ~CODE_RELEASED;
	bool *is_held = &held[extended ? EXTENDED(key) : key], repeated = *is_held;

	previous = scancode;
	length = 0;
	if (scancode == CODE_PAUSE) {
		codes_to_skip = 2;
	} else if (codes_to_skip > 0) {
		codes_to_skip--;
	} else {
		*is_held = !(scancode & CODE_RELEASED);
		if (*is_held)
			press(key, extended, repeated);
	}
	console_from_keyboard(text, length);
}

/* Keeps `keyboard_kind` up to date with the layout. */
void keymap_describe(void)
{
	if (keyboard_answers)
		keyboard_kind = layouts[layout_number].description;
}

/* Applies the boot option kbd=NAME. */
void keymap_init(void)
{
	chosen_at_boot = keyboard_option || layout_number != NOT_CHOSEN;
	if (layout_number == NOT_CHOSEN)
		layout_number = 0;
	for (unsigned i = 0; keyboard_option && i < ARRAY_SIZE(layouts); i++)
		if (strcmp(layouts[i].name, keyboard_option) == 0)
			layout_number = i;
	if (keyboard_option && strcmp(layouts[layout_number].name, keyboard_option) != 0)
		log_printf("boot option kbd=%s ignored: the layouts are us, uk, de, fr and es\n",
		           keyboard_option);
}
