/*
 * exec builds the whole new address space beside the old one, and only then commits to it, by steps that
 * cannot fail. A script names its interpreter on its first line, and is run as `interpreter [option] script
 * arguments`.
 */
#include "kern/proc/exec.h"

#include "arch/x86/user.h"
#include "kern/core/kstat.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/namei.h"
#include "kern/fs/permission.h"
#include "kern/lib/string.h"
#include "kern/proc/arguments.h"
#include "kern/proc/elf.h"
#include "kern/proc/exit.h"
#include "kern/proc/shortage.h"
#include "kern/vm/heap.h"

#define SCRIPT_DEPTH 5 /* an interpreter may itself be a script */
#define SCRIPT_LINE_SIZE 256

struct exec {
	struct vnode *program; /* by program_hold() */
	struct address_space *space;
	struct arguments arguments;
	char *lines[SCRIPT_DEPTH]; /* the scripts' first lines, which the arguments point into */
	const char *inserted[1 + 2 * SCRIPT_DEPTH];
};

COUNTER(execs, "process.execs", "programs started");

static int check_program(const struct vnode *file)
{
	if (!S_ISREG(file->mode) || (file->mount->flags & MS_NOEXEC))
		return -EACCES;

	int error = permission_check(file, MAY_EXECUTE);
	return !error && file->writers > 0 ? -ETXTBSY : error;
}

static int open_program(struct exec *exec, const char *path)
{
	struct walk walk;
	struct vnode *file;
	int error = walk_begin_kernel(&walk, path);

	if (!error)
		error = walk_to(&walk, WALK_FOLLOW, &file);
	walk_end(&walk);
	if (error)
		return error;

	error = check_program(file);
	if (!error) {
		struct vnode *script = exec->program;

		exec->program = program_hold(file);
		if (script)
			program_release(script);
	}
	vnode_release(file);
	return error;
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static char *skip_blanks(char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

/* Cuts a copy of the file's start into the interpreter and its one option, which may be empty. */
static int parse_script_line(char *line, char **interpreter, char **option)
{
	char *end = line + 2;

	while (end < line + SCRIPT_LINE_SIZE - 1 && *end && *end != '\n')
		end++;
	bool cut_short = *end && *end != '\n' && !is_blank(*end);
	*end = '\0';

	char *next = *interpreter = skip_blanks(line + 2);
	while (*next && !is_blank(*next))
		next++;
	if (next == *interpreter || (cut_short && !*next))
		return -ENOEXEC;

	while (is_blank(end[-1]))
		*--end = '\0';
	*option = skip_blanks(next);
	*next = '\0';
	return 0;
}

static void insert_argument(struct exec *exec, const char *argument)
{
	struct arguments *arguments = &exec->arguments;

	arguments->inserted = &exec->inserted[ARRAY_SIZE(exec->inserted) - ++arguments->inserted_count];
	arguments->inserted[0] = argument;
}

static int switch_to_interpreter(struct exec *exec, int depth, const char *path, const char *start)
{
	char *interpreter, *option;

	if (depth == SCRIPT_DEPTH)
		return -ELOOP;
	char *line = exec->lines[depth] = heap_alloc(SCRIPT_LINE_SIZE);
	if (!line)
		return -ENOMEM;
	int error = parse_script_line(memcpy(line, start, SCRIPT_LINE_SIZE), &interpreter, &option);
	if (error)
		return error;

	if (exec->arguments.inserted_count == 0)
		insert_argument(exec, path);
	if (*option)
		insert_argument(exec, option);
	insert_argument(exec, interpreter);
	return open_program(exec, interpreter);
}

/* Follows scripts until it comes to a binary, and maps that. */
static int load_program(struct exec *exec, const char *path)
{
	for (int depth = 0;; depth++) {
		if (exec->program->size == 0)
			return -ENOEXEC;

		struct page *first = cache_find(&exec->program->object, 0);
		int error = first ? 0 : cache_read(&exec->program->object, 0, PROGRAM_PAGES, &first);

		if (error)
			return error;
		const char *start = page_data(first);
		bool is_script = start[0] == '#' && start[1] == '!';

		if (is_script)
			error = switch_to_interpreter(exec, depth, path, start);
		else
			error = elf_load(exec->space, exec->program, start, &exec->arguments.image);
		page_release(first);
		if (error || !is_script)
			return error;
	}
}

/* A script's set-id bits count for nothing, since it is the interpreter that is the program. */
static struct cred choose_identity(const struct vnode *program)
{
	struct cred cred = current->cred;

	if (!(program->mount->flags & MS_NOSUID)) {
		if (program->mode & S_ISUID)
			cred.uid = program->uid;
		if ((program->mode & S_ISGID) && (program->mode & S_IXGRP))
			cred.gid = program->gid;
	}
	cred.saved_uid = cred.uid;
	cred.saved_gid = cred.gid;
	return cred;
}

/* The name goes into logs and onto the console, where other bytes could forge a line or steer a terminal. */
static void set_name(struct process *process, const char *path)
{
	const char *name = path;

	for (; *path; path++)
		if (*path == '/')
			name = path + 1;
	strlcpy(process->name, name, sizeof process->name);
	for (char *next = process->name; *next; next++)
		if (*next < ' ' || *next > '~')
			*next = '?';
}

static int build_and_commit(struct exec *exec, const char *path)
{
	uintptr_t stack;
	int error = open_program(exec, path);

	if (error)
		return error;
	exec->space = space_create();
	error = exec->space ? load_program(exec, path) : -ENOMEM;
	if (error)
		return error;

	struct cred cred = choose_identity(exec->program);
	exec->arguments.is_set_id = cred.uid != cred.real_uid || cred.gid != cred.real_gid;
	error = arguments_build_stack(exec->space, &exec->arguments, &stack);
	if (!error)
		error = signal_prepare_reset();
	if (error)
		return error;

	/* There is no way back from here. */
	current->cred = cred;
	current_process()->has_executed = true;
	set_name(current_process(), path);
	signal_reset_handlers();
	context_start_program(&current->context, exec->arguments.image.entry, stack);
	process_replace_memory(exec->space, exec->program);
	files_close_on_exec(current->files);
	execs++;
	return 0;
}

static int run(struct exec *exec, const char *path)
{
	int error = build_and_commit(exec, path);

	if (error && exec->space)
		space_release(exec->space);
	if (error && exec->program)
		program_release(exec->program);
	for (int depth = 0; depth < SCRIPT_DEPTH && exec->lines[depth]; depth++)
		heap_free(exec->lines[depth]);
	return error;
}

static int try_exec(const char *user_path, char *const *argv, char *const *envp)
{
	char *path = heap_alloc(PATH_MAX);
	int result = path ? copy_string_from_user(path, user_path, PATH_MAX) : -ENOMEM;

	if (result >= 0)
		result = run(&(struct exec){ .arguments = { .argv = argv, .envp = envp } }, path);
	heap_free(path);
	return result;
}

int process_exec(const char *user_path, char *const *argv, char *const *envp)
{
	struct shortage shortage = { .may_fail = true };
	int error;

	do
		error = try_exec(user_path, argv, envp);
	while (error == -ENOMEM && shortage_relieve(&shortage));
	return error;
}

int process_exec_first(const char *path)
{
	struct exec exec = { 0 };

	insert_argument(&exec, path);
	return run(&exec, path);
}
