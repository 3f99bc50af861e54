/* Walks the syntax tree: sequences, conditions and loops. */
#include "execute.h"
#include "expand.h"
#include "signals.h"
#include "variables.h"

#include <string.h>

/* Runs a command whose failure is an answer, which `set -e` must let pass. */
static bool succeeds(const struct node *node)
{
	bool tested = shell.tested;
	shell.tested = true;
	run(node, false);
	shell.tested = tested;
	return shell.status == 0;
}

static void run_not(const struct node *node)
{
	bool success = succeeds(node->body);
	if (!shell.jump)
		shell.status = success;
}

static void run_and_or(const struct node *node, bool last)
{
	for (const struct node *item = node->body; item && !shell.jump; item = item->next) {
		if (item != node->body && item->after_or == (shell.status == 0))
			continue;
		if (item->next)
			succeeds(item);
		else
			run(item, last);
	}
}

static void run_sequence(const struct node *node, bool last)
{
	for (const struct node *item = node->body; item && !shell.jump; item = item->next)
		run(item, last && !item->next);
}

static void run_if(const struct node *node, bool last)
{
	const struct node *branch = succeeds(node->condition) ? node->body : node->otherwise;
	if (!shell.jump)
		run(branch, last);
}

/* Takes a break or continue that is aimed at this loop. Returns whether the loop goes on. */
static bool loop_goes_on(void)
{
	enum jump jump = shell.jump;
	if (jump == JUMP_NONE)
		return true;
	if (jump == JUMP_RETURN || --shell.jump_loops > 0)
		return false;
	shell.jump = JUMP_NONE;
	return jump == JUMP_CONTINUE;
}

static void run_while(const struct node *node)
{
	int status = 0;
	shell.loop_depth++;
	do {
		bool success = succeeds(node->condition);
		if (!shell.jump && success != (node->kind == NODE_WHILE))
			break;
		if (!shell.jump)
			run(node->body, false);
		status = shell.status;
	} while (loop_goes_on());
	shell.loop_depth--;
	shell.status = status;
}

static void run_for(const struct node *node)
{
	struct list values = { 0 };
	for (const struct word *word = node->words; word; word = word->next)
		expand_fields(word->parts, &values);
	if (values.count == 0)
		shell.status = 0;
	shell.loop_depth++;
	for (size_t i = 0; i < values.count; i++) {
		variable_set(node->name, values.items[i], 0);
		run(node->body, false);
		if (!loop_goes_on())
			break;
	}
	shell.loop_depth--;
}

static void run_case(const struct node *node, bool last)
{
	const char *subject = expand_string(node->words->parts);
	for (const struct node *item = node->body; item; item = item->next) {
		for (const struct word *word = item->words; word; word = word->next) {
			if (pattern_matches(expand_pattern(word->parts), subject, strlen(subject))) {
				run(item->body, last);
				return;
			}
		}
	}
	shell.status = 0;
}

static void exit_if_failed(void)
{
	if (shell.status != 0 && options.exit_on_error && !shell.tested && !shell.jump)
		shell_exit(shell.status);
}

/* These kinds run in the shell itself, and `set -e` has already judged the commands inside them. */
static void run_compound(const struct node *node, bool last)
{
	if (!redirect_all(node->redirects, false)) {
		shell.status = STATUS_ERROR;
		exit_if_failed();
		return;
	}
	switch (node->kind) {
	case NODE_NOT:
		run_not(node);
		break;
	case NODE_AND_OR:
		run_and_or(node, last);
		break;
	case NODE_SEQUENCE:
		run_sequence(node, last);
		break;
	case NODE_IF:
		run_if(node, last);
		break;
	case NODE_WHILE:
	case NODE_UNTIL:
		run_while(node);
		break;
	case NODE_FOR:
		run_for(node);
		break;
	case NODE_CASE:
		run_case(node, last);
		break;
	default:
		run(node->body, last);
	}
}

static void run_by_kind(const struct node *node, bool last)
{
	switch (node->kind) {
	case NODE_SIMPLE:
		run_simple(node, last);
		break;
	case NODE_PIPELINE:
		run_pipeline(node);
		break;
	case NODE_SUBSHELL:
		run_subshell(node, last);
		break;
	case NODE_BACKGROUND:
		run_in_background(node->body);
		break;
	case NODE_FUNCTION:
		function_define(node);
		shell.status = 0;
		break;
	default:
		run_compound(node, last);
		signals_run_traps(); /* an empty `case` has no command inside it to do this */
		return;
	}
	signals_run_traps();
	exit_if_failed();
}

/* NULL is the empty command, which succeeds. */
void run(const struct node *node, bool last)
{
	if (!node || (options.no_execute && !shell.interactive)) {
		shell.status = 0;
		return;
	}
	shell.line = node->line;
	check_nesting();
	struct scope scope = scope_begin();
	run_by_kind(node, last && !signals_have_traps());
	scope_end(scope);
}

/* Parses and runs one complete command. Returns false at the end of the input. */
bool run_next_command(struct input *input, bool last)
{
	struct scope scope = scope_begin();
	struct node *command;
	bool more = parse_next_command(input, &command);
	if (command)
		run(command, last && input_peek(input) == END_OF_INPUT);
	scope_end(scope);
	return more;
}

void run_input(struct input *input, bool last)
{
	while (!shell.jump && run_next_command(input, last))
		continue;
}

void run_string(const char *text, bool last)
{
	struct input input = input_from_string(text, shell.line);
	if (!text[strspn(text, " \t\n")])
		shell.status = 0;
	run_input(&input, last);
}

/* Runs a file in this shell, as the command `.` does. */
void run_script(const char *path)
{
	struct scope scope = scope_begin();
	struct input input;
	const char *source = shell.source;
	input_from_path(&input, path, STATUS_ERROR);
	shell.source = path;
	if (input_peek(&input) == END_OF_INPUT)
		shell.status = 0;
	run_input(&input, false);
	shell.source = source;
	if (shell.jump == JUMP_RETURN)
		shell.jump = JUMP_NONE;
	scope_end(scope);
}
