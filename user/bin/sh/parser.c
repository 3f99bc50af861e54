/*
 * A recursive-descent parser, with one function for each rule:
 *
 *   list      = and-or { (";" | "&" | newline) and-or }
 *   and-or    = pipeline { ("&&" | "||") pipeline }
 *   pipeline  = ["!"] command { "|" command }
 *   command   = compound { redirect } | name "(" ")" command | simple
 *   simple    = { assignment | redirect } { word | redirect }
 *
 * The compound commands are in compound.c. Repetition makes a linked list and not a deeper tree,
 * so only real nesting costs stack.
 */
#include "parser.h"
#include "variables.h"

#include <stdlib.h>
#include <string.h>

enum { JOB_TEXT_LIMIT = 200 };

static struct node *parse_command(struct parser *parser);

void tree_release(void *argument)
{
	struct tree *tree = argument;
	if (--tree->references > 0)
		return;
	arena_free(&tree->arena);
	free(tree);
}

static void release_if_made(void *argument)
{
	struct tree **tree = argument;
	if (*tree)
		tree_release(*tree);
}

/* Returns an empty tree, with one reference that the scope owns. */
static struct tree *new_tree(void)
{
	struct tree **tree = scratch_allocate(sizeof(*tree));
	scope_defer(release_if_made, tree);
	*tree = heap_allocate(sizeof(**tree));
	(*tree)->references = 1;
	return *tree;
}

struct node *new_node(struct parser *parser, enum node_kind kind)
{
	struct node *node = arena_allocate(&parser->tree->arena, sizeof(*node));
	node->kind = kind;
	/* A command typed at the prompt has no line number worth reporting. */
	node->line = parser->input->prompts ? 0 : parser->token.line;
	return node;
}

static struct node *wrap(struct parser *parser, enum node_kind kind, struct node *body)
{
	struct node *node = new_node(parser, kind);
	node->body = body;
	return node;
}

/* Gives the node the text from `start` up to the last accepted token. */
static struct node *with_text(struct parser *parser, struct node *node, size_t start)
{
	if (shell.interactive) {
		size_t length = parser->accepted - start;
		node->text = arena_copy(&parser->tree->arena, parser->transcript.text + start,
		                        length < JOB_TEXT_LIMIT ? length : JOB_TEXT_LIMIT);
	}
	return node;
}

struct word *parse_word(struct parser *parser)
{
	if (peek_token(parser)->kind != TOKEN_WORD)
		unexpected_token(parser, "a word");
	struct word *word = arena_allocate(&parser->tree->arena, sizeof(*word));
	word->parts = read_token(parser).parts;
	return word;
}

static enum redirect_kind redirect_kind_of(const char *text)
{
	switch (text[1]) {
	case '<':
		return REDIRECT_HERE;
	case '>':
		return text[0] == '<' ? REDIRECT_READ_WRITE : REDIRECT_APPEND;
	case '&':
		return REDIRECT_DUPLICATE;
	case '|':
		return REDIRECT_OVERWRITE;
	default:
		return text[0] == '<' ? REDIRECT_READ : REDIRECT_WRITE;
	}
}

/* Stores any redirections at `link`, and returns the new end of that list. */
static struct redirect **parse_redirects(struct parser *parser, struct redirect **link)
{
	while (peek_token(parser)->kind == TOKEN_REDIRECT) {
		struct token token = read_token(parser);
		struct redirect *redirect = arena_allocate(&parser->tree->arena, sizeof(*redirect));
		redirect->kind = redirect_kind_of(token.text);
		redirect->fd = token.fd >= 0 ? token.fd : token.text[0] == '>';
		if (redirect->kind == REDIRECT_HERE)
			await_here_document(parser, redirect, token.text[2] == '-');
		else
			redirect->target = parse_word(parser)->parts;
		*link = redirect;
		link = &redirect->next;
	}
	return link;
}

/* Turns `node`, so far a command of one word, into the definition of a function. */
static void parse_function(struct parser *parser, struct node *node, const char *name)
{
	expect_token(parser, ")");
	if (!is_name(name))
		syntax_error(parser->token.line, "bad function name");
	skip_newlines(parser);
	node->kind = NODE_FUNCTION;
	node->name = name;
	node->tree = parser->tree;
	node->body = parse_command(parser);
}

