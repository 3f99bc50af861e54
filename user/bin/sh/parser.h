/* What the lexer (lexer.c, word.c) and the parser (parser.c, compound.c) share. */
#pragma once

#include "shell.h"
#include "syntax.h"

enum token_kind { TOKEN_END, TOKEN_NEWLINE, TOKEN_OPERATOR, TOKEN_REDIRECT, TOKEN_WORD };

struct token {
	enum token_kind kind;
	const char *text;   /* the operator, or a word that has no quotes or expansions; else "" */
	struct part *parts; /* of a word */
	int fd;             /* the digit before a redirection, or -1 */
	int line;
	size_t start; /* in the transcript */
};

struct parser {
	struct input *input;
	struct tree *tree;
	bool held_backslash; /* read from the input in the search for a line continuation */
	bool in_delimiter;   /* reading the word after <<, in which $ and ` are ordinary */

	struct token token;
	bool have_token;
	struct here_document *waiting; /* their text starts after the next newline */

	struct buffer transcript; /* the characters read so far, if the shell is interactive */
	size_t accepted;          /* where in it the last accepted token ends */
};

/* lexer.c */
int peek_char(struct parser *parser);
int read_char(struct parser *parser);
int read_raw_char(struct parser *parser);
bool accept_char(struct parser *parser, int c);
const struct token *peek_token(struct parser *parser);
struct token read_token(struct parser *parser);
bool at_token(struct parser *parser, const char *text);
bool accept_token(struct parser *parser, const char *text);
void expect_token(struct parser *parser, const char *text);
void skip_newlines(struct parser *parser);
void await_here_document(struct parser *parser, struct redirect *redirect, bool strip_tabs);
__attribute__((noreturn)) void syntax_error(int line, const char *cause);
__attribute__((noreturn)) void unexpected_token(struct parser *parser, const char *expected);

/* word.c */
bool ends_word(int c);
struct part *scan_word(struct parser *parser);
struct part *scan_template(struct tree *tree, const char *text, int line);

/* parser.c */
struct node *new_node(struct parser *parser, enum node_kind kind);
struct word *parse_word(struct parser *parser);
struct node *parse_list(struct parser *parser);
struct node *parse_substitution(struct parser *parser);
struct node *parse_backquoted(struct tree *tree, const char *text, int line);

/* compound.c */
struct node *parse_compound(struct parser *parser);
