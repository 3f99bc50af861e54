/*
 * killer NAME KILLS COMMAND: runs the command, with $ROUND counting from 0, until the driver of that name has
 * been killed so many times. Each kill comes after the driver has had a few interrupts. Whether it then
 * holds a request depends on the host's speed, so the kills go on until half that many have hit one.
 *
 * killer port: reads one of the IDE driver's ports.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char text[32768];

static char *read_report(const char *path)
{
	int fd = open(path, O_RDONLY), length = read(fd, text + 1, sizeof text - 2);

	close(fd);
	text[0] = '\n';
	text[length > 0 ? length + 1 : 1] = '\0';
	return text;
}

static int statistic(const char *name)
{
	return atoi(strstr(read_report("/dev/kstat"), name) + strlen(name));
}

static pid_t find_process(const char *name)
{
	char ending[32], *line;

	snprintf(ending, sizeof ending, " %s\n", name);
	if (!(line = strstr(read_report("/dev/procs"), ending)))
		return 0;
	while (*line != '\n')
		line--;
	return atoi(line + 1);
}

static pid_t start_round(const char *command, int round)
{
	pid_t child = fork();

	if (child == 0) {
		snprintf(text, sizeof text, "ROUND=%d; %s", round, command);
		execl("/bin/sh", "sh", "-c", text, NULL);
		_exit(EXIT_FAILURE);
	}
	return child;
}

static int enough(int kills, int wanted)
{
	return kills >= 10 * wanted || (kills >= wanted && statistic(" driver.reissued ") >= wanted / 2);
}

int main(int argc, char **argv)
{
	int rounds = 0, status = 0, next = 0;
	pid_t child = 0, driver;

	if (argc != 4) {
		__asm__ volatile("inb %%dx, %%al" : : "d"(0x1f7) : "eax");
		return EXIT_SUCCESS;
	}
	for (int kills = 0; !enough(kills, atoi(argv[2])) && status == 0; usleep(1)) {
		if (child == 0 || waitpid(child, &status, WNOHANG) == child)
			child = start_round(argv[3], rounds++);
		if (statistic(" driver.interrupts ") >= next && (driver = find_process(argv[1]))) {
			kills += kill(driver, SIGKILL) == 0;
			next = statistic(" driver.interrupts ") + 2 + rand() % 6;
		}
	}
	if (status == 0)
		waitpid(child, &status, 0);
	printf("%d rounds\n", rounds);
	return status != 0;
}
