/*
 * Shell patterns. On a mismatch only the latest star needs to swallow one more character: whatever an
 * earlier star could have taken, the latest can take too. So no pattern takes exponential time.
 */
#include "user/lib/internal.h"
#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

static const struct {
	const char *name;
	int (*contains)(int);
} classes[] = {
	{ "[:alnum:]", isalnum }, { "[:alpha:]", isalpha }, { "[:blank:]", isblank },
	{ "[:cntrl:]", iscntrl }, { "[:digit:]", isdigit }, { "[:graph:]", isgraph },
	{ "[:lower:]", islower }, { "[:print:]", isprint }, { "[:punct:]", ispunct },
	{ "[:space:]", isspace }, { "[:upper:]", isupper }, { "[:xdigit:]", isxdigit },
};

static int fold(unsigned char character, int flags)
{
	return flags & FNM_CASEFOLD ? tolower(character) : character;
}

/* Takes one character, perhaps escaped, from the pattern. */
static int take_literal(const char **pattern, int flags)
{
	if (**pattern == '\\' && !(flags & FNM_NOESCAPE) && (*pattern)[1])
		++*pattern;
	return fold(*(*pattern)++, flags);
}

/* Takes one class, range or character from a bracket expression, and says whether it holds `character`. */
static bool take_member(const char **pattern, unsigned char character, int flags)
{
	for (size_t i = 0; **pattern == '[' && i < ARRAY_LENGTH(classes); i++) {
		size_t length = strlen(classes[i].name);

		if (strncmp(*pattern, classes[i].name, length) == 0) {
			*pattern += length;
			return classes[i].contains(character);
		}
	}

	int low = take_literal(pattern, flags), high = low;

	if (**pattern == '-' && (*pattern)[1] && (*pattern)[1] != ']') {
		++*pattern;
		high = take_literal(pattern, flags);
	}
	return fold(character, flags) >= low && fold(character, flags) <= high;
}

/* Takes one element other than a star. A `special` character matches only when it is spelled out. */
static bool take_element(const char **pattern, unsigned char character, bool special, int flags)
{
	if (**pattern == '?') {
		++*pattern;
		return !special;
	}
	if (**pattern == '[') {
		bool negated = (*pattern)[1] == '!' || (*pattern)[1] == '^', found = false;
		const char *first = *pattern + 1 + negated, *next = first;

		while (*next && (*next != ']' || next == first))
			found |= take_member(&next, character, flags);
		if (*next) {
			*pattern = next + 1;
			return found != negated && !special;
		}
		/* A bracket that is never closed stands for itself. */
	}
	if (**pattern == '\\' && !(flags & FNM_NOESCAPE) && !(*pattern)[1])
		return false;
	return take_literal(pattern, flags) == fold(character, flags);
}

static bool is_special(const char *text, const char *next, int flags)
{
	if (*next == '/')
		return flags & FNM_PATHNAME;
	return *next == '.' && (flags & FNM_PERIOD) &&
	       (next == text || ((flags & FNM_PATHNAME) && next[-1] == '/'));
}

int fnmatch(const char *pattern, const char *text, int flags)
{
	const char *next = text, *after_star = NULL, *star_end = NULL;

	for (;;) {
		bool special = is_special(text, next, flags);

		if (*pattern == '*') {
			if (special && *next == '.')
				return FNM_NOMATCH;
			after_star = ++pattern;
			star_end = next;
		} else if (!*next) {
			return *pattern ? FNM_NOMATCH : 0;
		} else if (*pattern && take_element(&pattern, *next, special, flags)) {
			next++;
		} else if (after_star && !is_special(text, star_end, flags)) {
			pattern = after_star;
			next = ++star_end;
		} else {
			return FNM_NOMATCH;
		}
	}
}
