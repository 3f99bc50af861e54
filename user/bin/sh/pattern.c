/* Patterns with * ? and [...]: matching a string, and finding the files whose paths match. */
#include "expand.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* If *pattern starts with a class such as [:digit:], steps over it and tests `c` against it. */
static bool accept_class(const char **pattern, int c, bool *found)
{
	static const struct {
		const char *name;
		int (*test)(int);
	} classes[] = {
		{ "[:alnum:]", isalnum }, { "[:alpha:]", isalpha }, { "[:blank:]", isblank },
		{ "[:cntrl:]", iscntrl }, { "[:digit:]", isdigit }, { "[:graph:]", isgraph },
		{ "[:lower:]", islower }, { "[:print:]", isprint }, { "[:punct:]", ispunct },
		{ "[:space:]", isspace }, { "[:upper:]", isupper }, { "[:xdigit:]", isxdigit },
	};
	for (size_t i = 0; **pattern == '[' && i < COUNT_OF(classes); i++) {
		size_t length = strlen(classes[i].name);
		if (strncmp(*pattern, classes[i].name, length) == 0) {
			*pattern += length;
			*found |= classes[i].test(c) != 0;
			return true;
		}
	}
	return false;
}

static unsigned char read_literal(const char **pattern)
{
	if ((*pattern)[0] == '\\' && (*pattern)[1])
		++*pattern;
	return *(*pattern)++;
}

/* Tests `c` against the set that follows a [. Returns what follows the ], or NULL if there is none. */
static const char *match_set(const char *pattern, int c, bool *matched)
{
	bool negated = *pattern == '!' || *pattern == '^', found = false;
	pattern += negated;
	do {
		if (!*pattern)
			return NULL;
		if (accept_class(&pattern, c, &found))
			continue;
		int low = read_literal(&pattern), high = low;
		if (pattern[0] == '-' && pattern[1] && pattern[1] != ']') {
			pattern++;
			high = read_literal(&pattern);
		}
		found |= low <= c && c <= high;
	} while (*pattern != ']');
	*matched = found != negated;
	return pattern + 1;
}

/* Returns the rest of the pattern if its first element matches `c`, and otherwise NULL. */
static const char *match_one(const char *pattern, unsigned char c)
{
	if (*pattern == '\0')
		return NULL;
	if (*pattern == '?')
		return pattern + 1;
	if (*pattern == '[') {
		bool matched;
		const char *rest = match_set(pattern + 1, c, &matched);
		if (rest)
			return matched ? rest : NULL;
	}
	return read_literal(&pattern) == c ? pattern : NULL;
}

/*
 * On a mismatch only the latest * needs to take one more character: whatever an earlier one could
 * swallow, the latest can too. So there is no recursion, and no pattern takes exponential time.
 */
bool pattern_matches(const char *pattern, const char *text, size_t length)
{
	const char *after_star = NULL;
	size_t position = 0, star_end = 0;
	while (position < length || *pattern == '*') {
		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = position;
		} else if ((pattern = match_one(pattern, text[position]))) {
			position++;
		} else if (after_star) {
			pattern = after_star;
			position = ++star_end;
		} else {
			return false;
		}
	}
	return *pattern == '\0';
}

/* Returns the one name that `pattern` stands for, or NULL if it has wildcards. */
static const char *literal_name(const char *pattern)
{
	struct buffer name = { 0 };
	while (*pattern) {
		if (strchr("*?[", *pattern))
			return NULL;
		buffer_add(&name, read_literal(&pattern));
	}
	return buffer_text(&name);
}

static void close_directory(void *argument)
{
	DIR **directory = argument;
	if (*directory)
		closedir(*directory);
	*directory = NULL;
}

/*
 * After a call on `path` has failed. A path that leads nowhere, or that we may not look at, simply does not
 * match. Any other failure would leave out files that do, and the command must not run with part of its list.
 */
static void check_no_match(const char *path)
{
	if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP && errno != ENAMETOOLONG)
		fail("cannot expand a pattern: %s: %s", path, strerror(errno));
}

/* Returns NULL at the end. */
static const char *next_name(DIR *directory, const char *path)
{
	errno = 0;
	const struct dirent *entry = readdir(directory);
	if (!entry && errno)
		check_no_match(path);
	return entry ? entry->d_name : NULL;
}

/* Adds prefix + name + suffix for each name in the directory `prefix` that matches. */
static void match_directory(const char *prefix, const char *pattern, const char *suffix, struct list *paths)
{
	DIR **directory = scratch_allocate(sizeof(*directory));
	scope_defer(close_directory, directory); /* in case memory runs out */
	const char *path = *prefix ? prefix : ".";
	*directory = opendir(path);
	if (!*directory)
		check_no_match(path);
	for (const char *name; *directory && (name = next_name(*directory, path));) {
		bool hidden = name[0] == '.' && (pattern[0] != '.' || !name[1] || strcmp(name, "..") == 0);
		if (!hidden && pattern_matches(pattern, name, strlen(name)))
			list_add(paths, scratch_join(prefix, name, suffix));
	}
	close_directory(directory);
}

/* Adds the matching paths in sorted order. Returns false if there are none. */
bool pattern_find_files(const char *pattern, struct list *paths)
{
	struct list found = { 0 };
	bool known_to_exist = false;
	if (literal_name(pattern)) /* every wildcard is escaped, so the word stays as it is */
		return false;
	list_add(&found, "");
	/* Each round extends every path found so far by one component. */
	while (*pattern && found.count) {
		size_t length = strcspn(pattern, "/");
		const char *component = scratch_copy(pattern, length), *name = literal_name(component);
		const char *slash = pattern[length] ? "/" : "";
		struct list longer = { 0 };
		for (size_t i = 0; i < found.count; i++) {
			if (name)
				list_add(&longer, scratch_join(found.items[i], name, slash));
			else
				match_directory(found.items[i], component, slash, &longer);
		}
		found = longer;
		known_to_exist = !name && !*slash;
		pattern += length + strlen(slash);
	}
	size_t first = paths->count;
	for (size_t i = 0; i < found.count; i++) {
		struct stat status;
		if (known_to_exist || lstat(found.items[i], &status) == 0)
			list_add(paths, found.items[i]);
		else
			check_no_match(found.items[i]);
	}
	list_sort(paths, first);
	return paths->count > first;
}
