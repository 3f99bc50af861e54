/*
 * more: show text a screen at a time. Keys come from /dev/tty, since standard input may be the text.
 * The terminal is raw only while a key is awaited, and its signal keys are then passed on by hand,
 * so that no way of stopping or ending more leaves it raw.
 */
#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <util/command.h>
#include <util/regex.h>

#define TAB_WIDTH 8
#define CONTROL_BIT 0x40
#define MAX_PATTERN 256

const char usage_text[] = "more [FILE...]";

static int terminal = -1, rows = 24, columns = 80;
static int rows_left; /* before the next pause */
static bool headings;

static int read_key(const char *prompt)
{
	struct termios cooked, raw;
	unsigned char key;

	tcgetattr(terminal, &cooked);
	raw = cooked;
	raw.c_lflag &= ~(ICANON | ECHO | ISIG);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	tcsetattr(terminal, TCSANOW, &raw);
	write_fully(STDOUT_FILENO, prompt, strlen(prompt));
	if (read(terminal, &key, 1) != 1)
		key = 'q';
	tcsetattr(terminal, TCSANOW, &cooked);
	print("\r%*s\r", (int)strlen(prompt), "");
	print_flush();
	if (key && (key == cooked.c_cc[VINTR] || key == cooked.c_cc[VSUSP]))
		kill(0, key == cooked.c_cc[VINTR] ? SIGINT : SIGTSTP);
	return key;
}

/* Leaves the input at the start of the next line that holds the text typed. */
static void search(struct input *input)
{
	static struct regex *regex; /* an empty text means the last one again */
	char text[MAX_PATTERN];
	struct text line;

	print("/");
	print_flush();
	ssize_t length = read(terminal, text, sizeof text);
	if (length > 1) {
		text[length - 1] = '\n';
		regex = regex_compile((struct text){ must_copy(text, length), length },
		                      &(struct regex_options){ .syntax = REGEX_FIXED });
	}
	if (!regex)
		return;
	while (input_raw_line(input, &line)) {
		if (regex_search(regex, line, 0, NULL)) {
			input->start -= line.length;
			rows_left = rows - 1;
			return;
		}
	}
	print("Not found\n");
}

static void wait_for_reader(struct input *input)
{
	const char *prompt = "--More--";

	print_flush();
	while (rows_left <= 0 && input_fill(input)) {
		int key = read_key(prompt);
		if (key == 'q' || key == 'Q')
			exit(finish());
		if (key == ' ' || key == 'f')
			rows_left = rows - 1;
		else if (key == 'd')
			rows_left = rows / 2;
		else if (key == '\n' || key == '\r' || key == 'j')
			rows_left = 1;
		else if (key == '/')
			search(input);
		else
			prompt = "--More-- (space: page, enter: line, /: search, q: quit)";
	}
}

/* Shows as much of the present line as fits in one row. Control characters appear as ^X. */
static void show_row(struct input *input)
{
	int column = 0;

	for (int byte; (byte = input_byte(input)) >= 0 && byte != '\n';) {
		bool control = iscntrl(byte) && byte != '\t';
		int width = byte == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1 + control;
		if (byte == '\r')
			continue;
		if (column > 0 && column + width > columns) {
			input->start--;
			break;
		}
		if (control)
			print_char('^');
		print_char(control ? byte ^ CONTROL_BIT : byte);
		column += width;
	}
	print_char('\n');
	rows_left--;
}

static void page(struct input *input)
{
	if (headings) {
		print("::::::::::::::\n%s\n::::::::::::::\n", input->name);
		rows_left -= 3;
	}
	if (terminal < 0)
		input_print_rest(input);
	while (input_fill(input)) {
		if (rows_left <= 0)
			wait_for_reader(input);
		else
			show_row(input);
	}
}

int main(int argc, char **argv)
{
	struct winsize size;

	next_option(argc, argv, "");
	if (optind == argc && isatty(STDIN_FILENO))
		usage_error();
	if (isatty(STDOUT_FILENO))
		terminal = open("/dev/tty", O_RDONLY);
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 && size.ws_col > 0) {
		rows = size.ws_row;
		columns = size.ws_col;
	}
	rows_left = rows - 1;
	headings = argc - optind > 1;
	for_each_input(argv + optind, page);
	return finish();
}
