/* Reads /dev/procs, whose format is in docs/devices.md. */
#include <err.h>
#include <paths.h>
#include <stdio.h>
#include <string.h>
#include <util/command.h>
#include <util/processes.h>

#define LINE_SIZE 128

static bool parse_process(char *line, struct process *process)
{
	int name_offset = 0;

	line[strcspn(line, "\n")] = '\0';
	sscanf(line, "%d %d %d %d %u %c %d %u %u %n", &process->pid, &process->parent, &process->group,
	       &process->session, &process->user, &process->state, &process->priority, &process->pages,
	       &process->milliseconds, &name_offset);
	snprintf(process->name, sizeof process->name, "%s", line + name_offset);
	/* A name is chosen by whoever made the file, and must not be able to steer the terminal. */
	for (char *next = process->name; *next; next++)
		if (*next < ' ' || *next > '~')
			*next = '?';
	return name_offset > 0;
}

struct process *read_processes(size_t *count)
{
	FILE *table = fopen(_PATH_PROCS, "r");
	struct process *processes = NULL;
	char line[LINE_SIZE];

	*count = 0;
	for (struct process process; table && fgets(line, sizeof line, table);) {
		if (parse_process(line, &process)) {
			processes = make_room(processes, *count, sizeof *processes);
			processes[(*count)++] = process;
		}
	}
	if (!table || ferror(table))
		err(1, _PATH_PROCS);
	fclose(table);
	return processes;
}

const char *process_time_text(const struct process *process)
{
	static char text[sizeof "71582:47.29"];
	unsigned seconds = process->milliseconds / 1000;

	snprintf(text, sizeof text, "%u:%02u.%02u", seconds / 60, seconds % 60,
	         process->milliseconds % 1000 / 10);
	return text;
}
