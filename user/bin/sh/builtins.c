/* The table of built-in commands, and those that steer the shell itself. */
#include "builtins.h"
#include "execute.h"
#include "jobs.h"
#include "signals.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Takes one option from *arguments and returns its letter, or 0 when the options end. */
int builtin_option(char ***arguments, const char *command, const char *letters)
{
	char *word = **arguments;
	if (!word || word[0] != '-' || !word[1])
		return 0;
	if (strcmp(word, "--") == 0) {
		++*arguments;
		return 0;
	}
	if (!strchr(letters, word[1]))
		fail("%s: unknown option -%c", command, word[1]);
	if (word[2])
		**arguments = scratch_join("-", word + 2, "");
	else
		++*arguments;
	return word[1];
}

int builtin_count(const char *command, const char *text)
{
	char *end;
	long long number = strtoll(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || number > INT_MAX)
		fail("%s: %s: bad number", command, text);
	return number;
}

static int builtin_true(char **arguments)
{
	(void)arguments;
	return 0;
}

static int builtin_false(char **arguments)
{
	(void)arguments;
	return 1;
}

static int leave_loops(const char *command, enum jump jump, const char *count)
{
	int loops = count ? builtin_count(command, count) : 1;
	if (loops == 0)
		fail("%s: the count must be at least 1", command);
	if (shell.loop_depth > 0) {
		shell.jump = jump;
		shell.jump_loops = loops < shell.loop_depth ? loops : shell.loop_depth;
	}
	return 0;
}

static int builtin_break(char **arguments)
{
	return leave_loops("break", JUMP_BREAK, *arguments);
}

static int builtin_continue(char **arguments)
{
	return leave_loops("continue", JUMP_CONTINUE, *arguments);
}

static int builtin_return(char **arguments)
{
	int status = *arguments ? builtin_count("return", *arguments) : shell.status;
	shell.jump = JUMP_RETURN;
	return status;
}

static int builtin_exit(char **arguments)
{
	int status = *arguments ? builtin_count("exit", *arguments) : status_before_trap();
	if (jobs_allow_exit())
		shell_exit(status);
	return 1;
}

static int builtin_eval(char **arguments)
{
	struct buffer text = { 0 };
	for (; *arguments; arguments++) {
		buffer_add_text(&text, *arguments);
		if (arguments[1])
			buffer_add(&text, ' ');
	}
	run_string(buffer_text(&text), false);
	return shell.status;
}

static int builtin_dot(char **arguments)
{
	const char *name = *arguments;
	if (!name)
		fail(".: needs a file; see `help .`");
	const char *file = strchr(name, '/') ? name : search_path(name, command_path(), R_OK);
	if (!file)
		fail(".: %s: not found on PATH", name);
	run_script(file);
	return shell.status;
}

/* With no command there is nothing left to do: run_simple() has made the redirections permanent. */
int builtin_exec(char **arguments)
{
	builtin_option(&arguments, "exec", "");
	if (!*arguments)
		return 0;
	bool monitor = options.monitor;
	job_control_stop();
	program_run(arguments, command_path(), NULL, true);
	if (monitor)
		job_control_start();
	abandon(shell.status);
}

static bool is_reserved_word(const char *name)
{
	static const char *const words[] = { "!",    "{",  "}",   "case", "do", "done", "elif",  "else",
		                             "esac", "fi", "for", "if",   "in", "then", "until", "while" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (strcmp(name, words[i]) == 0)
			return true;
	}
	return false;
}

static int describe(const char *name, const char *path, bool in_words)
{
	const struct builtin *builtin = builtin_find(name);
	const char *kind = NULL, *file = NULL;
	if (is_reserved_word(name))
		kind = "a shell keyword";
	else if (builtin && builtin->special)
		kind = "a special shell builtin";
	else if (function_find(name))
		kind = "a shell function";
	else if (builtin)
		kind = "a shell builtin";
	else
		kind = file = search_path(name, path, X_OK);

	if (kind && in_words)
		output_print("%s is %s\n", name, kind);
	else if (kind)
		output_print("%s\n", file ? file : name);
	else if (in_words)
		output_print("%s: not found\n", name);
	return kind ? 0 : STATUS_NOT_FOUND;
}

static int describe_all(char **names, const char *path, bool in_words)
{
	int status = 0;
	for (; *names; names++)
		status |= describe(*names, path, in_words);
	return status;
}

static int builtin_type(char **arguments)
{
	return describe_all(arguments, command_path(), true);
}

/* Only -v and -V get here; run_simple() sees to `command name`. */
static int builtin_command(char **arguments)
{
	const char *path = command_path();
	bool in_words = false;
	for (int option; (option = builtin_option(&arguments, "command", "pvV"));) {
		if (option == 'p')
			path = DEFAULT_PATH;
		in_words |= option == 'V';
	}
	return describe_all(arguments, path, in_words);
}

const struct builtin builtins[] = {
	{ ".", builtin_dot, true },
	{ ":", builtin_true, true },
	{ "bg", builtin_bg, false },
	{ "break", builtin_break, true },
	{ "cd", builtin_cd, false },
	{ "command", builtin_command, false },
	{ "continue", builtin_continue, true },
	{ "eval", builtin_eval, true },
	{ "exec", builtin_exec, true },
	{ "exit", builtin_exit, true },
	{ "export", builtin_export, true },
	{ "false", builtin_false, false },
	{ "fg", builtin_fg, false },
	{ "history", builtin_history, false },
	{ "jobs", builtin_jobs, false },
	{ "kill", builtin_kill, false },
	{ "local", builtin_local, true },
	{ "pwd", builtin_pwd, false },
	{ "read", builtin_read, false },
	{ "readonly", builtin_readonly, true },
	{ "return", builtin_return, true },
	{ "set", builtin_set, true },
	{ "shift", builtin_shift, true },
	{ "trap", builtin_trap, true },
	{ "true", builtin_true, false },
	{ "type", builtin_type, false },
	{ "umask", builtin_umask, false },
	{ "unset", builtin_unset, true },
	{ "wait", builtin_wait, false },
	{ NULL, NULL, false },
};

const struct builtin *builtin_find(const char *name)
{
	for (const struct builtin *builtin = builtins; builtin->name; builtin++) {
		if (*builtin->name == *name && strcmp(builtin->name, name) == 0)
			return builtin;
	}
	return NULL;
}

struct invocation {
	const struct builtin *builtin;
	char **arguments;
};

static void invoke(void *argument)
{
	const struct invocation *invocation = argument;
	shell.output_failed = false;
	int status = invocation->builtin->run(invocation->arguments + 1);
	shell.status = shell.output_failed ? 1 : status & STATUS_MASK;
	shell.output_failed = false;
}

/* An error in a built-in that is not special is only a status, as it would be in a program. */
void builtin_run(const struct builtin *builtin, char **arguments, bool special)
{
	struct invocation invocation = { builtin, arguments };
	if (special)
		invoke(&invocation);
	else if (!attempt(invoke, &invocation) && shell.status > STATUS_SIGNAL)
		abandon(shell.status); /* not an error but ^C or ^Z, which goes all the way to the prompt */
}
