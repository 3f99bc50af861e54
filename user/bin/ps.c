/* ps: lists every process, from the kernel's table in /dev/procs. */
#include <err.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/status.h>

const char usage_text[] = "ps [-l] [-p PID]\n"
                          "  -l  add the process group, session and priority\n"
                          "  -p  only this process\n"
                          "S is R (running), S (asleep), D (waiting for a disk), T (stopped) or Z (ended)";

struct process {
	int pid, parent, group, session, priority;
	unsigned user, pages, milliseconds;
	char state;
	char *name;
};

static bool long_form;

static bool parse_process(char *line, struct process *process)
{
	int name_offset = 0;

	line[strcspn(line, "\n")] = '\0';
	sscanf(line, "%d %d %d %d %u %c %d %u %u %n", &process->pid, &process->parent, &process->group,
	       &process->session, &process->user, &process->state, &process->priority, &process->pages,
	       &process->milliseconds, &name_offset);
	process->name = line + name_offset;
	return name_offset > 0;
}

static void print_process(const struct process *process)
{
	unsigned seconds = process->milliseconds / 1000;

	print("%5d %5d ", process->pid, process->parent);
	if (long_form)
		print("%5d %5d %3d ", process->group, process->session, process->priority);
	print("%-8s %c %6u %3u:%02u.%02u ", user_text(process->user), process->state,
	      process->pages * (getpagesize() / 1024), seconds / 60, seconds % 60,
	      process->milliseconds % 1000 / 10);
	/* A name is chosen by whoever made the file, and must not be able to steer the terminal. */
	for (const char *next = process->name; *next; next++)
		print_char(*next >= ' ' && *next <= '~' ? *next : '?');
	print_char('\n');
}

int main(int argc, char **argv)
{
	long long wanted = -1;
	bool found = false;
	char *line = NULL;
	size_t capacity = 0;

	/* Everything is shown anyway, so the letters that ask for that elsewhere are accepted and ignored. */
	for (int option; (option = next_option(argc, argv, "lp:Aaefuxw")) != -1;) {
		if (option == 'l')
			long_form = true;
		else if (option == 'p')
			wanted = parse_count(optarg);
	}
	for (; optind < argc; optind++) {
		if (argv[optind][strspn(argv[optind], "aluxw")])
			usage_error();
		long_form |= strchr(argv[optind], 'l') != NULL;
	}

	FILE *table = fopen(_PATH_PROCS, "r");

	if (!table)
		err(1, _PATH_PROCS);
	print("  PID  PPID %sUSER     S     KB      TIME COMMAND\n", long_form ? " PGID   SID PRI " : "");
	for (struct process process; getline(&line, &capacity, table) > 0;) {
		if (parse_process(line, &process) && (wanted < 0 || wanted == process.pid)) {
			print_process(&process);
			found = true;
		}
	}
	if (ferror(table))
		report(_PATH_PROCS);
	fclose(table);
	free(line);
	return finish() || !found;
}
