/* POSIX regular expressions over bytes. A pattern is compiled to a program for a small matching machine. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <util/input.h>

enum regex_syntax { REGEX_BASIC, REGEX_EXTENDED, REGEX_FIXED };

struct regex_options {
	enum regex_syntax syntax;
	bool ignore_case;
	bool whole_word;
	bool whole_line;
};

struct regex_match {
	size_t start, end;
};

/*
 * The result matches what any of the patterns matches. Each of them ends with a newline. It keeps their text,
 * and changes it. A bad pattern is fatal.
 */
struct regex *regex_compile(struct text patterns, const struct regex_options *options);

/*
 * Finds the leftmost, then longest, match at or after `from`. If `match` is NULL, any match will do. The
 * first search of each line must be from 0.
 */
bool regex_search(struct regex *regex, struct text line, size_t from, struct regex_match *match);

/* The rest is shared by the compiler, the machine, and the search for plain strings. */

#define NOWHERE ((size_t)-1) /* the start of a match that was not found */
#define REGEX_GROUPS 10      /* \1 to \9 */
#define BYTE_VALUES (UCHAR_MAX + 1)

/* Addresses are relative to the instruction, so that the compiler can move and repeat pieces of a program. */
enum regex_operation {
	REGEX_BYTE,      /* consume the byte `operand` */
	REGEX_SET,       /* consume a byte of sets[operand] */
	REGEX_FORK,      /* go on both here and at `operand` */
	REGEX_JUMP,      /* go on at `operand` */
	REGEX_ASSERT,    /* go on if the place is of the kind `operand` */
	REGEX_MARK,      /* note the place: group n starts at mark 2n and ends at mark 2n+1 */
	REGEX_REFERENCE, /* consume what group `operand` matched */
	REGEX_ACCEPT,
};

enum regex_place {
	AT_LINE_START,
	AT_LINE_END,
	AT_WORD_START,
	AT_WORD_END,
	AT_WORD_EDGE,
	AT_NO_WORD_EDGE,
	AT_NO_WORD_BEFORE,
	AT_NO_WORD_AFTER,
};

struct regex_instruction {
	enum regex_operation operation;
	int operand;
};

struct regex_set {
	bool has[BYTE_VALUES];
};

struct regex {
	struct regex_instruction *program;
	int length;
	struct regex_set *sets;
	int set_count;
	bool has_references;
	unsigned char fold[BYTE_VALUES]; /* what each byte of the input counts as */
	struct regex_machine *machine;   /* working memory, made by the first search */
	struct regex_strings *strings;   /* the patterns that are not in the program, or NULL */
	struct regex_match found[2];     /* in this line, by the program and among the strings */
};

bool regex_is_place(enum regex_place place, struct text line, size_t at);

/* Takes a pattern that is a plain string, with its bytes folded. After the last, call regex_index_strings().
 */
void regex_add_string(struct regex *regex, struct text string);
void regex_index_strings(struct regex *regex, const struct regex_options *options);
struct regex_match regex_find_string(const struct regex *regex, struct text line, size_t from);
