/*
 * Reads one word and takes it apart: quotes, backslashes, $parameters, $(commands), $((sums)).
 *
 * All of this is settled once, when the command is parsed. Expansion then only walks a list of
 * parts, and never mistakes a quote or dollar in a variable's value for syntax.
 */
#include "parser.h"
#include "variables.h"

#include <ctype.h>
#include <string.h>

/* What the characters being scanned are inside of, which decides where they end. */
enum context { IN_WORD, IN_DOUBLE_QUOTES, IN_BRACES, IN_ARITHMETIC, IN_TEMPLATE };

struct builder {
	struct parser *parser;
	struct part *first, *last;
	struct buffer text; /* characters that are not yet a part */
	bool text_quoted;
};

static void scan(struct builder *builder, enum context context, bool quoted);

static bool is_one_of(int c, const char *set)
{
	return c > 0 && strchr(set, c);
}

bool ends_word(int c)
{
	return c == END_OF_INPUT || is_one_of(c, " \t\n;&|()<>");
}

static struct part *link_part(struct builder *builder, enum part_kind kind, bool quoted)
{
	struct part *part = arena_allocate(&builder->parser->tree->arena, sizeof(*part));
	part->kind = kind;
	part->quoted = quoted;
	part->text = "";
	if (builder->last)
		builder->last->next = part;
	else
		builder->first = part;
	builder->last = part;
	return part;
}

/* Moves the gathered characters into the tree. */
static const char *keep_text(struct builder *builder)
{
	size_t length = builder->text.length;
	const char *text = arena_copy(&builder->parser->tree->arena, buffer_text(&builder->text), length);
	builder->text.length = 0;
	return text;
}

static void end_text(struct builder *builder)
{
	if (builder->text.length)
		link_part(builder, PART_TEXT, builder->text_quoted)->text = keep_text(builder);
}

static struct part *add_part(struct builder *builder, enum part_kind kind, bool quoted)
{
	end_text(builder);
	return link_part(builder, kind, quoted);
}

static void add_char(struct builder *builder, int c, bool quoted)
{
	if (quoted != builder->text_quoted)
		end_text(builder);
	builder->text_quoted = quoted;
	buffer_add(&builder->text, c);
}

static struct part *scan_parts(struct parser *parser, enum context context, bool quoted)
{
	struct builder builder = { .parser = parser };
	scan(&builder, context, quoted);
	end_text(&builder);
	return builder.first;
}

static void scan_single_quotes(struct builder *builder)
{
	int line = builder->parser->input->line;
	struct part *part = add_part(builder, PART_TEXT, true);
	for (int c; (c = read_raw_char(builder->parser)) != '\'';) {
		if (c == END_OF_INPUT)
			syntax_error(line, "missing closing '");
		buffer_add(&builder->text, c);
	}
	part->text = keep_text(builder);
}

static void scan_double_quotes(struct builder *builder)
{
	if (accept_char(builder->parser, '"'))
		add_part(builder, PART_TEXT, true); /* "" is a word, though it has no characters */
	else
		scan(builder, IN_DOUBLE_QUOTES, true);
}

static void scan_backslash(struct builder *builder, enum context context, bool quoted)
{
	int c = input_peek(builder->parser->input);
	bool escapes = !quoted || is_one_of(c, "$`\\") || (c == '"' && context != IN_TEMPLATE) ||
	               (c == '}' && context == IN_BRACES);
	add_char(builder, escapes && c != END_OF_INPUT ? read_raw_char(builder->parser) : '\\', true);
}

static void scan_backquotes(struct builder *builder, bool quoted)
{
	struct parser *parser = builder->parser;
	struct buffer text = { 0 };
	int line = parser->input->line;
	for (int c; (c = read_char(parser)) != '`';) {
		if (c == END_OF_INPUT)
			syntax_error(line, "missing closing `");
		if (c == '\\' && is_one_of(input_peek(parser->input), quoted ? "$`\\\"" : "$`\\"))
			c = read_raw_char(parser);
		buffer_add(&text, c);
	}
	struct part *part = add_part(builder, PART_COMMAND, quoted);
	part->command = parse_backquoted(parser->tree, buffer_text(&text), line);
}

static bool starts_parameter(int c)
{
	return is_name_char(c) || is_one_of(c, "@*#?-$!");
}

/* $10 is $1 and a zero, but ${10} is the tenth argument. */
static const char *scan_name(struct builder *builder, bool braces)
{
	struct parser *parser = builder->parser;
	if (!starts_parameter(peek_char(parser)))
		syntax_error(parser->input->line, "expected a parameter's name after ${");
	int first = read_char(parser);
	buffer_add(&builder->text, first);
	if (isdigit(first)) {
		while (braces && isdigit(peek_char(parser)))
			buffer_add(&builder->text, read_char(parser));
	} else if (is_name_char(first)) {
		while (is_name_char(peek_char(parser)))
			buffer_add(&builder->text, read_char(parser));
	}
	return keep_text(builder);
}

