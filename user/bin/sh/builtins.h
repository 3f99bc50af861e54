/* The commands that are part of the shell. Each gets the arguments after its name. */
#pragma once

#include "memory.h"
#include "shell.h"

struct builtin {
	const char *name;
	int (*run)(char **arguments); /* returns the status, or calls fail() */
	bool special; /* POSIX's term: its errors end a script, and assignments before it stay */
};

/* builtins.c */
extern const struct builtin builtins[];
const struct builtin *builtin_find(const char *name);
void builtin_run(const struct builtin *builtin, char **arguments, bool special);
int builtin_option(char ***arguments, const char *command, const char *letters);
int builtin_count(const char *command, const char *text);
int builtin_exec(char **arguments);

/* builtin_variables.c */
int builtin_export(char **arguments);
int builtin_local(char **arguments);
int builtin_read(char **arguments);
int builtin_readonly(char **arguments);
int builtin_set(char **arguments);
int builtin_shift(char **arguments);
int builtin_unset(char **arguments);

/* builtin_files.c */
void working_directory_init(void);
int builtin_cd(char **arguments);
int builtin_pwd(char **arguments);
int builtin_umask(char **arguments);

/* builtin_jobs.c */
int builtin_bg(char **arguments);
int builtin_fg(char **arguments);
int builtin_jobs(char **arguments);
int builtin_kill(char **arguments);
int builtin_trap(char **arguments);
int builtin_wait(char **arguments);

/* history.c */
int builtin_history(char **arguments);
