/*
 * Sockets, over the loopback interface. Every port is one that the kernel has just given to the case itself.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "abi/compat/compat.h"
#include "support/harness.h"

#define ADDRESS(address) (struct sockaddr *)&(address), sizeof(struct sockaddr_in)

struct pair {
	int client, server;
};

static struct sockaddr_in place; /* of the last socket that bound_socket() made */
static char buffer[64 * KB];

static int bound_socket(int type)
{
	int fd = must(socket(AF_INET, type, 0));
	socklen_t size = sizeof place;

	place = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	must(bind(fd, ADDRESS(place)));
	must(getsockname(fd, (struct sockaddr *)&place, &size));
	return fd;
}

static int listening_socket(void)
{
	int fd = bound_socket(SOCK_STREAM);

	must(listen(fd, SOMAXCONN));
	return fd;
}

static struct pair connect_to(int listener)
{
	int client = must(socket(AF_INET, SOCK_STREAM, 0));

	must(connect(client, ADDRESS(place)));
	return (struct pair){ client, must(accept(listener, NULL, NULL)) };
}

static int wait_for(int fd, int events)
{
	struct pollfd request = { fd, events, 0 };

	expect_equal(poll(&request, 1, -1), 1);
	return request.revents;
}

static int option(int fd, int level, int name)
{
	int value = -1;

	must(getsockopt(fd, level, name, &value, &(socklen_t){ sizeof value }));
	return value;
}

CASE(refusals, "a call that does not suit the socket, or its state, says why")
{
	int fresh = must(socket(AF_INET, SOCK_STREAM, 0)), udp = must(socket(AF_INET, SOCK_DGRAM, 0));
	int listener = listening_socket();
	struct pair pair = connect_to(listener);

	expect_error(socket(200, SOCK_STREAM, 0), EAFNOSUPPORT);
	expect_error(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
	expect_error(listen(make_pipe().reader, 1), ENOTSOCK);
	expect_error(listen(999, 1), EBADF);
	expect_error(listen(udp, 1), EOPNOTSUPP);
	expect_error(listen(pair.client, 1), EINVAL);
	expect_error(accept(fresh, NULL, NULL), EINVAL);
	expect_error(read(fresh, buffer, 1), ENOTCONN);
	expect_error(send(fresh, "x", 1, MSG_NOSIGNAL), EPIPE);
	expect_error(shutdown(fresh, SHUT_WR), ENOTCONN);
	expect_error(write(udp, "x", 1), EDESTADDRREQ);
	expect_error(bind(fresh, ADDRESS(place)), EADDRINUSE);
	expect_error(bind(listener, ADDRESS(place)), EINVAL);
	expect_error(bind(fresh, (struct sockaddr *)&place, 4), EINVAL);
	expect_error(bind(fresh, (void *)8, sizeof place), EFAULT);
	expect_error(connect(pair.client, ADDRESS(place)), EISCONN);
	expect_error(write(pair.client, (void *)8, 1), EFAULT);
	expect_error(lseek(fresh, 0, SEEK_SET), ESPIPE);
	expect_error(syscall(SYS_socketcall, 99, buffer), EINVAL);
}

CASE(refused, "a port with no listener refuses, whether or not the caller waits")
{
	int eager = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));

	bound_socket(SOCK_STREAM);
	expect_error(connect(must(socket(AF_INET, SOCK_STREAM, 0)), ADDRESS(place)), ECONNREFUSED);
	expect_error(connect(eager, ADDRESS(place)), EINPROGRESS);
	expect_equal(wait_for(eager, POLLOUT), POLLOUT | POLLERR | POLLHUP);
	expect_equal(option(eager, SOL_SOCKET, SO_ERROR), ECONNREFUSED);
	expect_equal(option(eager, SOL_SOCKET, SO_ERROR), 0);
}

CASE(stream, "data can be counted and peeked at, and each direction ends by itself")
{
	struct pair pair = connect_to(listening_socket());
	struct sockaddr_in peer;
	int ready;

	must(getpeername(pair.client, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer }));
	expect_equal(peer.sin_port, place.sin_port);
	expect_error(recv(pair.server, buffer, 1, MSG_DONTWAIT), EAGAIN);
	expect_equal(ready_events(pair.server, POLLIN | POLLOUT), POLLOUT);
	put_text(pair.client, "question");
	expect_equal(recv(pair.server, buffer, 3, MSG_PEEK), 3);
	must(ioctl(pair.server, FIONREAD, &ready));
	expect_equal(ready, 8);
	must(shutdown(pair.client, SHUT_WR));
	expect_equal(recv(pair.server, buffer, 100, MSG_WAITALL), 8);
	expect_equal(read(pair.server, buffer, 1), 0);
	put_text(pair.server, "answer");
	close(pair.server);
	expect_text(read_text(pair.client), "answer");
	expect_equal(read(pair.client, buffer, 1), 0);
	expect_equal(ready_events(pair.client, POLLIN), POLLIN | POLLHUP);
}

