/* The boot line: words of the form NAME=VALUE. */
#pragma once

#include "kern/lib/base.h"

struct text_option {
	const char *prefix; /* with its = */
	const char **value;
};

/* Cuts `line` into words, which the text options then point into. Any other word sets a knob. */
void options_read(char *line, const struct text_option *options, size_t count);
