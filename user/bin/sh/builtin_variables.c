/* The built-ins that work on variables and positional parameters. */
#include "builtins.h"
#include "execute.h"
#include "signals.h"
#include "variables.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

static void check_name(const char *command, const char *text, bool value_allowed)
{
	size_t length = name_length(text);
	if (length == 0 || (text[length] && !(value_allowed && text[length] == '=')))
		fail("%s: %s: bad variable name", command, text);
}

/* Prints commands that would recreate the variables that have `flags`. */
static void list_variables(const char *prefix, int flags)
{
	struct list list = variables_list(flags);
	for (size_t i = 0; i < list.count; i++) {
		const char *text = list.items[i];
		int length = name_length(text);
		if (text[length] == '=')
			output_print("%s%.*s=%s\n", prefix, length, text, quote(text + length + 1));
		else if (!text[length])
			output_print("%s%s\n", prefix, text);
	}
}

static int declare(const char *command, char **arguments, int flags)
{
	while (builtin_option(&arguments, command, "p"))
		continue;
	if (!*arguments)
		list_variables(scratch_join(command, " ", ""), flags);
	for (; *arguments; arguments++) {
		check_name(command, *arguments, true);
		variable_assign(*arguments, flags);
	}
	return 0;
}

int builtin_export(char **arguments)
{
	return declare("export", arguments, VARIABLE_EXPORTED);
}

int builtin_readonly(char **arguments)
{
	return declare("readonly", arguments, VARIABLE_READ_ONLY);
}

int builtin_local(char **arguments)
{
	for (; *arguments; arguments++) {
		check_name("local", *arguments, true);
		function_make_local(*arguments);
		variable_assign(*arguments, 0);
	}
	return 0;
}

int builtin_unset(char **arguments)
{
	bool functions = false;
	for (int option; (option = builtin_option(&arguments, "unset", "fv"));)
		functions = option == 'f';
	for (; *arguments; arguments++) {
		check_name("unset", *arguments, false);
		if (functions)
			function_remove(*arguments);
		else
			variable_unset(*arguments);
	}
	return 0;
}

int builtin_set(char **arguments)
{
	if (!*arguments) {
		list_variables("", 0);
		return 0;
	}
	char **rest = options_parse(arguments, NULL);
	options_apply();
	if (*rest || strcmp(rest[-1], "--") == 0)
		parameters_replace(rest);
	return 0;
}

int builtin_shift(char **arguments)
{
	int count = *arguments ? builtin_count("shift", *arguments) : 1;
	if (count > parameters.count)
		fail("shift: cannot shift %d of %d arguments", count, parameters.count);
	parameters.values += count;
	parameters.count -= count;
	return 0;
}

struct read_line {
	struct buffer text;
	struct buffer escaped; /* for each character of the text: did it follow a backslash? */
	const char *separators;
};

/* Reads a byte at a time, to leave the next line for the next command. False without a newline. */
static bool read_one_line(struct read_line *line, bool raw)
{
	for (bool escaped = false;;) {
		char c;
		signals_check_interrupt();
		ssize_t count = read(STDIN_FILENO, &c, 1);
		if (count < 0 && errno != EINTR)
			fail("read: %s", strerror(errno));
		if (count <= 0)
			return false;
		if (c == '\n' && !escaped)
			return true;
		bool escapes = c == '\\' && !escaped && !raw;
		if (!escapes && c != '\n' && c != '\0') {
			buffer_add(&line->text, c);
			buffer_add(&line->escaped, escaped);
		}
		escaped = escapes;
	}
}

static bool is_separator(const struct read_line *line, size_t at)
{
	return at < line->text.length && !line->escaped.text[at] &&
	       strchr(line->separators, line->text.text[at]);
}

static bool is_white_separator(const struct read_line *line, size_t at)
{
	return is_separator(line, at) && isspace((unsigned char)line->text.text[at]);
}

static size_t skip_white(const struct read_line *line, size_t at)
{
	while (is_white_separator(line, at))
		at++;
	return at;
}

/* Each name gets a field, and the last gets all that is left. */
static void assign_fields(struct read_line *line, char **names)
{
	size_t start = skip_white(line, 0), length = line->text.length;
	for (; *names; names++) {
		size_t end = start;
		while (end < length && !is_separator(line, end))
			end++;
		size_t next = skip_white(line, end);
		if (is_separator(line, next))
			next = skip_white(line, next + 1);
		if (!names[1] && next < length) {
			for (end = length; is_white_separator(line, end - 1);)
				end--;
		}
		variable_set(*names, scratch_copy(buffer_text(&line->text) + start, end - start), 0);
		start = next;
	}
}

int builtin_read(char **arguments)
{
	bool raw = false;
	for (int option; (option = builtin_option(&arguments, "read", "rp"));) {
		raw |= option == 'r';
		if (option == 'p' && *arguments) {
			if (isatty(STDIN_FILENO))
				print_to_stderr(*arguments);
			arguments++;
		}
	}
	if (!*arguments)
		fail("read: needs a variable's name; see `help read`");
	for (char **name = arguments; *name; name++)
		check_name("read", *name, false);
	struct read_line line = { .separators = scratch_join(field_separators(), "", "") };
	bool complete = read_one_line(&line, raw);
	signals_check_interrupt();
	assign_fields(&line, arguments);
	return !complete;
}
