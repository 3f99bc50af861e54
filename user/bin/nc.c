/* nc: joins standard input and output to a connection. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <util/command.h>
#include <util/relay.h>
#include <util/sockets.h>

#define MOST_SECONDS 86400
#define READ_SIZE 8192
#define LONGEST_DATAGRAM 16356
#define GLANCE_MS 10
#define STALLED "the time ran out before the peer had taken all that was sent"

const char usage_text[] = "nc [-duz] [-w SECONDS] {HOST PORT | -l [ADDRESS:]PORT}\n"
                          "  -l  wait for one connection\n"
                          "  -d  do not read standard input, as in the background\n"
                          "  -u  use UDP\n"
                          "  -w  end when nothing has moved for this long\n"
                          "  -z  only see whether the connection is accepted";

static int await_peer(const char *where, int type, int patience)
{
	int listener = listen_at(where, type), fd = listener;
	struct sockaddr peer;
	socklen_t length = sizeof peer;
	char byte;

	if (!await_readable(listener, patience))
		errx(1, "nobody came to %s", where);
	if (type == SOCK_STREAM) {
		fd = accept(listener, NULL, NULL);
		close(listener);
	} else if (recvfrom(fd, &byte, 1, MSG_PEEK, &peer, &length) < 0 || connect(fd, &peer, length) < 0) {
		fd = -1;
	}
	if (fd < 0)
		err(1, "%s", where);
	return fd;
}

/* What we wrote may still be in our kernel's buffer. It has arrived only once the peer acknowledges it. */
static void await_delivery(int fd, int patience)
{
	int error = 0;

	for (int unsent, before = 0, waited = 0; ioctl(fd, TIOCOUTQ, &unsent) == 0; before = unsent) {
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof error });
		if (error)
			errx(1, "%s", strerror(error));
		if (unsent == 0)
			return;
		waited = unsent == before ? waited + GLANCE_MS : 0;
		if (patience >= 0 && waited >= patience)
			errx(1, STALLED);
		poll(NULL, 0, GLANCE_MS);
	}
}

static void converse(int fd, int type, bool sends, int patience)
{
	static struct direction out, in;
	bool is_stream = type == SOCK_STREAM, is_typed = isatty(STDIN_FILENO), told = !sends || !is_stream;

	out.to = in.from = fd;
	out.from = STDIN_FILENO;
	in.to = STDOUT_FILENO;
	out.most_read = is_stream ? READ_SIZE : LONGEST_DATAGRAM;
	in.most_read = is_stream ? READ_SIZE : RELAY_SIZE; /* the rest of a datagram would be lost */
	in.is_endless = !is_stream;
	out.ended = !sends;
	signal(SIGPIPE, SIG_IGN);
	fcntl(fd, F_SETFL, O_NONBLOCK);
	reset_on_close(fd, sends && !is_typed);

	/*
	 * The peer may have finished sending and still be listening. A person, though, wants the prompt back.
	 */
	while (!in.error && !(in.ended && (out.ended || (is_typed && out.end == 0)))) {
		/* If it is our own reader that is slow, the connection has not fallen silent. */
		if (!relay_step(&out, &in, in.end > 0 ? -1 : patience))
			break;
		if (out.error &&
		    (out.end == 0 || !is_stream)) /* otherwise the peer's last words may explain it */
			break;
		if (out.ended && !out.error && !told) {
			shutdown(fd, SHUT_WR);
			reset_on_close(fd, false);
			told = true;
		}
	}
	reset_on_close(fd, true);
	if (in.error)
		errx(1, "%s%s", in.end > 0 ? "standard output: " : "", strerror(in.error));
	if (out.error)
		errx(1, "%s%s", out.end == 0 ? "standard input: " : "", strerror(out.error));
	if (out.end > 0)
		errx(1, STALLED);
	await_delivery(fd, patience);
	reset_on_close(fd, false);
}

int main(int argc, char **argv)
{
	bool listens = false, sends = true, only_connects = false;
	int type = SOCK_STREAM, patience = -1;
	const char *problem = NULL;

	for (int option; (option = next_option(argc, argv, "dluw:z")) != -1;) {
		listens |= option == 'l';
		sends &= option != 'd';
		only_connects |= option == 'z';
		if (option == 'u')
			type = SOCK_DGRAM;
		if (option == 'w')
			patience = 1000 * strtonum(optarg, 1, MOST_SECONDS, &problem);
		if (problem)
			errx(1, "-w: '%s' is not a number from 1 to %d", optarg, MOST_SECONDS);
	}
	if (argc - optind != (listens ? 1 : 2))
		usage_error();

	int fd = listens ? await_peer(argv[optind], type, patience)
	                 : connect_to(argv[optind], parse_port(argv[optind + 1]), type);
	if (!only_connects)
		converse(fd, type, sends, patience);
	return 0;
}