CASE(reset, "closing with data unread resets the connection, and writing to it then raises SIGPIPE")
{
	struct pair pair = connect_to(listening_socket());

	set_action(SIGPIPE, count_signal, 0);
	put_text(pair.client, "ignored");
	wait_for(pair.server, POLLIN);
	close(pair.server);
	expect_error(read(pair.client, buffer, 1), ECONNRESET);
	expect_error(write(pair.client, "x", 1), EPIPE);
	expect_equal(times_caught[SIGPIPE], 1);
}

CASE(interrupted, "a signal ends a wait for a connection")
{
	int listener = listening_socket();

	set_action(SIGALRM, count_signal, 0);
	set_timer(20 * MILLISECOND, 20 * MILLISECOND);
	expect_error(accept(listener, NULL, NULL), EINTR);
}

CASE(bulk, "a writer that is ahead of its reader waits, and nothing is lost")
{
	struct pair pair = connect_to(listening_socket());
	enum { BLOCKS = 32 };

	spawn(writer) {
		for (int block = 0; block < BLOCKS; block++)
			expect_equal(write(pair.client, memset(buffer, block, sizeof buffer), sizeof buffer),
			             sizeof buffer);
	}
	for (int block = 0; block < BLOCKS; block++) {
		expect_equal(recv(pair.server, buffer, sizeof buffer, MSG_WAITALL), sizeof buffer);
		expect_filled(buffer, sizeof buffer, block);
	}
	expect_exit(writer, 0);
}

CASE(options, "options are kept, and an accepted socket starts with its listener's")
{
	int listener = listening_socket(), on = 1;

	must(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
	expect_equal(option(connect_to(listener).server, IPPROTO_TCP, TCP_NODELAY), 1);
	expect_equal(option(listener, SOL_SOCKET, SO_TYPE), SOCK_STREAM);
	expect_error(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, 1), EINVAL);
	expect_error(setsockopt(listener, SOL_SOCKET, 999, &on, sizeof on), ENOPROTOOPT);
}

