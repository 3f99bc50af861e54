/* cat: copy files to standard output. Without options the bytes go straight from read() to write(). */
#include <ctype.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

#define META_BIT 0x80
#define CONTROL_BIT 0x40

const char usage_text[] = "cat [-AbEensTtuv] [FILE...]";

static bool decorated, number_all, number_filled, squeeze, show_ends, show_tabs, show_controls;

static void print_visibly(int byte)
{
	if (byte == '\t' ? show_tabs : show_controls) {
		if (byte & META_BIT)
			print("M-");
		byte &= ~META_BIT;
		if (iscntrl(byte)) {
			print_char('^');
			byte ^= CONTROL_BIT;
		}
	}
	print_char(byte);
}

static void decorate(int byte)
{
	static int newlines = 1; /* in a row, just before this byte; a line may go on in the next file */
	static unsigned long long line_number;

	if (byte == '\n' && squeeze && newlines > 1)
		return;
	if (newlines > 0 && (number_filled ? byte != '\n' : number_all))
		print("%6llu\t", ++line_number);
	if (byte == '\n') {
		newlines = newlines ? 2 : 1;
		print("%s\n", show_ends ? "$" : "");
	} else {
		newlines = 0;
		print_visibly(byte);
	}
}

static void concatenate(struct input *input)
{
	if (input->is_output && input->first_size > 0)
		complain("%s: input file is also the output", input->name);
	else if (!decorated)
		input_print_rest(input);
	else
		for (int byte; (byte = input_byte(input)) >= 0;)
			decorate(byte);
}

int main(int argc, char **argv)
{
	for (int option; (option = next_option(argc, argv, "AbEensTtuv")) != -1;) {
		decorated |= option != 'u';
		number_all |= option == 'n';
		number_filled |= option == 'b';
		squeeze |= option == 's';
		show_ends |= strchr("AEe", option) != NULL;
		show_tabs |= strchr("ATt", option) != NULL;
		show_controls |= strchr("Aetv", option) != NULL;
	}
	for_each_input(argv + optind, concatenate);
	return finish();
}
