/*
 * find's expression is a tree: main.c parses its operators and walks the files, primaries.c has its leaves.
 */
#pragma once

#include <stdbool.h>
#include <util/run.h>
#include <util/walk.h>

struct node {
	bool (*holds)(struct node *node, const struct visit *visit);
	struct node *left, *right; /* of an operator; batches are chained through `right` */
	const char *text;          /* a primary's operand as written */
	char relation;             /* the '+', '-' or '/' before a number */
	long long number, unit;
	int flags;
	struct timespec time;
	struct batch command;
};

struct settings {
	long long min_depth, max_depth;
	bool contents_first; /* -depth */
	bool one_volume;     /* -xdev */
	bool has_action;     /* if not, -print is implied */
	bool runs_commands;  /* -exec or -ok */
	bool pruned;         /* -prune was reached for the present file */
};

extern struct settings settings;

/* Consumes a primary and its operands from the NULL-terminated *words. */
struct node *parse_primary(char ***words);

/* Runs what `-exec ... {} +` still holds. */
void finish_batches(void);
