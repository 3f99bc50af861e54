/* stty: show or change the settings of the terminal on standard input. Nothing changes if a word is wrong. */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <util/command.h>

#define CONTROL_BIT 0x40
#define DISABLED 0 /* a control character that no key produces */

const char usage_text[] = "stty [-a | -g | SETTING...]";

static struct termios modes;
static struct winsize size;

static const struct flag {
	const char *name;
	tcflag_t *word;
	tcflag_t bit;
	bool sane;
} flags[] = {
	{ "istrip", &modes.c_iflag, ISTRIP, false },  { "inlcr", &modes.c_iflag, INLCR, false },
	{ "igncr", &modes.c_iflag, IGNCR, false },    { "icrnl", &modes.c_iflag, ICRNL, true },
	{ "ixon", &modes.c_iflag, IXON, true },       { "opost", &modes.c_oflag, OPOST, true },
	{ "onlcr", &modes.c_oflag, ONLCR, true },     { "isig", &modes.c_lflag, ISIG, true },
	{ "icanon", &modes.c_lflag, ICANON, true },   { "iexten", &modes.c_lflag, IEXTEN, true },
	{ "echo", &modes.c_lflag, ECHO, true },       { "echoe", &modes.c_lflag, ECHOE, true },
	{ "echok", &modes.c_lflag, ECHOK, true },     { "echonl", &modes.c_lflag, ECHONL, false },
	{ "echoctl", &modes.c_lflag, ECHOCTL, true }, { "noflsh", &modes.c_lflag, NOFLSH, false },
	{ "tostop", &modes.c_lflag, TOSTOP, false },
};

static const struct control {
	const char *name;
	int index;
	const char *sane;
} controls[] = {
	{ "intr", VINTR, "^C" },   { "quit", VQUIT, "^\\" }, { "erase", VERASE, "^?" },
	{ "kill", VKILL, "^U" },   { "eof", VEOF, "^D" },    { "start", VSTART, "^Q" },
	{ "stop", VSTOP, "^S" },   { "susp", VSUSP, "^Z" },  { "werase", VWERASE, "^W" },
	{ "lnext", VLNEXT, "^V" }, { "min", VMIN, "1" },     { "time", VTIME, "0" },
};

static tcflag_t *const flag_words[] = { &modes.c_iflag, &modes.c_oflag, &modes.c_cflag, &modes.c_lflag };

static bool is_count(const struct control *control)
{
	return control->index == VMIN || control->index == VTIME;
}

static void show_all(void)
{
	print("rows %d; columns %d;\n", size.ws_row, size.ws_col);
	for (size_t i = 0; i < COUNT_OF(controls); i++) {
		int value = modes.c_cc[controls[i].index];
		print("%s = ", controls[i].name);
		if (is_count(&controls[i]))
			print("%d", value);
		else if (value == DISABLED)
			print("<undef>");
		else
			print(iscntrl(value) ? "^%c" : "%c", iscntrl(value) ? value ^ CONTROL_BIT : value);
		print(";%c", (i + 1) % (COUNT_OF(controls) / 2) ? ' ' : '\n');
	}
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		bool last_of_word = i + 1 == COUNT_OF(flags) || flags[i + 1].word != flags[i].word;
		print("%s%s%c", *flags[i].word & flags[i].bit ? "" : "-", flags[i].name,
		      last_of_word ? '\n' : ' ');
	}
}

/* The form of -g: the four flag words and the control characters, in hexadecimal, joined by colons. */
static void show_saved(void)
{
	for (size_t i = 0; i < COUNT_OF(flag_words); i++)
		print("%x:", (unsigned)*flag_words[i]);
	for (int i = 0; i < NCCS; i++)
		print("%x%c", modes.c_cc[i], i + 1 < NCCS ? ':' : '\n');
}

