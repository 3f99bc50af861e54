/*
 * Errors that abandon a command.
 *
 * A syntax error or a lack of memory can be found a hundred calls deep in a recursive walk, and
 * the answer is always the same: give up the whole command. So fail() does not return. It jumps
 * to the innermost attempt(), such as the one around each command typed at the prompt, or exits
 * if there is none. Nothing leaks, because whatever must be freed or undone belongs to a scope.
 */
#include "memory.h"
#include "shell.h"
#include "signals.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MESSAGE_SIZE = 512, STACK_BUDGET = 512 * 1024 };

struct landing {
	struct landing *outer;
	struct scope scope;
	jmp_buf registers;
};

static struct landing *innermost;

/* Uses only the stack, so that it works with no memory left, and in a vfork child. */
static void report(const char *format, va_list arguments)
{
	char message[MESSAGE_SIZE];
	if (shell.line)
		snprintf(message, sizeof(message) / 2, "%s: line %d: ", shell.source, shell.line);
	else
		snprintf(message, sizeof(message) / 2, "%s: ", shell.source);
	size_t length = strlen(message);
	vsnprintf(message + length, sizeof(message) - length, format, arguments);
	length = strlen(message);
	message[length] = '\n';
	write_all(STDERR_FILENO, message, length + 1);
}

/* Reports an error, and carries on. */
void error_print(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	report(format, arguments);
	va_end(arguments);
}

/* Reports an error, and abandons the command. */
void fail(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	report(format, arguments);
	va_end(arguments);
	abandon(STATUS_ERROR);
}

void abandon(int status)
{
	if (!innermost)
		shell_exit(status);
	/* Before the jump, as the undo actions use variables of the functions that it leaves. */
	scope_end(innermost->scope);
	shell.status = status;
	longjmp(innermost->registers, 1);
}

/* Runs `action` in a scope of its own. Returns false if it was abandoned. */
bool attempt(void (*action)(void *), void *argument)
{
	struct landing landing = { .outer = innermost, .scope = scope_begin() };
	const struct shell before = shell;
	if (setjmp(landing.registers)) {
		innermost = landing.outer;
		shell.source = before.source;
		shell.loop_depth = before.loop_depth;
		shell.tested = before.tested;
		shell.jump = JUMP_NONE;
		return false;
	}
	innermost = &landing;
	action(argument);
	innermost = landing.outer;
	scope_end(landing.scope);
	return true;
}

/* From now on an error ends the process: a subshell must not return to its parent's prompt. */
void attempts_forget(void)
{
	innermost = NULL;
}

/* Every recursion calls this, so that deep nesting is an error before it overflows the stack. */
void check_nesting(void)
{
	static uintptr_t top;
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	if (here > top)
		top = here;
	if (top - here > STACK_BUDGET)
		fail("nested too deeply");
}
