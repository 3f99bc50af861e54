/* Reading the boot line. A bad option is logged and skipped: a machine that will not boot cannot be fixed. */
#include "kern/core/options.h"

#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/version.h"
#include "kern/lib/string.h"

const char *version_commit = "";

static void take_option(const char *word, const struct text_option *options, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(options[i].prefix);

		if (strncmp(word, options[i].prefix, length) == 0) {
			*options[i].value = word + length;
			return;
		}
	}
	if (strchr(word, '=')) { /* some loaders put the kernel's own name first */
		int error = knob_assign(word, true);

		if (error)
			log_printf("boot option %s ignored: %s\n", word,
			           error == -ENOENT   ? "there is no such knob"
			           : error == -ERANGE ? "out of range"
			                              : "not a number");
	}
}

void options_read(char *line, const struct text_option *options, size_t count)
{
	for (char *word = line, *next; word; word = next) {
		next = strchr(word, ' ');
		if (next)
			*next++ = '\0';
		take_option(word, options, count);
	}
}
