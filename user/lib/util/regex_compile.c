/*
 * From a pattern to a program, by recursive descent. With E for the code of a smaller expression:
 *
 *     E?   fork end; E                    E|F   fork second; E; jump end; second: F
 *     E+   again: E; fork again           E*    (E+)?                E{2,3}   E E E?
 */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <util/command.h>
#include <util/escape.h>
#include <util/regex.h>

#define MAX_PROGRAM 100000
#define MAX_REPEAT 32767
#define MAX_NESTING 200
#define UNBOUNDED (-1)

struct parser {
	struct regex *regex;
	const char *pattern, *next;
	bool extended;
	int groups, nesting;
	unsigned closed_groups; /* a bit for each that may be referred to */
	int start, chain;       /* of the latest pattern, and of the jumps that end the earlier ones */
};

static _Noreturn void reject(const struct parser *parser, const char *reason)
{
	errx(failure_status, "%s: %s", parser->pattern, reason);
}

static void insert(struct parser *parser, int at, enum regex_operation operation, int operand)
{
	struct regex *regex = parser->regex;

	if (regex->length == MAX_PROGRAM)
		reject(parser, "expression too big");
	regex->program = make_room(regex->program, regex->length, sizeof *regex->program);
	memmove(regex->program + at + 1, regex->program + at,
	        (regex->length++ - at) * sizeof *regex->program);
	regex->program[at] = (struct regex_instruction){ operation, operand };
}

static void emit(struct parser *parser, enum regex_operation operation, int operand)
{
	insert(parser, parser->regex->length, operation, operand);
}

static void emit_byte(struct parser *parser, unsigned char byte)
{
	emit(parser, REGEX_BYTE, parser->regex->fold[byte]);
}

static void emit_set(struct parser *parser, struct regex_set *set, bool negated)
{
	struct regex *regex = parser->regex;

	for (int byte = 0; byte < BYTE_VALUES; byte++)
		set->has[regex->fold[byte]] |= set->has[byte];
	for (int byte = 0; byte < BYTE_VALUES; byte++)
		set->has[byte] ^= negated;
	regex->sets = make_room(regex->sets, regex->set_count, sizeof *set);
	regex->sets[regex->set_count] = *set;
	emit(parser, REGEX_SET, regex->set_count++);
}

static void add_class(struct regex_set *set, character_class *test)
{
	for (int byte = 0; byte < BYTE_VALUES; byte++)
		set->has[byte] |= test(byte) != 0;
}

/* The operators ( ) { } | + ? are bare in an extended expression, and follow a backslash in a basic one. */
static bool sees(const struct parser *parser, char symbol)
{
	return parser->extended ? parser->next[0] == symbol
	                        : parser->next[0] == '\\' && parser->next[1] == symbol;
}

static bool take(struct parser *parser, char symbol)
{
	if (!sees(parser, symbol))
		return false;
	parser->next += parser->extended ? 1 : 2;
	return true;
}

static bool at_branch_end(const struct parser *parser)
{
	return !*parser->next || sees(parser, '|') || (parser->nesting > 0 && sees(parser, ')'));
}

/* A byte in brackets, which may be written [.x.] or [=x=]. */
static unsigned char take_member(struct parser *parser)
{
	const char *next = parser->next;

	if (!*next)
		reject(parser, "unmatched [");
	if (next[0] != '[' || (next[1] != '.' && next[1] != '='))
		return *parser->next++;
	if (!next[2] || next[3] != next[1] || next[4] != ']')
		reject(parser, "invalid collating element");
	parser->next += strlen("[.x.]");
	return next[2];
}

static void parse_brackets(struct parser *parser)
{
	struct regex_set set = { 0 };
	bool negated = *parser->next == '^';

	parser->next += negated;
	do {
		character_class *test = take_class(&parser->next);
		if (test) {
			add_class(&set, test);
			continue;
		}
		int low = take_member(parser), high = low;
		if (parser->next[0] == '-' && parser->next[1] != ']') {
			parser->next++;
			high = take_member(parser);
		}
		if (high < low)
			reject(parser, "range out of order");
		memset(set.has + low, true, high - low + 1);
	} while (*parser->next != ']');
	parser->next++;
	emit_set(parser, &set, negated);
}

