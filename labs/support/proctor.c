/*
 * Process 1 of a machine that is being graded. It carries out the host's orders, one at a time, and judges
 * nothing. It takes the place of init and the shell so that a lab's feature is used only by that lab's tests:
 * a broken vfork then fails the tests of vfork, and does not stop the machine from booting.
 *
 * An order is a list of words, each ended by a NUL:
 *
 *     run DIRECTORY PROGRAM ARGUMENT...     the result is the wait status
 *     read FILE                             the result is 0 or an errno, as for the rest
 *     write FILE TEXT
 *     halt
 */
#include <paths.h>
#include <sys/mount.h>
#include <sys/reboot.h>

#include "host.h"
#include "tests/guest/support/harness.h"

#define MOST_WORDS 256
#define STATUS_NOT_RUN 127
#define LOOK_AGAIN_MS 200

enum { OUTPUT_PIPE, REPORT_PIPE, PIPE_COUNT };
enum { READ_END, WRITE_END };

static char *environment[] = { "HOME=/root", "PATH=/grade:" _PATH_DEFPATH, "TEST_DISK=/dev/hdb", NULL };
static char buffer[PAGE];

static ssize_t relay(int fd, enum message kind)
{
	ssize_t size = read(fd, buffer, sizeof buffer);

	if (size > 0)
		tell_host(kind, buffer, size);
	return size;
}

static _Noreturn void start(const char *directory, char **argv, int pipes[PIPE_COUNT][2])
{
	setsid();
	dup2(pipes[OUTPUT_PIPE][WRITE_END], STDOUT_FILENO);
	dup2(pipes[OUTPUT_PIPE][WRITE_END], STDERR_FILENO);
	dup2(pipes[REPORT_PIPE][WRITE_END], REPORT_FD);
	for (int fd = STDERR_FILENO + 1; fd < REPORT_FD; fd++)
		close(fd);
	mkdir(directory, 0777);
	umask(022);
	if (chdir(directory) == 0)
		execve(argv[0], argv, environment);
	fprintf(stderr, "cannot run %s in %s: %s\n", argv[0], directory, strerror(errno));
	_exit(STATUS_NOT_RUN);
}

static void interrupt_poll(int number)
{
	(void)number;
}

/* Collects orphans too, as init would. Returns whether `child` was among the dead. */
static bool collect(pid_t child, int options, int *status)
{
	pid_t dead;
	int found;

	while ((dead = waitpid(-1, &found, options)) > 0 && dead != child)
		continue;
	if (dead == child)
		*status = found;
	return dead == child;
}

/* Relays until the child ends or an expectation fails. Returns the child's wait status. */
static int watch(pid_t child, int pipes[PIPE_COUNT][2])
{
	struct pollfd watched[PIPE_COUNT] = { { .fd = pipes[OUTPUT_PIPE][READ_END], .events = POLLIN },
		                              { .fd = pipes[REPORT_PIPE][READ_END], .events = POLLIN } };
	int status = 0, open_pipes = PIPE_COUNT;
	bool ended = false;

	while (open_pipes > 0) {
		int ready = poll(watched, PIPE_COUNT, LOOK_AGAIN_MS);

		/* What the child left behind must not hold the pipes open. */
		if (collect(child, WNOHANG, &status)) {
			ended = true;
			kill(-1, SIGKILL);
		}
		for (int i = 0; i < PIPE_COUNT && ready > 0; i++) {
			if (!watched[i].revents)
				continue;
			if (relay(watched[i].fd, i == OUTPUT_PIPE ? OUTPUT : REPORT) <= 0) {
				watched[i].fd = -1;
				open_pipes--;
			} else if (i == REPORT_PIPE) {
				kill(-1, SIGKILL);
			}
		}
	}
	if (!ended)
		collect(child, 0, &status);
	return status;
}

static int run(const char *directory, char **argv)
{
	int pipes[PIPE_COUNT][2];

	if (pipe(pipes[OUTPUT_PIPE]) < 0 || pipe(pipes[REPORT_PIPE]) < 0)
		return STATUS_NOT_RUN << 8;
	pid_t child = fork();
	if (child == 0)
		start(directory, argv, pipes);
	for (int i = 0; i < PIPE_COUNT; i++)
		close(pipes[i][WRITE_END]);
	int status = child < 0 ? STATUS_NOT_RUN << 8 : watch(child, pipes);

	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		continue;
	for (int i = 0; i < PIPE_COUNT; i++)
		close(pipes[i][READ_END]);
	return status;
}

/* Writes the text to the file or, without one, sends the file to the host. */
static int use_file(const char *path, const char *text)
{
	int fd = open(path, text ? O_WRONLY : O_RDONLY);
	ssize_t size;

	if (fd < 0)
		return errno;
	do
		size = text ? write(fd, text, strlen(text)) : relay(fd, OUTPUT);
	while (!text && size > 0);
	int error = size < 0 ? errno : 0;
	close(fd);
	return error;
}

static int obey(char *order, int size)
{
	char *words[MOST_WORDS + 1] = { order };
	int count = 0;

	for (char *word = order; word < order + size && count < MOST_WORDS; word += strlen(word) + 1)
		words[count++] = word;
	if (strcmp(order, "run") == 0)
		return run(words[1], words + 2);
	if (strcmp(order, "halt") == 0)
		return reboot(RB_POWER_OFF) < 0 ? errno : 0;
	return use_file(words[1], words[2]);
}

/* Only as process 1 does it do anything, since it signals every process. */
int main(void)
{
	char *order;
	int size;

	if (getpid() != 1)
		return EXIT_FAILURE;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		open(_PATH_DEVNULL, O_RDWR);
	umask(0);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = interrupt_poll, .sa_flags = SA_RESTART }, NULL);
	int result = mount("", "/", "ufs", MS_REMOUNT, NULL) < 0 ? errno : 0;

	for (;;) {
		tell_host(ENDED, buffer, snprintf(buffer, sizeof buffer, "%d", result));
		if (!(order = ask_host(WANT_ORDER, &size)))
			return EXIT_FAILURE;
		result = obey(order, size);
	}
}
