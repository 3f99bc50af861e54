/*
 * Running commands. The run_ functions leave their result in shell.status.
 *
 * `last` says that this process has nothing to do after the command. A program can then replace
 * the process instead of being started as its child, and a subshell needs no fork.
 */
#pragma once

#include "shell.h"
#include "syntax.h"

/* execute.c */
void run(const struct node *node, bool last);
void run_input(struct input *input, bool last);
bool run_next_command(struct input *input, bool last);
void run_string(const char *text, bool last);
void run_script(const char *path);

/* subshell.c */
void run_subshell(const struct node *node, bool last);
void run_pipeline(const struct node *node);
void run_in_background(const struct node *node);
const char *run_for_output(const struct node *node);

/* command.c */
void run_simple(const struct node *node, bool last);

/* function.c */
struct function *function_find(const char *name);
void function_define(const struct node *definition);
void function_remove(const char *name);
void function_call(const struct function *function, char **arguments, int count);
void function_make_local(const char *name);
struct list function_names(void);

/* redirect.c */
bool redirect_all(const struct redirect *redirects, bool permanent);
int redirect_original_stderr(const struct redirect *redirects);
void redirects_forget(void);
void move_descriptor(int from, int to);

/* program.c */
const char *search_path(const char *name, const char *path, int access_mode);
const char *path_next(const char **path, const char *name);
const char *command_path(void);
void program_run(char **arguments, const char *path, const char *text, bool replace);

#define DEFAULT_PATH "/bin:/usr/bin"