/* Reads the rest of ${name...}, of which `c` is the first character after the name. */
static void scan_operation(struct parser *parser, struct part *part, int c)
{
	if (c == '}')
		return;
	part->colon = c == ':';
	if (part->colon)
		c = read_char(parser);
	if (c == END_OF_INPUT)
		syntax_error(parser->input->line, "missing closing }");
	if (part->operation || !is_one_of(c, part->colon ? "-=?+" : "-=?+%#"))
		syntax_error(parser->input->line, "unknown operator in ${...}");
	part->operation = c;
	bool pattern = c == '%' || c == '#';
	part->longest = pattern && accept_char(parser, c);
	/* Double quotes around the whole do not make a pattern literal. */
	part->operand = scan_parts(parser, IN_BRACES, part->quoted && !pattern);
}

static void scan_braces(struct builder *builder, bool quoted)
{
	struct parser *parser = builder->parser;
	struct part *part = add_part(builder, PART_PARAMETER, quoted);
	if (!accept_char(parser, '#')) {
		part->text = scan_name(builder, true);
	} else if (!starts_parameter(peek_char(parser))) {
		part->text = "#";
	} else {
		part->text = scan_name(builder, true);
		if (is_one_of(part->text[0], "-?#") && peek_char(parser) != '}') {
			int operation = part->text[0]; /* ${#-y} is about $#, not the length of $- */
			part->text = "#";
			scan_operation(parser, part, operation);
			return;
		}
		part->operation = OPERATION_LENGTH;
	}
	scan_operation(parser, part, read_char(parser));
}

static void scan_dollar(struct builder *builder, bool quoted)
{
	struct parser *parser = builder->parser;
	if (accept_char(parser, '{')) {
		scan_braces(builder, quoted);
	} else if (accept_char(parser, '(')) {
		bool arithmetic = accept_char(parser, '(');
		struct part *part = add_part(builder, arithmetic ? PART_ARITHMETIC : PART_COMMAND, quoted);
		if (arithmetic)
			part->operand = scan_parts(parser, IN_ARITHMETIC, true);
		else
			part->command = parse_substitution(parser);
	} else if (starts_parameter(peek_char(parser))) {
		struct part *part = add_part(builder, PART_PARAMETER, quoted);
		part->text = scan_name(builder, false);
	} else {
		add_char(builder, '$', quoted);
	}
}

/* Reads whatever closes the context, if it is next. `depth` counts the open parentheses of a sum. */
static bool accept_end(struct parser *parser, enum context context, int depth)
{
	switch (context) {
	case IN_WORD:
		return ends_word(peek_char(parser));
	case IN_DOUBLE_QUOTES:
		return accept_char(parser, '"');
	case IN_BRACES:
		return accept_char(parser, '}');
	case IN_ARITHMETIC:
		if (depth > 0 || !accept_char(parser, ')'))
			return false;
		if (!accept_char(parser, ')'))
			syntax_error(parser->input->line, "missing closing ))");
		return true;
	default:
		return peek_char(parser) == END_OF_INPUT;
	}
}

static void scan(struct builder *builder, enum context context, bool quoted)
{
	static const char *const unclosed[] = {
		[IN_DOUBLE_QUOTES] = "missing closing \"",
		[IN_BRACES] = "missing closing }",
		[IN_ARITHMETIC] = "missing closing ))",
	};
	struct parser *parser = builder->parser;
	int line = parser->input->line;
	check_nesting();
	for (int depth = 0; !accept_end(parser, context, depth);) {
		int c = read_char(parser);
		depth += (c == '(') - (c == ')');
		if (c == END_OF_INPUT)
			syntax_error(line, unclosed[context]);
		else if (c == '\\')
			scan_backslash(builder, context, quoted);
		else if (c == '\'' && !quoted)
			scan_single_quotes(builder);
		else if (c == '"' && context != IN_TEMPLATE)
			scan_double_quotes(builder);
		else if (c == '$' && !parser->in_delimiter)
			scan_dollar(builder, quoted);
		else if (c == '`' && !parser->in_delimiter)
			scan_backquotes(builder, quoted);
		else
			add_char(builder, c, quoted);
	}
}

struct part *scan_word(struct parser *parser)
{
	return scan_parts(parser, IN_WORD, false);
}

/* Scans a here-document or a prompt, in which expansions work but quotes are ordinary. */
struct part *scan_template(struct tree *tree, const char *text, int line)
{
	struct input input = input_from_string(text, line);
	struct parser parser = { .input = &input, .tree = tree };
	return scan_parts(&parser, IN_TEMPLATE, true);
}

bool word_is_assignment(const struct word *word)
{
	const struct part *part = word->parts;
	size_t length = name_length(part->text);
	return part->kind == PART_TEXT && !part->quoted && length > 0 && part->text[length] == '=';
}