static void restore_saved(const char *text)
{
	char *next = (char *)text;

	for (size_t i = 0; i < COUNT_OF(flag_words) + NCCS; i++) {
		if ((i > 0 && *next++ != ':') || !isxdigit((unsigned char)*next))
			errx(1, "%s: not what stty -g printed", text);
		if (i < COUNT_OF(flag_words))
			*flag_words[i] = strtoul(next, &next, 16);
		else
			modes.c_cc[i - COUNT_OF(flag_words)] = strtoul(next, &next, 16);
	}
}

static int parse_value(const char *name, const char *text, int most)
{
	long long value = parse_count(text);

	if (value > most)
		errx(1, "%s %s: at most %d", name, text, most);
	return value;
}

static void set_control(const struct control *control, const char *text)
{
	cc_t *value = &modes.c_cc[control->index];

	if (strcmp(text, "undef") == 0 || strcmp(text, "^-") == 0)
		*value = DISABLED;
	else if (is_count(control) || (text[0] != '^' && strlen(text) != 1))
		*value = parse_value(control->name, text, UCHAR_MAX);
	else
		*value = text[1] ? toupper((unsigned char)text[1]) ^ CONTROL_BIT : text[0];
}

static void set_bits(tcflag_t *word, tcflag_t bits, bool on)
{
	*word = on ? *word | bits : *word & ~bits;
}

static void set_raw(bool raw)
{
	set_bits(&modes.c_iflag, ICRNL | IXON, !raw);
	set_bits(&modes.c_oflag, OPOST, !raw);
	set_bits(&modes.c_lflag, ISIG | ICANON, !raw);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
}

static void set_sane(void)
{
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		set_bits(flags[i].word, flags[i].bit, flags[i].sane);
	for (size_t i = 0; i < COUNT_OF(controls); i++)
		set_control(&controls[i], controls[i].sane);
}

/* A setting that is one word, which '-' reverses. */
static bool apply_switch(const char *word)
{
	bool on = *word != '-';
	const char *name = word + !on;

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		if (strcmp(name, flags[i].name) == 0) {
			set_bits(flags[i].word, flags[i].bit, on);
			return true;
		}
	}
	if (strcmp(name, "raw") == 0 || strcmp(name, "cooked") == 0)
		set_raw(on == (*name == 'r'));
	else if (strcmp(name, "cbreak") == 0)
		set_bits(&modes.c_lflag, ICANON, !on);
	else if (strcmp(word, "sane") == 0)
		set_sane();
	else if (strcmp(word, "size") == 0)
		print("%d %d\n", size.ws_row, size.ws_col);
	else if (strchr(word, ':'))
		restore_saved(word);
	else
		return false;
	return true;
}

static void apply_value(const char *name, const char *value)
{
	const struct control *control = NULL;
	bool rows = strcmp(name, "rows") == 0;

	for (size_t i = 0; i < COUNT_OF(controls); i++)
		if (strcmp(name, controls[i].name) == 0)
			control = &controls[i];
	if (!control && !rows && strcmp(name, "cols") != 0 && strcmp(name, "columns") != 0)
		errx(1, "%s: unknown setting", name);
	if (!value)
		errx(1, "%s: needs a value", name);
	if (control)
		set_control(control, value);
	else
		*(rows ? &size.ws_row : &size.ws_col) = parse_value(name, value, USHRT_MAX);
}

static void change(char **words)
{
	for (; *words; words++) {
		if (!apply_switch(*words)) {
			apply_value(words[0], words[1]);
			words++;
		}
	}
	if (tcsetattr(STDIN_FILENO, TCSADRAIN, &modes) < 0 || ioctl(STDIN_FILENO, TIOCSWINSZ, &size) < 0)
		err(1, "standard input");
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		next_option(argc, argv, "");
	if (tcgetattr(STDIN_FILENO, &modes) < 0 || ioctl(STDIN_FILENO, TIOCGWINSZ, &size) < 0)
		err(1, "standard input");
	if (argc == 1 || (argc == 2 && strcmp(argv[1], "-a") == 0))
		show_all();
	else if (argc == 2 && strcmp(argv[1], "-g") == 0)
		show_saved();
	else
		change(argv + 1);
	return finish();
}
