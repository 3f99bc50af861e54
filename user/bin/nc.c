/* nc: joins standard input and output to a connection. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/relay.h>
#include <util/sockets.h>

#define MOST_SECONDS 86400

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

static void converse(int fd, int type, bool sends, int patience)
{
	static struct direction out, in;
	bool told = !sends || type != SOCK_STREAM;

	out.to = in.from = fd;
	out.from = STDIN_FILENO;
	in.to = STDOUT_FILENO;
	out.ended = !sends;
	signal(SIGPIPE, SIG_IGN);
	fcntl(fd, F_SETFL, O_NONBLOCK);

	/*
	 * The peer may have finished sending and still be listening. A person, though, wants the prompt back.
	 */
	while (!in.error && !(in.ended && (out.ended || isatty(STDIN_FILENO))) &&
	       relay_step(&out, &in, patience)) {
		if (out.ended && !told) {
			shutdown(fd, SHUT_WR);
			told = true;
		}
	}
	if (in.error || out.error)
		errx(1, "%s", strerror(in.error ? in.error : out.error));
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
