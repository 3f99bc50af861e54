/*
 * Cuts the input into tokens: words, operators and newlines.
 *
 * The parser looks at most one token ahead. Reserved words such as `if` are plain words here,
 * because only the parser knows whether a command could start at that point.
 */
#include "parser.h"

#include <ctype.h>
#include <string.h>

struct here_document {
	struct here_document *next;
	struct redirect *redirect;
	const char *delimiter;
	bool strip_tabs, quoted;
};

/* Every prefix of an operator is an operator too, so the longest can be found a character at a time. */
static const char *const operators[] = { "(", ")",  ";",  ";;", "&",  "&&", "|",  "||", "<",
	                                 ">", ">>", ">|", "<>", "<&", ">&", "<<", "<<-" };

void syntax_error(int line, const char *cause)
{
	shell.line = line;
	fail("syntax error: %s", cause);
}

void unexpected_token(struct parser *parser, const char *expected)
{
	const struct token *token = peek_token(parser);
	const char *found = *token->text ? quote(token->text) : "word";
	if (token->kind == TOKEN_END)
		found = "end of file";
	else if (token->kind == TOKEN_NEWLINE)
		found = "newline";
	found = scratch_join("unexpected ", found, "");
	syntax_error(token->line, expected ? scratch_join(found, ", expected ", expected) : found);
}

/* Returns the next character that is not part of a line continuation (backslash, newline). */
int peek_char(struct parser *parser)
{
	while (!parser->held_backslash && input_peek(parser->input) == '\\') {
		input_read(parser->input);
		if (input_peek(parser->input) == '\n')
			input_read(parser->input);
		else
			parser->held_backslash = true;
	}
	return parser->held_backslash ? '\\' : input_peek(parser->input);
}

/* Reads a character where there are no line continuations, such as in single quotes. */
int read_raw_char(struct parser *parser)
{
	int c = parser->held_backslash ? '\\' : input_read(parser->input);
	parser->held_backslash = false;
	if (shell.interactive && c != END_OF_INPUT)
		buffer_add(&parser->transcript, c);
	return c;
}

int read_char(struct parser *parser)
{
	peek_char(parser);
	return read_raw_char(parser);
}

bool accept_char(struct parser *parser, int c)
{
	if (peek_char(parser) != c)
		return false;
	read_raw_char(parser);
	return true;
}

/* Reads the delimiter after <<. The text itself is filled in when the line ends. */
void await_here_document(struct parser *parser, struct redirect *redirect, bool strip_tabs)
{
	struct here_document *document = scratch_allocate(sizeof(*document));
	struct buffer delimiter = { 0 };
	parser->in_delimiter = true;
	for (const struct part *part = parse_word(parser)->parts; part; part = part->next) {
		buffer_add_text(&delimiter, part->text);
		document->quoted |= part->quoted;
	}
	parser->in_delimiter = false;
	document->delimiter = buffer_text(&delimiter);
	document->redirect = redirect;
	document->strip_tabs = strip_tabs;

	struct here_document **link = &parser->waiting;
	while (*link)
		link = &(*link)->next;
	*link = document;
}

/* Adds a line to `text`. Returns false at the delimiter or the end of the input. */
static bool read_here_line(struct parser *parser, const struct here_document *document, struct buffer *text)
{
	size_t start = text->length;
	int c = read_raw_char(parser);
	while (document->strip_tabs && c == '\t')
		c = read_raw_char(parser);
	for (; c != '\n' && c != END_OF_INPUT; c = read_raw_char(parser)) {
		buffer_add(text, c);
		if (c == '\\' && !document->quoted && input_peek(parser->input) != END_OF_INPUT)
			buffer_add(text, read_raw_char(parser));
		/* A line continuation with nothing before it: the delimiter may still follow. */
		if (text->length == start + 2 && strcmp(buffer_text(text) + start, "\\\n") == 0)
			text->length = start;
	}
	if (strcmp(buffer_text(text) + start, document->delimiter) == 0) {
		text->length = start;
		return false;
	}
	if (c == '\n')
		buffer_add(text, c);
	return c == '\n';
}

