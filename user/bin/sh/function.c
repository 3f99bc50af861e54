/* Shell functions, and the local variables of their calls. */
#include "execute.h"
#include "variables.h"

#include <stdlib.h>
#include <string.h>

struct function {
	struct function *next;
	const struct node *definition; /* holds a reference to its tree */
};

struct call {
	struct call *caller;
	struct tree *tree; /* a reference, as the function may be redefined while it runs */
	struct shadows locals;
	struct parameters caller_parameters;
	int caller_loop_depth;
};

static struct function *functions;
static struct call *current_call;

static struct function **find(const char *name)
{
	struct function **link = &functions;
	while (*link && strcmp((*link)->definition->name, name) != 0)
		link = &(*link)->next;
	return link;
}

struct function *function_find(const char *name)
{
	return *find(name);
}

void function_remove(const char *name)
{
	struct function **link = find(name), *function = *link;
	if (!function)
		return;
	*link = function->next;
	tree_release(function->definition->tree);
	free(function);
}

void function_define(const struct node *definition)
{
	struct function *function = heap_allocate(sizeof(*function));
	definition->tree->references++;
	function_remove(definition->name);
	*function = (struct function){ functions, definition };
	functions = function;
}

struct list function_names(void)
{
	struct list names = { 0 };
	for (const struct function *function = functions; function; function = function->next)
		list_add(&names, scratch_join(function->definition->name, "", ""));
	return names;
}

static void leave_call(void *argument)
{
	struct call *call = argument;
	variables_restore(&call->locals);
	free(parameters.storage);
	parameters = call->caller_parameters;
	shell.loop_depth = call->caller_loop_depth;
	current_call = call->caller;
	tree_release(call->tree);
}

void function_call(const struct function *function, char **arguments, int count)
{
	struct scope scope = scope_begin();
	struct call call = { current_call, function->definition->tree, { 0 }, parameters, shell.loop_depth };
	scope_defer(leave_call, &call);
	call.tree->references++;
	current_call = &call;
	parameters = (struct parameters){ arguments, count, NULL };
	shell.loop_depth = 0;
	run(function->definition->body, false);
	shell.jump = JUMP_NONE;
	scope_end(scope);
}

void function_make_local(const char *name)
{
	if (!current_call)
		fail("local: not in a function");
	variable_shadow(&current_call->locals, name);
}