static void parse_escape(struct parser *parser)
{
	static const char places[] = "`'<>bB"; /* in the order of enum regex_place */
	unsigned char letter = *parser->next++;

	if (!letter) {
		reject(parser, "trailing backslash");
	} else if (strchr(places, letter)) {
		emit(parser, REGEX_ASSERT, strchr(places, letter) - places);
	} else if (strchr("wWsS", letter)) {
		struct regex_set set = { 0 };
		set.has['_'] = tolower(letter) == 'w';
		add_class(&set, tolower(letter) == 'w' ? isalnum : isspace);
		emit_set(parser, &set, isupper(letter));
	} else if (letter >= '1' && letter <= '9') {
		if (!(parser->closed_groups & 1u << (letter - '0')))
			reject(parser, "reference to a group that is not there");
		parser->regex->has_references = true;
		emit(parser, REGEX_REFERENCE, letter - '0');
	} else {
		emit_byte(parser, letter);
	}
}

static void parse_alternatives(struct parser *parser);

static void parse_group(struct parser *parser)
{
	int group = ++parser->groups < REGEX_GROUPS ? parser->groups : 0;

	if (++parser->nesting > MAX_NESTING)
		reject(parser, "parentheses nested too deeply");
	emit(parser, REGEX_MARK, 2 * group);
	parse_alternatives(parser);
	if (!take(parser, ')'))
		reject(parser, "unmatched (");
	emit(parser, REGEX_MARK, 2 * group + 1);
	parser->nesting--;
	parser->closed_groups |= 1u << group;
}

static void parse_atom(struct parser *parser)
{
	if (take(parser, '(')) {
		parse_group(parser);
		return;
	}
	if (!parser->extended && sees(parser, ')'))
		reject(parser, "unmatched )");
	char byte = *parser->next++;
	if (byte == '.')
		emit_set(parser, &(struct regex_set){ 0 }, true);
	else if (byte == '[')
		parse_brackets(parser);
	else if (byte == '\\')
		parse_escape(parser);
	else if (byte == '^' && parser->extended)
		emit(parser, REGEX_ASSERT, AT_LINE_START);
	else if (byte == '$' && (parser->extended || at_branch_end(parser)))
		emit(parser, REGEX_ASSERT, AT_LINE_END);
	else
		emit_byte(parser, byte);
}

static int take_bound(struct parser *parser, int absent)
{
	int bound = isdigit((unsigned char)*parser->next) ? 0 : absent;

	while (isdigit((unsigned char)*parser->next))
		if ((bound = bound * 10 + *parser->next++ - '0') > MAX_REPEAT)
			reject(parser, "repeat count too large");
	return bound;
}

static bool take_interval(struct parser *parser, int *least, int *most)
{
	const char *start = parser->next;

	if (!take(parser, '{'))
		return false;
	*most = take_bound(parser, UNBOUNDED);
	*least = *most == UNBOUNDED ? 0 : *most;
	bool valid = *most != UNBOUNDED || *parser->next == ',';
	if (*parser->next == ',') {
		parser->next++;
		*most = take_bound(parser, UNBOUNDED);
	}
	bool closed = take(parser, '}');
	if (!closed && parser->extended) { /* as in "main() {": just a brace */
		parser->next = start;
		return false;
	}
	if (!closed || !valid || (*most != UNBOUNDED && *most < *least))
		reject(parser, "invalid repeat count");
	return true;
}

static bool take_repeat(struct parser *parser, int *least, int *most)
{
	*least = 0;
	*most = UNBOUNDED;
	if (*parser->next == '*')
		parser->next++;
	else if (take(parser, '+'))
		*least = 1;
	else if (take(parser, '?'))
		*most = 1;
	else
		return take_interval(parser, least, most);
	return true;
}

/* Replaces the code from `start` on with `least` copies that must match and further ones that may. */
static void repeat(struct parser *parser, int start, int least, int most)
{
	struct regex *regex = parser->regex;
	int length = regex->length - start, copies = most != UNBOUNDED ? most : least > 0 ? least : 1;

	if (length == 0)
		return;
	struct regex_instruction *piece = must_resize(NULL, length, sizeof *piece);
	memcpy(piece, regex->program + start, length * sizeof *piece);
	regex->length = start;
	for (int copy = 0; copy < copies; copy++) {
		if (copy >= least)
			emit(parser, REGEX_FORK, (copies - copy) * (length + 1) + (most == UNBOUNDED));
		for (int i = 0; i < length; i++)
			emit(parser, piece[i].operation, piece[i].operand);
	}
	if (most == UNBOUNDED)
		emit(parser, REGEX_FORK, -length);
	free(piece);
}

static void parse_branch(struct parser *parser)
{
	if (!parser->extended && *parser->next == '^') {
		parser->next++;
		emit(parser, REGEX_ASSERT, AT_LINE_START);
	}
	while (!at_branch_end(parser)) {
		int start = parser->regex->length, least, most;
		/*
		 * With nothing to repeat, * is an ordinary character in a basic expression, and idle
		 * otherwise.
		 */
		if (parser->extended && take_repeat(parser, &least, &most))
			continue;
		parse_atom(parser);
		while (take_repeat(parser, &least, &most))
			repeat(parser, start, least, most);
	}
}

