/*
 * Carries out the steps in its arguments on its terminal, and then prints what it saw. test_terminal.py runs
 * the same binary on Metrix's console and on a Linux pseudo-terminal, and compares all that they show.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static char report[8192], buffer[8192];
static size_t report_length;
static volatile int signals_caught;

static void note(const char *what, int result)
{
	report_length += snprintf(report + report_length, sizeof(report) - report_length, "%s=%d ", what,
	                          result < 0 ? -errno : result);
}

static void catch (int number)
{
	signals_caught = signals_caught * 100 + number;
}

static void pause_ms(int milliseconds)
{
	poll(NULL, 0, milliseconds);
}

static void read_once(int size)
{
	int count = read(0, buffer, size);

	note("read", count);
	for (int i = count > 20 ? count - 20 : 0; i < count; i++)
		report_length += sprintf(report + report_length, "%02x ", (unsigned char)buffer[i]);
}

/* "l-10" clears local flag 010, "i+400" sets an input flag, and "c6=3" sets c_cc[6]. */
static void change_setting(const char *step)
{
	struct termios settings;
	tcflag_t *flags = step[0] == 'i'   ? &settings.c_iflag
	                  : step[0] == 'o' ? &settings.c_oflag
	                                   : &settings.c_lflag;

	tcgetattr(0, &settings);
	if (step[0] == 'c')
		settings.c_cc[atoi(step + 1)] = atoi(strchr(step, '=') + 1);
	else if (step[1] == '+')
		*flags |= strtol(step + 2, NULL, 8);
	else
		*flags &= ~strtol(step + 2, NULL, 8);
	tcsetattr(0, TCSANOW, &settings);
}

static int try_read(void)
{
	return read(0, buffer, 1);
}

static int try_write(void)
{
	return write(1, "w", 1);
}

static int try_flush(void)
{
	return ioctl(0, TCFLSH, TCIFLUSH);
}

static int try_foreground(void)
{
	return tcsetpgrp(0, getpid());
}

static int try_open(void)
{
	return open("/dev/tty", O_RDWR) < 0 ? -1 : 0;
}

static int try_claim(void)
{
	return ioctl(0, TIOCSCTTY, 0);
}

static int try_get_foreground(void)
{
	return tcgetpgrp(0) < 0 ? -1 : 0;
}

enum role { BACKGROUND, IGNORING, ORPHANED, NEW_SESSION };

static void take_role(enum role role)
{
	pid_t parent = getpid();

	if (role == ORPHANED && fork() > 0)
		_exit(0);
	while (role == ORPHANED && getppid() == parent)
		pause_ms(5);
	if (role == NEW_SESSION)
		setsid();
	else
		setpgid(0, 0);
	signal(SIGTTIN, role == IGNORING ? SIG_IGN : SIG_DFL);
	signal(SIGTTOU, role == IGNORING ? SIG_IGN : SIG_DFL);
}

/* Notes the signal that stops a child in this role, or else the errno that it gets. */
static void try_as(enum role role, const char *what, int (*action)(void))
{
	int channel[2], status, error = -1;
	pid_t child;

	pipe(channel);
	child = fork();
	if (child == 0) {
		take_role(role);
		error = action() < 0 ? errno : 0;
		write(channel[1], &error, sizeof(error));
		_exit(0);
	}
	close(channel[1]);
	waitpid(child, &status, WUNTRACED);
	if (WIFSTOPPED(status)) {
		note("stopped", WSTOPSIG(status));
		kill(child, SIGKILL);
		waitpid(child, &status, 0);
	} else {
		read(channel[0], &error, sizeof(error));
		note(what, error);
	}
	close(channel[0]);
	tcsetpgrp(0, getpgrp());
}

static void try_jobs(void)
{
	signal(SIGTTOU, SIG_IGN);
	for (enum role role = BACKGROUND; role <= NEW_SESSION; role++) {
		if (role != NEW_SESSION)
			try_as(role, "read", try_read);
		try_as(role, "write", try_write);
		try_as(role, "flush", try_flush);
		try_as(role, "tcsetpgrp", try_foreground);
		try_as(role, "tcgetpgrp", try_get_foreground);
		try_as(role, "open", try_open);
		try_as(role, "claim", try_claim);
	}
}

static void try_bad_arguments(void)
{
	static const int requests[] = { TCGETS,    TCSETS,   TIOCGWINSZ, TIOCSWINSZ, TIOCGPGRP,
		                        TIOCSPGRP, FIONREAD, TCFLSH,     0x54FF };

	for (size_t i = 0; i < sizeof(requests) / sizeof(*requests); i++)
		note("ioctl", ioctl(0, requests[i], (void *)8));
	note("write", write(1, (void *)8, 1));
	note("negative", tcsetpgrp(0, -5));
	note("stranger", tcsetpgrp(0, 0x3FFFFFF));
	note("seek", lseek(0, 0, SEEK_SET));
}

/* A new session takes the terminal, and its leader exits. Notes the signal that its foreground job gets. */
static void try_hang_up(void)
{
	int channel[2], number = 0;

	pipe(channel);
	if (fork() == 0) {
		setsid();
		ioctl(0, TIOCSCTTY, 1);
		if (fork() == 0) {
			for (int i = 0; i < 500 && !signals_caught; i++)
				pause_ms(10);
			number = signals_caught;
			write(channel[1], &number, sizeof(number));
		}
		_exit(0);
	}
	close(channel[1]);
	read(channel[0], &number, sizeof(number));
	note("hang-up", number);
}

/* Like a shell that is slow to take the terminal back from a job that has ended. A line is typed meanwhile.
 */
static void reclaim_late(void)
{
	signal(SIGTTOU, SIG_IGN);
	if (fork() == 0)
		_exit(setpgid(0, 0) || try_foreground());
	wait(NULL);
	write(1, "<go>", 4);
	poll(&(struct pollfd){ .fd = 0, .events = POLLIN }, 1, -1);
	tcsetpgrp(0, getpgrp());
}

static void perform(const char *step, int number)
{
	struct pollfd input = { .fd = 0, .events = POLLIN };
	struct winsize size = { .ws_row = number, .ws_col = 80 };

	switch (step[0]) {
	case 'G': /* go: the test types now */
		write(1, "<go>", 4);
		break;
	case 'R':
		read_once(number);
		break;
	case 'S':
		pause_ms(number);
		break;
	case 'P':
		note("poll", poll(&input, 1, number));
		break;
	case 'N':
		fcntl(0, F_SETFL, number ? O_NONBLOCK : 0);
		break;
	case 'Q':
		note("queued", ioctl(0, FIONREAD, &number) ? -1 : number);
		break;
	case 'F':
		note("flush", try_flush());
		break;
	case 'O':
		note("write", write(1, "a\r\nb\n", 5));
		break;
	case 'W':
		note("resize", ioctl(0, TIOCSWINSZ, &size));
		break;
	case 'J':
		try_jobs();
		break;
	case 'B':
		try_bad_arguments();
		break;
	case 'H':
		try_hang_up();
		break;
	case 'L':
		reclaim_late();
		break;
	default:
		change_setting(step);
	}
}

int main(int argc, char **argv)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGWINCH };
	struct sigaction action = { .sa_handler = catch, .sa_flags = SA_RESTART };
	struct termios original;

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaction(signals[i], &action, NULL);
	tcgetattr(0, &original);
	write(1, "<start>", 7);
	for (int i = 1; i < argc; i++)
		perform(argv[i], atoi(argv[i] + 1));
	note("signals", signals_caught);
	tcsetattr(0, TCSAFLUSH, &original);
	printf("<%s>\n<end>", report);
	return 0;
}