CASE(shared_port, "of two sockets that share a port, only the first may listen", .needs = METRIX)
{
	int first = bound_socket(SOCK_STREAM), second = must(socket(AF_INET, SOCK_STREAM, 0)), on = 1;

	must(setsockopt(first, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
	must(setsockopt(second, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
	place.sin_addr.s_addr = INADDR_ANY;
	must(bind(second, ADDRESS(place)));
	must(listen(first, 1));
	expect_error(listen(second, 1), EADDRINUSE);
}

CASE(datagrams, "datagrams keep their bounds and name their sender")
{
	int sender = bound_socket(SOCK_DGRAM), port = place.sin_port, receiver = bound_socket(SOCK_DGRAM);
	struct sockaddr_in from;

	expect_equal(sendto(sender, "too long", 8, 0, ADDRESS(place)), 8);
	expect_equal(sendto(sender, "", 0, 0, ADDRESS(place)), 0);
	expect_equal(sendto(sender, buffer, 9000, 0, ADDRESS(place)), 9000);
	expect_error(sendto(sender, buffer, sizeof buffer, 0, ADDRESS(place)), EMSGSIZE);
	expect_equal(recvfrom(receiver, buffer, 3, 0, (struct sockaddr *)&from, &(socklen_t){ sizeof from }),
	             3);
	expect_equal(from.sin_port, port);
	expect_equal(recv(receiver, buffer, sizeof buffer, 0), 0);
	expect_equal(recv(receiver, buffer, sizeof buffer, 0), 9000);
}

CASE(datagram_refused, "a connected datagram socket hears that nobody is at the other end", .needs = METRIX)
{
	int sender = bound_socket(SOCK_DGRAM);

	close(bound_socket(SOCK_DGRAM));
	must(connect(sender, ADDRESS(place)));
	put_text(sender, "anyone?");
	expect_error(read(sender, buffer, 1), ECONNREFUSED);
}

CASE(privileges, "low ports and raw sockets are root's", .needs = METRIX | ROOT)
{
	struct sockaddr_in low = { .sin_family = AF_INET, .sin_port = htons(80) };

	become(ALICE, STAFF);
	expect_error(bind(must(socket(AF_INET, SOCK_STREAM, 0)), ADDRESS(low)), EACCES);
	expect_error(socket(AF_INET, SOCK_RAW, IPPROTO_ICMP), EPERM);
}

CASE(hundred_at_once, "a hundred connections can be open, each with its own data", .needs = ROOMY)
{
	int listener = listening_socket();
	struct pair pairs[100];

	for (int i = 0; i < COUNT(pairs); i++) {
		pairs[i] = connect_to(listener);
		put_text(pairs[i].client, numbered("from ", i));
	}
	for (int i = 0; i < COUNT(pairs); i++)
		expect_text(read_text(pairs[i].server), numbered("from ", i));
}

CASE(ten_thousand_in_a_row, "connections that have closed leave room for more", .needs = METRIX)
{
	int listener = listening_socket();

	for (int i = 0; i < 10000; i++) {
		struct pair pair = connect_to(listener);

		put_text(pair.client, "x");
		expect_equal(read(pair.server, buffer, 1), 1);
		close(i % 2 ? pair.client : pair.server);
		close(i % 2 ? pair.server : pair.client);
	}
}

/* The read may give what fits before the bad address, or fail. Either way the next gets all the rest. */
static void expect_nothing_lost(int writer, int reader)
{
	char text[16] = "";
	struct iovec parts[] = { { text, 3 }, { (void *)8, 9 } };

	put_text(writer, "precious\n");
	wait_for(reader, POLLIN);
	expect_error(read(reader, (void *)8, 9), EFAULT);

	int count = syscall(SYS_readv, reader, parts, 2);
	expect(count == 3 || (count == -1 && errno == EFAULT));
	count = count < 0 ? 0 : count;
	expect(ready_events(reader, POLLIN));
	must(read(reader, text + count, sizeof text - 1 - count));
	expect_text(text, "precious\n");

	put_text(writer, "ok\n"); /* a bad part that is not needed does no harm */
	expect_equal(syscall(SYS_readv, reader, parts, 2), 3);
}

CASE(bad_address, "a read to a bad address loses nothing from a pipe or a connection")
{
	struct pair pair = connect_to(listening_socket());
	struct pipe ends = make_pipe();

	expect_nothing_lost(ends.writer, ends.reader);
	expect_nothing_lost(pair.client, pair.server);
}

CASE(bad_address_more, "nor a datagram, a caller or a typed line, though Linux drops those", .needs = METRIX)
{
	int receiver = bound_socket(SOCK_DGRAM), sender = must(socket(AF_INET, SOCK_DGRAM, 0));
	int master = must(open("/dev/ptmx", O_RDWR | O_NOCTTY)), unlocked = 0;

	must(connect(sender, ADDRESS(place)));
	expect_nothing_lost(sender, receiver);
	put_text(sender, "kept");
	expect_error(recvfrom(receiver, buffer, 9, 0, (void *)8, &(socklen_t){ sizeof place }), EFAULT);
	expect_equal(recv(receiver, buffer, 9, MSG_DONTWAIT), 4);

	int listener = listening_socket();
	must(connect(must(socket(AF_INET, SOCK_STREAM, 0)), ADDRESS(place)));
	expect_error(accept(listener, (void *)8, &(socklen_t){ sizeof place }), EFAULT);
	expect_equal(ready_events(listener, POLLIN), POLLIN);

	must(ioctl(master, TIOCSPTLCK, &unlocked));
	expect_nothing_lost(master, must(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY)));
}

CASE(reset_after_data, "a reset that cuts a read short is reported by the next")
{
	struct pair pair = connect_to(listening_socket());

	put_text(pair.client, "half");
	wait_for(pair.server, POLLIN);
	must(setsockopt(pair.client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger)));
	close(pair.client);
	expect_equal(recv(pair.server, buffer, 8, MSG_WAITALL), 4);
	expect_error(read(pair.server, buffer, 8), ECONNRESET);
}

/* Takes all the memory that this user may have: most as heap, and the last pages one at a time, in pipes. */
static void exhaust_memory(void)
{
	enum { LEFT_FOR_PIPES = 200 };
	int size = (gauge("memory.free") + gauge("cache.reclaimable") - LEFT_FOR_PIPES) * PAGE, ends[2];

	touch_pages(grow_heap(size), size, 1);
	while (pipe(ends) == 0)
		write(ends[1], "x", 1);
	expect_equal(errno, ENOMEM);
}

/* Sends 64 KB, as poll allows, up to `lead` bytes ahead of the reader. With `vectors`, by writev and readv.
 */
static void pass_through(int writer, int reader, int lead, bool vectors)
{
	static char out[1000], in[3000];
	struct iovec gathered[] = { { out, 1 }, { out + 1, sizeof out - 1 } };
	struct iovec scattered[] = { { in, 1 }, { in + 1, sizeof in - 1 } };

	must(fcntl(writer, F_SETFL, O_NONBLOCK));
	for (int sent = 0, received = 0; received < 64 * KB || received < sent;) {
		if (sent == received) /* there is nothing to read, and an acknowledgement may be on its way */
			wait_for(writer, POLLOUT);
		while (sent < 64 * KB && sent - received < lead && ready_events(writer, POLLOUT)) {
			for (int i = 0; i < COUNT(out); i++)
				out[i] = (sent + i) % 127;
			sent += must(vectors ? syscall(SYS_writev, writer, gathered, 2)
			                     : write(writer, out, sizeof out));
		}
		int count = must(vectors ? syscall(SYS_readv, reader, scattered, 2)
		                         : read(reader, in, sizeof in));
		for (int i = 0; i < count; i++)
			expect_equal(in[i], received++ % 127);
	}
	must(fcntl(writer, F_SETFL, 0));
}

CASE(no_memory, "with no memory left, pipes and sockets keep moving, and a write waits for more",
     .needs = CRAMPED | ROOT)
{
	struct pair pair = connect_to(listening_socket());
	int receiver = bound_socket(SOCK_DGRAM), sender = must(socket(AF_INET, SOCK_DGRAM, 0));
	struct pipe ends = make_pipe(), start = make_pipe(), done = make_pipe();
	long long kills = gauge("process.memory_kills");

	must(connect(sender, ADDRESS(place)));
	spawn(hog) {
		become(ALICE, STAFF);
		await(start);
		exhaust_memory();
		post(done);
		await(start);
		sleep_for(100 * MILLISECOND);
	}
	in_child() {
		become(ALICE, STAFF);
		memset(buffer, 0, sizeof buffer);
		/* The first round touches every page that the second will need. */
		for (int round = 0; round < 2; round++) {
			for (int vectors = 0; vectors < 2; vectors++) {
				pass_through(ends.writer, ends.reader, 2 * PAGE, vectors);
				pass_through(pair.client, pair.server, 2 * PAGE, vectors);
				pass_through(sender, receiver, 1, vectors);
			}
			post(start);
			if (round == 0)
				await(done);
		}
		/* Nobody reads these, so they can finish only when the hog has gone. */
		expect_equal(write(ends.writer, buffer, 8 * PAGE), 8 * PAGE);
		expect_equal(write(pair.client, buffer, 8 * PAGE), 8 * PAGE);
	}
	expect_exit(hog, 0);
	expect_equal(gauge("process.memory_kills"), kills);
}

CASE(no_memory_interrupted, "a wait for memory ends at a signal, and without waiting it is EAGAIN",
     .needs = CRAMPED | ROOT)
{
	struct pipe ends = make_pipe();

	in_child() {
		become(ALICE, STAFF);
		memset(buffer, 0, sizeof buffer);
		set_action(SIGALRM, count_signal, 0);
		raise(SIGALRM);
		exhaust_memory();
		put_text(ends.writer, "x");
		expect_equal(ready_events(ends.writer, POLLOUT), 0);
		set_timer(20 * MILLISECOND, 20 * MILLISECOND);
		expect_error(write(ends.writer, buffer, PAGE), EINTR);
		must(fcntl(ends.writer, F_SETFL, O_NONBLOCK));
		expect_error(write(ends.writer, buffer, PAGE), EAGAIN);
		expect_text(read_text(ends.reader), "x");
	}
}

CASE(vectors, "the parts of a writev are one datagram, and a readv takes just one")
{
	int receiver = bound_socket(SOCK_DGRAM), sender = must(socket(AF_INET, SOCK_DGRAM, 0));
	char first[2] = "", second[8] = "";
	struct iovec out[] = { { "ab", 2 }, { "cd", 2 } }, in[] = { { first, 1 }, { second, 7 } };

	must(connect(sender, ADDRESS(place)));
	expect_equal(syscall(SYS_writev, sender, out, 2), 4);
	put_text(sender, "next");
	expect_equal(syscall(SYS_readv, receiver, in, 2), 4);
	expect_text(first, "a");
	expect_text(second, "bcd");
}