/*
 * Makes the code from `start` on an alternative to what comes next. Its closing jump cannot be aimed yet, so
 * it holds the address of the previous such jump, until close_alternatives() follows that chain.
 */
static int add_alternative(struct parser *parser, int start, int chain)
{
	emit(parser, REGEX_JUMP, chain);
	insert(parser, start, REGEX_FORK, parser->regex->length + 1 - start);
	return parser->regex->length - 1;
}

static void close_alternatives(struct regex *regex, int chain)
{
	while (chain) {
		int earlier = regex->program[chain].operand;
		regex->program[chain].operand = regex->length - chain;
		chain = earlier;
	}
}

static void parse_alternatives(struct parser *parser)
{
	int chain = 0;

	for (;;) {
		int start = parser->regex->length;
		parse_branch(parser);
		if (!take(parser, '|'))
			break;
		chain = add_alternative(parser, start, chain);
	}
	close_alternatives(parser->regex, chain);
}

/* Does the pattern match just one string? A backslash before a special character is allowed. */
static bool is_plain(struct text pattern, enum regex_syntax syntax)
{
	const char *special = syntax == REGEX_EXTENDED ? "\\.[*^$+?{()|" : "\\.[*^$";

	for (size_t i = 0; syntax != REGEX_FIXED && i < pattern.length; i++) {
		char byte = pattern.bytes[i];
		if (byte == '\\' && ++i < pattern.length && pattern.bytes[i] &&
		    (strchr(special, pattern.bytes[i]) || strchr("]/-", pattern.bytes[i])))
			continue;
		if (byte && strchr(special, byte))
			return false;
	}
	return true;
}

/* Turns a plain pattern, in place, into the folded string that it matches. */
static struct text to_string(const struct regex *regex, struct text pattern, enum regex_syntax syntax)
{
	struct text string = { pattern.bytes, 0 };

	for (size_t i = 0; i < pattern.length; i++) {
		i += syntax != REGEX_FIXED && pattern.bytes[i] == '\\';
		string.bytes[string.length++] = regex->fold[(unsigned char)pattern.bytes[i]];
	}
	return string;
}

/* Adds a pattern to the program, as an alternative to those before it. */
static void add_pattern(struct parser *parser, struct text pattern, const struct regex_options *options)
{
	bool is_first = !parser->pattern;

	parser->pattern = parser->next = pattern.bytes;
	parser->groups = parser->closed_groups = 0;
	if (memchr(pattern.bytes, '\0', pattern.length))
		reject(parser, "a NUL may be only in a plain string");
	if (!is_first)
		parser->chain = add_alternative(parser, parser->start, parser->chain);
	else if (options->whole_line || options->whole_word)
		emit(parser, REGEX_ASSERT, options->whole_line ? AT_LINE_START : AT_NO_WORD_BEFORE);
	parser->start = parser->regex->length;
	while (options->syntax == REGEX_FIXED && *parser->next)
		emit_byte(parser, *parser->next++);
	parse_alternatives(parser);
}

static void finish_program(struct parser *parser, const struct regex_options *options)
{
	close_alternatives(parser->regex, parser->chain);
	if (options->whole_line || options->whole_word)
		emit(parser, REGEX_ASSERT, options->whole_line ? AT_LINE_END : AT_NO_WORD_AFTER);
	emit(parser, REGEX_ACCEPT, 0);
}

/* The machine's time grows with the number of patterns, so it gets plain strings only when there is just one.
 */
struct regex *regex_compile(struct text patterns, const struct regex_options *options)
{
	struct regex *regex = must_zero(1, sizeof *regex);
	struct parser parser = { .regex = regex, .extended = options->syntax == REGEX_EXTENDED };

	for (int byte = 0; byte < BYTE_VALUES; byte++)
		regex->fold[byte] = options->ignore_case ? tolower(byte) : byte;
	for (size_t at = 0; at < patterns.length;) {
		struct text pattern = { .bytes = patterns.bytes + at };
		pattern.length = (char *)memchr(pattern.bytes, '\n', patterns.length - at) - pattern.bytes;
		pattern.bytes[pattern.length] = '\0';
		at += pattern.length + 1;
		bool alone = strlen(pattern.bytes) + 1 == patterns.length && pattern.length < MAX_PROGRAM / 2;
		if (!alone && is_plain(pattern, options->syntax))
			regex_add_string(regex, to_string(regex, pattern, options->syntax));
		else
			add_pattern(&parser, pattern, options);
	}
	if (parser.pattern)
		finish_program(&parser, options);
	if (regex->strings)
		regex_index_strings(regex, options);
	return regex;
}
