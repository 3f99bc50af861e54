/* sh: starts up, and then reads commands from a string, a script or a person. See shell.h for a map. */
#include "builtins.h"
#include "execute.h"
#include "jobs.h"
#include "signals.h"
#include "variables.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

extern char **environ;

struct shell shell = { .name = "sh", .source = "sh" };

static void set_default(const char *name, const char *value)
{
	if (!variable_get(name))
		variable_set(name, value, 0);
}

static void set_up_variables(void)
{
	struct scope scope = scope_begin();
	for (char **entry = environ; *entry; entry++) {
		if (strchr(*entry, '='))
			variable_assign(*entry, VARIABLE_EXPORTED);
	}
	variable_set("IFS", " \t\n", 0); /* never the caller's, which would change what a script means */
	variable_set("PPID", number_text(getppid()), 0);
	set_default("PATH", DEFAULT_PATH);
	set_default("PS1", geteuid() == 0 ? "# " : "$ ");
	set_default("PS2", "> ");
	set_default("PS4", "+ ");
	working_directory_init();
	scope_end(scope);
}

static void read_profile(void *path)
{
	if (access(path, F_OK) == 0)
		run_script(path);
}

/* A mistake in a profile must not keep its owner from logging in to mend it. */
static void read_profiles(void)
{
	attempt(read_profile, "/etc/profile");
	const char *home = variable_get("HOME");
	if (home)
		attempt(read_profile, scratch_join(home, "/.profile", ""));
}

static void converse_once(void *argument)
{
	struct input *input = argument;
	shell.line = 0;
	shell.jump = JUMP_NONE;
	input->line = 1;
	signals_run_traps();
	jobs_report_changes();
	if (!run_next_command(input, false) && jobs_allow_exit())
		shell_exit(shell.status);
}

static _Noreturn void converse(struct input *input)
{
	for (;;) {
		attempt(converse_once, input);
		input_discard_line(input);
	}
}

int main(int argc, char **argv)
{
	struct startup startup = { .login = argc > 0 && argv[0][0] == '-' };
	const char *command = NULL, *script = NULL;
	shell.pid = getpid();
	set_up_variables();
	if (argc > 0)
		shell.name = *argv++;
	argv = options_parse(argv, &startup);
	if (startup.command_string) {
		if (!*argv)
			fail("-c needs a command");
		command = *argv++;
		if (*argv)
			shell.name = shell.source = *argv++;
	} else if (*argv && !startup.from_stdin) {
		shell.name = script = *argv++;
	} else if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
		options.interactive = true;
	}
	parameters_replace(argv);

	shell.interactive = options.interactive;
	if (!startup.monitor_given)
		options.monitor = shell.interactive;
	options_apply();
	signals_update();
	signal(SIGCHLD, SIG_DFL); /* if our caller ignored it, there would be no children to wait for */
	if (startup.login)
		read_profiles();

	struct input input = command ? input_from_string(command, 1) : input_from_stdin();
	if (script) {
		input_from_path(&input, script, STATUS_NOT_FOUND);
		shell.source = script;
	}
	if (input.prompts)
		converse(&input);
	run_input(&input, command && !options.monitor);
	shell_exit(shell.status);
}