static struct node *parse_simple(struct parser *parser)
{
	struct node *node = new_node(parser, NODE_SIMPLE);
	const char *first = peek_token(parser)->text;
	struct word **assignments = &node->assignments, **words = &node->words;
	struct redirect **redirects = parse_redirects(parser, &node->redirects);
	while (peek_token(parser)->kind == TOKEN_WORD) {
		struct word *word = parse_word(parser);
		if (!node->words && word_is_assignment(word)) {
			*assignments = word;
			assignments = &word->next;
		} else {
			*words = word;
			words = &word->next;
		}
		redirects = parse_redirects(parser, redirects);
	}
	if (node->assignments || node->redirects)
		return node;
	if (!node->words)
		unexpected_token(parser, "a command");
	if (!node->words->next && accept_token(parser, "("))
		parse_function(parser, node, first);
	return node;
}

static bool at_end_of_list(struct parser *parser)
{
	static const char *const closers[] = { ")",    ";;", "}",  "then", "elif",
		                               "else", "fi", "do", "done", "esac" };
	for (size_t i = 0; i < COUNT_OF(closers); i++) {
		if (at_token(parser, closers[i]))
			return true;
	}
	return peek_token(parser)->kind == TOKEN_END;
}

static struct node *parse_command(struct parser *parser)
{
	check_nesting();
	if (at_end_of_list(parser) || at_token(parser, "!"))
		unexpected_token(parser, "a command");
	size_t start = peek_token(parser)->start;
	struct node *node = parse_compound(parser);
	if (node)
		parse_redirects(parser, &node->redirects);
	else
		node = parse_simple(parser);
	return with_text(parser, node, start);
}

static struct node *parse_pipeline(struct parser *parser)
{
	bool negated = accept_token(parser, "!");
	size_t start = peek_token(parser)->start;
	struct node *node = parse_command(parser);
	for (struct node *last = node; accept_token(parser, "|"); last = last->next) {
		skip_newlines(parser);
		last->next = parse_command(parser);
	}
	if (node->next)
		node = with_text(parser, wrap(parser, NODE_PIPELINE, node), start);
	return negated ? wrap(parser, NODE_NOT, node) : node;
}

static struct node *parse_and_or(struct parser *parser)
{
	size_t start = peek_token(parser)->start;
	struct node *node = parse_pipeline(parser);
	for (struct node *last = node; at_token(parser, "&&") || at_token(parser, "||"); last = last->next) {
		bool after_or = read_token(parser).text[0] == '|';
		skip_newlines(parser);
		last->next = parse_pipeline(parser);
		last->next->after_or = after_or;
	}
	if (node->next)
		node = wrap(parser, NODE_AND_OR, node);
	if (at_token(parser, "&"))
		node = wrap(parser, NODE_BACKGROUND, with_text(parser, node, start));
	return node;
}

/* Returns NULL if there are no commands. With `one_line`, a newline ends the sequence. */
static struct node *parse_sequence(struct parser *parser, bool one_line)
{
	struct node *first = NULL, **link = &first;
	bool separated = true;
	while (separated) {
		if (!one_line)
			skip_newlines(parser);
		if (peek_token(parser)->kind == TOKEN_NEWLINE || at_end_of_list(parser))
			break;
		*link = parse_and_or(parser);
		link = &(*link)->next;
		separated = accept_token(parser, ";") || accept_token(parser, "&") ||
		            peek_token(parser)->kind == TOKEN_NEWLINE;
	}
	return first && first->next ? wrap(parser, NODE_SEQUENCE, first) : first;
}

struct node *parse_list(struct parser *parser)
{
	return parse_sequence(parser, false);
}

/* Parses what follows "$(". The lexer calls this in the middle of a token. */
struct node *parse_substitution(struct parser *parser)
{
	struct here_document *waiting = parser->waiting;
	parser->waiting = NULL;
	struct node *node = parse_list(parser);
	expect_token(parser, ")");
	parser->waiting = waiting;
	return node;
}

struct node *parse_backquoted(struct tree *tree, const char *text, int line)
{
	struct input input = input_from_string(text, line);
	struct parser parser = { .input = &input, .tree = tree };
	struct node *node = parse_list(&parser);
	if (peek_token(&parser)->kind != TOKEN_END)
		unexpected_token(&parser, NULL);
	return node;
}

/* Parses up to the first newline that completes a command (NULL if blank). False at the end. */
bool parse_next_command(struct input *input, struct node **command)
{
	struct parser parser = { .input = input, .tree = new_tree() };
	struct scope scope = scope_begin();
	input->continuing = false;
	*command = parse_sequence(&parser, true);
	enum token_kind end = peek_token(&parser)->kind;
	if (end != TOKEN_NEWLINE && end != TOKEN_END)
		unexpected_token(&parser, NULL);
	scope_end(scope);
	return *command || end == TOKEN_NEWLINE;
}

struct part *parse_template(const char *text)
{
	return scan_template(new_tree(), text, shell.line);
}
