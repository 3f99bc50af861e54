/* Collects the pieces that a word expands to, and makes one string or a list of fields of them. */
#pragma once

#include "memory.h"

#include <stdbool.h>

/* Where a piece came from decides what may still happen to it. */
enum origin {
	FROM_QUOTES,    /* nothing */
	FROM_WORD,      /* its * ? and [ are wildcards */
	FROM_EXPANSION, /* the same, and it is split at the characters of $IFS */
};

struct collector {
	struct list *fields; /* NULL to make one string, with no splitting and no search for files */
	bool wants_pattern;

	struct buffer text;
	struct buffer pattern; /* the same, but with a backslash before each quoted wildcard */
	bool has_wildcard;
	bool started;     /* there is a field, even if it is empty */
	bool after_space; /* white space ended the last field, so a separator now ends no other */
};

void collect(struct collector *collector, const char *text, size_t length, enum origin origin);
void collect_end_field(struct collector *collector);