static void read_here_documents(struct parser *parser)
{
	for (; parser->waiting; parser->waiting = parser->waiting->next) {
		const struct here_document *document = parser->waiting;
		struct buffer text = { 0 };
		int line = parser->input->line;
		parser->input->in_here_document = true;
		while (read_here_line(parser, document, &text))
			continue;
		parser->input->in_here_document = false;
		if (document->quoted) {
			struct part *part = arena_allocate(&parser->tree->arena, sizeof(*part));
			part->text = arena_copy(&parser->tree->arena, buffer_text(&text), text.length);
			part->quoted = true;
			document->redirect->target = part;
		} else {
			document->redirect->target = scan_template(parser->tree, buffer_text(&text), line);
		}
	}
}

/* Returns the operator that is `start` followed by `c`, or NULL. */
static const char *longer_operator(const char *start, int c)
{
	size_t length = strlen(start);
	for (size_t i = 0; i < COUNT_OF(operators); i++) {
		const char *text = operators[i];
		if (strncmp(text, start, length) == 0 && text[length] == c && text[length + 1] == '\0')
			return text;
	}
	return NULL;
}

static void scan_operator(struct parser *parser, struct token *token)
{
	const char *longer;
	token->text = "";
	while ((longer = longer_operator(token->text, peek_char(parser)))) {
		token->text = longer;
		read_char(parser);
	}
	token->kind = strchr("<>", token->text[0]) ? TOKEN_REDIRECT : TOKEN_OPERATOR;
}

static void scan_word_token(struct parser *parser, struct token *token)
{
	token->kind = TOKEN_WORD;
	token->parts = scan_word(parser);
	const struct part *part = token->parts;
	if (part->kind != PART_TEXT || part->quoted || part->next)
		return;
	token->text = part->text;
	int c = peek_char(parser);
	if (isdigit((unsigned char)part->text[0]) && !part->text[1] && (c == '<' || c == '>')) {
		token->fd = part->text[0] - '0';
		scan_operator(parser, token);
	}
}

static struct token scan_token(struct parser *parser)
{
	while (accept_char(parser, ' ') || accept_char(parser, '\t'))
		continue;
	if (peek_char(parser) == '#') {
		while (input_peek(parser->input) != '\n' && read_raw_char(parser) != END_OF_INPUT)
			continue;
	}
	struct token token = { .text = "", .fd = -1, .line = parser->input->line };
	if (!parser->input->prompts)
		shell.line = token.line;
	token.start = parser->transcript.length;
	if (peek_char(parser) == END_OF_INPUT) {
		token.kind = TOKEN_END;
	} else if (accept_char(parser, '\n')) {
		token.kind = TOKEN_NEWLINE;
		read_here_documents(parser);
	} else if (ends_word(peek_char(parser))) {
		scan_operator(parser, &token);
	} else {
		scan_word_token(parser, &token);
	}
	return token;
}

const struct token *peek_token(struct parser *parser)
{
	if (!parser->have_token) {
		parser->token = scan_token(parser);
		parser->have_token = true;
	}
	return &parser->token;
}

struct token read_token(struct parser *parser)
{
	peek_token(parser);
	parser->have_token = false;
	parser->accepted = parser->transcript.length;
	return parser->token;
}

/* Is the next token this operator or reserved word? */
bool at_token(struct parser *parser, const char *text)
{
	const char *next = peek_token(parser)->text;
	return *next == *text && strcmp(next, text) == 0;
}

bool accept_token(struct parser *parser, const char *text)
{
	if (!at_token(parser, text))
		return false;
	read_token(parser);
	return true;
}

void expect_token(struct parser *parser, const char *text)
{
	if (!accept_token(parser, text))
		unexpected_token(parser, quote(text));
}

void skip_newlines(struct parser *parser)
{
	while (peek_token(parser)->kind == TOKEN_NEWLINE)
		read_token(parser);
}
