/*
 * The shell's state, and how it reports errors.
 *
 * A command passes through these files in order:
 *
 *   input.c                      characters, from a string, a file or the line editor (editor.c)
 *   lexer.c, word.c, parser.c    a syntax tree
 *   execute.c, command.c         a walk over the tree, which for each simple command uses
 *   expand.c, redirect.c         to make its arguments and descriptors, and then
 *   builtins.c or process.c      to run it; jobs.c waits for it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

enum {
	STATUS_ERROR = 2,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL = 128, /* plus the signal's number */
	STATUS_MASK = 255,
};

/* Scripts may name descriptors 0 to 9. The shell keeps its own above them. */
enum { FIRST_PRIVATE_FD = 10 };

/* While one of these is under way, commands are skipped until the loop or function it aims at. */
enum jump { JUMP_NONE, JUMP_BREAK, JUMP_CONTINUE, JUMP_RETURN };

struct shell {
	const char *name; /* $0 */
	int pid;          /* $$ */
	int status;       /* $? */
	int background;   /* $!, or 0 */
	bool interactive; /* false in subshells */

	const char *source; /* the place that error messages name */
	int line;

	enum jump jump;
	int jump_loops; /* how many loops the break or continue has yet to reach */
	int loop_depth;
	bool tested; /* something is about to test the status, so `set -e` does not apply */

	int substitution_status; /* of the last $(...) in this command */
	bool output_failed;      /* output_print() could not write */
};

struct options {
	bool export_all, no_clobber, exit_on_error, no_glob, interactive;
	bool monitor, no_execute, no_unset, trace;
};

/* The options that only the command line can give. */
struct startup {
	bool command_string, from_stdin, login, monitor_given;
};

extern struct shell shell;
extern struct options options;

/* options.c */
char **options_parse(char **arguments, struct startup *startup);
void options_apply(void);
const char *options_letters(void);

/* error.c */
PRINTF_LIKE void error_print(const char *format, ...);
__attribute__((noreturn)) PRINTF_LIKE void fail(const char *format, ...);
__attribute__((noreturn)) void abandon(int status);
bool attempt(void (*action)(void *), void *argument);
void attempts_forget(void);
void check_nesting(void);

/* output.c */
bool write_all(int fd, const char *bytes, size_t length);
void print_text(const char *text);
PRINTF_LIKE void output_print(const char *format, ...);
void print_to_stderr(const char *text);
const char *quote(const char *text);
const char *number_text(long long number);
