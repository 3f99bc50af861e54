/*
 * The last steps of expansion: field splitting, and replacing patterns with the names of files.
 *
 * Both depend on which characters were quoted. Splitting is done as the pieces arrive, while that
 * is still known; for patterns, a second copy of the field records it with backslashes.
 */
#include "fields.h"
#include "expand.h"
#include "variables.h"

#include <ctype.h>
#include <string.h>

static void append(struct collector *collector, const char *text, size_t length, bool quoted)
{
	collector->started = true;
	collector->after_space = false;
	buffer_append(&collector->text, text, length);
	if (!collector->wants_pattern)
		return;
	for (size_t i = 0; i < length; i++) {
		if (quoted && strchr("*?[]!^-\\", text[i]))
			buffer_add(&collector->pattern, '\\');
		else if (text[i] == '*' || text[i] == '?' || text[i] == ']')
			collector->has_wildcard = true; /* a [ is one only if it is closed */
		buffer_add(&collector->pattern, text[i]);
	}
}

void collect_end_field(struct collector *collector)
{
	if (!collector->started)
		return;
	if (!collector->has_wildcard ||
	    !pattern_find_files(buffer_text(&collector->pattern), collector->fields))
		list_add(collector->fields,
		         scratch_copy(buffer_text(&collector->text), collector->text.length));
	collector->text.length = collector->pattern.length = 0;
	collector->started = collector->has_wildcard = false;
}

/* With IFS=" :", "a  b" and "a : b" are two fields, but "a::b" is three. */
static void separate(struct collector *collector, char separator)
{
	if (isspace((unsigned char)separator)) {
		collector->after_space |= collector->started;
	} else {
		collector->started |= !collector->after_space;
		collector->after_space = false;
	}
	collect_end_field(collector);
}

void collect(struct collector *collector, const char *text, size_t length, enum origin origin)
{
	if (origin != FROM_EXPANSION || !collector->fields) {
		if (length > 0 || origin == FROM_QUOTES)
			append(collector, text, length, origin == FROM_QUOTES);
		return;
	}
	const char *separators = field_separators();
	for (const char *end = text + length; text < end; text++) {
		const char *start = text;
		while (text < end && !strchr(separators, *text))
			text++;
		if (text > start)
			append(collector, start, text - start, false);
		if (text == end)
			break;
		separate(collector, *text);
	}
}
