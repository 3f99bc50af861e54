/*
 * A simple command: expand its words, redirect, assign, and run what the first word names.
 *
 * All but the last step happen in the shell itself, and are undone when the command's scope ends.
 * Built-ins and functions need that anyway, and it leaves the child that runs a program so little
 * to do that it can be made with vfork.
 */
#include "builtins.h"
#include "execute.h"
#include "expand.h"
#include "signals.h"
#include "variables.h"

#include <string.h>

/* After these, name=$value is expanded as an assignment is: not split, and not a pattern. */
static bool declares_variables(const char *name)
{
	return strcmp(name, "export") == 0 || strcmp(name, "readonly") == 0 || strcmp(name, "local") == 0;
}

static struct list expand_arguments(const struct word *word)
{
	struct list arguments = { 0 };
	for (; word; word = word->next) {
		if (arguments.count && word_is_assignment(word) && declares_variables(arguments.items[0]))
			list_add(&arguments, expand_assignment(word->parts));
		else
			expand_fields(word->parts, &arguments);
	}
	return arguments;
}

/* Returns the assignments as made. Temporary ones last until the scope ends. */
static struct list assign_all(const struct word *word, bool temporary, int flags)
{
	struct list made = { 0 };
	struct shadows *shadows = NULL;
	if (word && temporary) {
		shadows = scratch_allocate(sizeof(*shadows));
		scope_defer(variables_restore, shadows);
	}
	for (; word; word = word->next) {
		char *assignment = expand_assignment(word->parts);
		if (shadows)
			variable_shadow(shadows, assignment);
		variable_assign(assignment, flags);
		list_add(&made, assignment);
	}
	return made;
}

/* For `set -x`. */
static void trace(int fd, const struct list *assignments, const struct list *arguments)
{
	struct buffer line = { 0 };
	buffer_add_text(&line, expand_prompt("PS4"));
	for (size_t i = 0; i < assignments->count + arguments->count; i++) {
		if (i > 0)
			buffer_add(&line, ' ');
		buffer_add_text(&line, i < assignments->count ? assignments->items[i]
		                                              : arguments->items[i - assignments->count]);
	}
	buffer_add(&line, '\n');
	write_all(fd, line.text, line.length);
}

/* Steps over any `command` and `command -p` at the start. Returns whether there were any. */
static bool skip_command_prefix(struct list *arguments, bool *default_path)
{
	bool skipped = false;
	while (arguments->count > 1 && strcmp(arguments->items[0], "command") == 0) {
		char **rest = arguments->items + 1;
		bool has_p = strcmp(*rest, "-p") == 0;
		rest += has_p;
		if (*rest && strcmp(*rest, "--") == 0)
			rest++;
		else if (*rest && **rest == '-')
			break; /* -v or -V, which the built-in answers */
		*default_path |= has_p;
		arguments->count -= rest - arguments->items;
		arguments->items = rest;
		skipped = true;
	}
	return skipped;
}

void run_simple(const struct node *node, bool last)
{
	shell.substitution_status = 0;
	const struct list written = expand_arguments(node->words);
	signals_check_interrupt(); /* expansion can be slow: ^C during `rm *` must not let rm start */
	struct list arguments = written;
	bool default_path = false, plain = skip_command_prefix(&arguments, &default_path);

	const char *name = arguments.count ? arguments.items[0] : NULL;
	const struct builtin *builtin = name ? builtin_find(name) : NULL;
	bool special = builtin && builtin->special && !plain;
	const struct function *function = name && !special && !plain ? function_find(name) : NULL;
	bool is_exec = builtin && builtin->run == builtin_exec && !function;

	bool permanent = is_exec && arguments.count == 1;
	if (!redirect_all(node->redirects, permanent)) {
		if (special)
			abandon(STATUS_ERROR);
		shell.status = STATUS_ERROR;
		return;
	}
	bool temporary = name && (!special || (is_exec && arguments.count > 1));
	struct list assignments = assign_all(node->assignments, temporary, temporary ? VARIABLE_EXPORTED : 0);
	if (options.trace)
		trace(redirect_original_stderr(node->redirects), &assignments, &written);

	if (!name)
		shell.status = shell.substitution_status;
	else if (function)
		function_call(function, arguments.items + 1, arguments.count - 1);
	else if (builtin)
		builtin_run(builtin, arguments.items, special);
	else
		program_run(arguments.items, default_path ? DEFAULT_PATH : command_path(), node->text, last);
}
