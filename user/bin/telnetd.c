/*
 * telnetd: a remote login (RFC 854), for inetd to start. It runs login on a pseudo-terminal, and copies
 * between that and the connection. So every key crosses this process twice, going in and as its echo.
 *
 * The byte 255 starts a command within the data. We ask the client to send each key at once and leave echoing
 * to us, and to tell us the size of its window; every other option is refused.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>
#include <util/command.h>
#include <util/relay.h>
#include <util/sockets.h>

#define CONNECTION STDIN_FILENO
#define LAST_WORDS_MS 60000 /* how long a client that reads nothing is kept, once its session is over */

const char usage_text[] = "telnetd";

enum command { END_DETAILS = 240, INTERRUPT = 244, DETAILS = 250, WILL, WONT, DO, DONT, COMMAND };
enum option { OPTION_ECHO = 1, OPTION_NO_GO_AHEAD = 3, OPTION_WINDOW_SIZE = 31 };

static struct direction keys, screen;
static int master;

static void negotiate(uint8_t verb, uint8_t option)
{
	/* Answering an answer would never end, so agreement and refusal get none. */
	if (verb == DO && option != OPTION_ECHO && option != OPTION_NO_GO_AHEAD)
		relay_put(&screen, (uint8_t[]){ COMMAND, WONT, option }, 3);
	if (verb == WILL && option != OPTION_WINDOW_SIZE)
		relay_put(&screen, (uint8_t[]){ COMMAND, DONT, option }, 3);
}

/* What comes between DETAILS and END_DETAILS. */
static struct {
	bool are_coming;
	size_t count;
	uint8_t bytes[5]; /* the option, the width and the height */
} details;

static void take_data(uint8_t byte)
{
	static bool after_return;

	if (details.are_coming) {
		if (details.count < sizeof details.bytes)
			details.bytes[details.count++] = byte;
		return;
	}
	/* The Enter key arrives as a carriage return and one more byte. */
	if (!after_return || (byte != '\n' && byte != '\0'))
		relay_put(&keys, &byte, 1);
	after_return = byte == '\r';
}

static void take_command(uint8_t command)
{
	const uint8_t *bytes = details.bytes;
	struct termios settings;

	if (command == END_DETAILS && details.count == sizeof details.bytes && bytes[0] == OPTION_WINDOW_SIZE)
		ioctl(master, TIOCSWINSZ,
		      &(struct winsize){ .ws_col = bytes[1] << 8 | bytes[2],
		                         .ws_row = bytes[3] << 8 | bytes[4] });
	if (command == INTERRUPT && tcgetattr(master, &settings) == 0)
		relay_put(&keys, &settings.c_cc[VINTR], 1);
	details.are_coming = command == DETAILS;
	details.count = 0;
}

static void from_client(const unsigned char *bytes, size_t count)
{
	static uint8_t pending; /* the byte of a command that the next one continues, or 0 */

	for (size_t i = 0; i < count; i++) {
		uint8_t byte = bytes[i], before = pending;

		pending = 0;
		if (before && before != COMMAND)
			negotiate(before, byte);
		else if (before ? byte >= WILL && byte <= DONT : byte == COMMAND)
			pending = byte;
		else if (before && byte != COMMAND)
			take_command(byte);
		else
			take_data(byte);
	}
}

static void to_client(const unsigned char *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		relay_put(&screen, (uint8_t[]){ bytes[i], COMMAND }, bytes[i] == COMMAND ? 2 : 1);
}

static _Noreturn void become_login(int terminal)
{
	if (setsid() < 0 || ioctl(terminal, TIOCSCTTY, 0) < 0)
		err(1, "cannot take the terminal");
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(terminal, fd);
	close(terminal);
	/* If inetd was started in the background, it came with some of these ignored. */
	for (int number = SIGHUP; number <= SIGTTOU; number++)
		signal(number, SIG_DFL);
	execve("/bin/login", (char *[]){ "login", NULL }, (char *[]){ NULL });
	err(1, "/bin/login");
}

static void start_login(void)
{
	int off = 0;

	master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (master < 0 || ioctl(master, TIOCSPTLCK, &off) < 0)
		err(1, "no pseudo-terminal");

	int terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY);
	pid_t child = terminal < 0 ? -1 : fork();
	if (child < 0)
		err(1, "cannot start login");
	if (child == 0)
		become_login(terminal);
	close(terminal);
	set_expendable(false); /* login still is, until it has had a password, and we end when it does */
}

/* A job left in the background keeps the terminal open, but the session is over when its shell is. */
static volatile sig_atomic_t login_ended;

static void note_end(int number)
{
	login_ended = number;
}

int main(int argc, char **argv)
{
	static const uint8_t greeting[] = { COMMAND, WILL, OPTION_ECHO,
		                            COMMAND, WILL, OPTION_NO_GO_AHEAD,
		                            COMMAND, DO,   OPTION_WINDOW_SIZE };
	int on = 1;

	next_option(argc, argv, "");
	if (optind < argc)
		usage_error();
	if (setsockopt(CONNECTION, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) < 0)
		errx(1, "standard input is not a connection; start inetd instead");
	setsockopt(CONNECTION, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = note_end, .sa_flags = SA_NOCLDSTOP }, NULL);
	start_login();

	fcntl(CONNECTION, F_SETFL, O_NONBLOCK);
	keys.from = screen.to = CONNECTION;
	keys.to = screen.from = master;
	keys.filter = from_client;
	screen.filter = to_client;
	relay_put(&screen, greeting, sizeof greeting);
	while (!keys.ended && !screen.ended &&
	       relay_step(&screen, &keys,
	                  !login_ended     ? -1
	                  : screen.end > 0 ? LAST_WORDS_MS
	                                   : 0))
		continue;
	reset_on_close(CONNECTION, screen.end > 0 && !keys.ended);
	return 0; /* which closes the master, and so hangs up on whatever is left */
}
