/* The options of the command line and of `set`. */
#include "jobs.h"
#include "memory.h"

#include <string.h>

static const struct option_name {
	char letter;
	const char *name;
	bool *value;
} names[] = {
	{ 'a', "allexport", &options.export_all },
	{ 'C', "noclobber", &options.no_clobber },
	{ 'e', "errexit", &options.exit_on_error },
	{ 'f', "noglob", &options.no_glob },
	{ 'i', "interactive", &options.interactive },
	{ 'm', "monitor", &options.monitor },
	{ 'n', "noexec", &options.no_execute },
	{ 'u', "nounset", &options.no_unset },
	{ 'x', "xtrace", &options.trace },
};

struct options options;

/* The value of $-. */
const char *options_letters(void)
{
	struct buffer letters = { 0 };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (*names[i].value)
			buffer_add(&letters, names[i].letter);
	}
	return buffer_text(&letters);
}

static void list_options(bool as_commands)
{
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (as_commands)
			output_print("set %co %s\n", *names[i].value ? '-' : '+', names[i].name);
		else
			output_print("%-12s %s\n", names[i].name, *names[i].value ? "on" : "off");
	}
}

/* Looks for `name`, or for `letter` if that is NULL. */
static bool *find_option(char letter, const char *name, struct startup *startup)
{
	if (startup && letter == 'c')
		return &startup->command_string;
	if (startup && letter == 's')
		return &startup->from_stdin;
	if (startup && letter == 'l')
		return &startup->login;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (name ? strcmp(name, names[i].name) != 0 : letter != names[i].letter)
			continue;
		if (startup && names[i].value == &options.monitor)
			startup->monitor_given = true;
		return names[i].value;
	}
	if (name)
		fail("unknown option -o %s", name);
	fail("unknown option -%c", letter);
}

/* Returns the arguments that follow the options. `startup` is NULL for `set`. */
char **options_parse(char **arguments, struct startup *startup)
{
	while (*arguments && (**arguments == '-' || **arguments == '+')) {
		const char *word = *arguments++;
		bool on = *word == '-';
		if (strcmp(word, "-") == 0 || strcmp(word, "--") == 0)
			break;
		while (*++word) {
			if (*word == 'o' && !*arguments)
				list_options(!on);
			else
				*find_option(*word, *word == 'o' ? *arguments++ : NULL, startup) = on;
		}
	}
	return arguments;
}

/* Most options are just looked at when they matter, but -m has to be acted on. */
void options_apply(void)
{
	if (options.monitor)
		job_control_start();
	else
		job_control_stop();
}
