/* The syntax tree: commands are made of words, and words of parts. */
#pragma once

#include "input.h"
#include "memory.h"

enum part_kind { PART_TEXT, PART_PARAMETER, PART_COMMAND, PART_ARITHMETIC };

/* The word a"$b"$(c) has three parts. Quotes are gone by now; each part knows if it was in them. */
struct part {
	struct part *next;
	enum part_kind kind;
	bool quoted;
	char operation;       /* in ${...}: one of - = ? + % #, or OPERATION_LENGTH, or 0 */
	bool colon;           /* as in ${x:-y}: an empty value counts as unset */
	bool longest;         /* %% or ## */
	const char *text;     /* the text, or the parameter's name */
	struct part *operand; /* the y of ${x:-y}, or the inside of $((...)) */
	struct node *command; /* the inside of $(...) */
};

enum { OPERATION_LENGTH = 'L' };

struct word {
	struct word *next;
	struct part *parts;
};

enum redirect_kind {
	REDIRECT_READ,       /* < */
	REDIRECT_WRITE,      /* > */
	REDIRECT_OVERWRITE,  /* >| */
	REDIRECT_APPEND,     /* >> */
	REDIRECT_READ_WRITE, /* <> */
	REDIRECT_DUPLICATE,  /* <& and >& */
	REDIRECT_HERE,       /* << and <<- */
};

struct redirect {
	struct redirect *next;
	enum redirect_kind kind;
	int fd;
	struct part *target; /* a file, a descriptor, or the text of a here-document */
};

enum node_kind {
	NODE_SIMPLE,     /* assignments words */
	NODE_PIPELINE,   /* body | body->next | ... */
	NODE_NOT,        /* ! body */
	NODE_AND_OR,     /* body && body->next || ... */
	NODE_SEQUENCE,   /* body; body->next; ... */
	NODE_BACKGROUND, /* body & */
	NODE_GROUP,      /* { body; } */
	NODE_SUBSHELL,   /* (body) */
	NODE_IF,         /* if condition; then body; else otherwise; fi */
	NODE_WHILE,      /* while condition; do body; done */
	NODE_UNTIL,      /* until condition; do body; done */
	NODE_FOR,        /* for name in words; do body; done */
	NODE_CASE,       /* case words in body body->next ... esac */
	NODE_CASE_ITEM,  /* words) body;; */
	NODE_FUNCTION,   /* name() body */
};

struct node {
	enum node_kind kind;
	int line;
	struct node *next;
	bool after_or; /* in NODE_AND_OR: follows || rather than && */
	struct node *condition, *body, *otherwise;
	struct word *assignments, *words;
	struct redirect *redirects;
	const char *name;
	const char *text;  /* as it was typed, for `jobs`; only in an interactive shell */
	struct tree *tree; /* of NODE_FUNCTION: the tree that it is in */
};

/* Owns the nodes of one complete command. The functions that it defines keep it alive. */
struct tree {
	struct arena arena;
	int references;
};

/* The results of both last until the scope ends. */
bool parse_next_command(struct input *input, struct node **command);
struct part *parse_template(const char *text);

void tree_release(void *tree);
bool word_is_assignment(const struct word *word);
