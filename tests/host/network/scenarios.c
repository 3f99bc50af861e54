/* scenarios NAME SEED [NUMBER...]: each checks its own results, and then that nothing has leaked. */
#include "kern/lib/string.h"
#include "kern/vm/page.h"
#include "tests/host/network/machine.h"

#define PORT 80
#define MOST_STREAMS 100

/* One end of a conversation in which each side sends `size` bytes and then shuts down. */
struct talker {
	struct end end;
	uint32_t sent, received;
	uint64_t deaf_until;
	bool has_finished, has_heard_all;
};

static const struct endpoint server = { THERE, PORT };
static struct end listener;
static uint8_t data[32 * KB];
static int numbers[10]; /* from the command line */

static uint8_t byte_for(uint32_t position, uint16_t port)
{
	return (position * 2654435761u >> 24) + port;
}

static bool try_to_send(struct talker *talker, uint32_t size)
{
	size_t length = 1 + random_below(random_below(4) ? sizeof data : 100);

	length = MIN(length, size - talker->sent);
	if (length == 0) {
		if (!talker->has_finished)
			end_shut_down(&talker->end);
		talker->has_finished = true;
		return false;
	}
	if (!(tcp_protocol.poll(talker->end.socket) & POLLOUT))
		return false;
	for (size_t i = 0; i < length; i++)
		data[i] = byte_for(talker->sent + i, inet_of(talker->end.socket)->local.port);

	int result = socket_send(&talker->end.file, data, length, 0, NULL);
	check(result > 0 || result == -EAGAIN);
	talker->sent += MAX(result, 0);
	return result != -EAGAIN;
}

static bool try_to_receive(struct talker *talker, uint32_t size)
{
	int result = socket_receive(&talker->end.file, data, 1 + random_below(sizeof data), 0, NULL);

	check(result >= 0 || result == -EAGAIN);
	for (int i = 0; i < result; i++)
		check(data[i] == byte_for(talker->received++, inet_of(talker->end.socket)->remote.port));
	if (result == 0) {
		check(talker->received == size);
		talker->has_heard_all = true;
	}
	return result > 0;
}

/* Like a program in poll(), it does nothing until it is woken. Returns true when it has closed. */
static bool talk(struct talker *talker, uint32_t size, unsigned naps)
{
	if (!end_is_awake(&talker->end))
		return false;
	while (try_to_send(talker, size))
		continue;
	if (now < talker->deaf_until)
		return false;
	if (naps && random_below(naps) == 0)
		talker->deaf_until = now + random_below(SECONDS(3));
	while (try_to_receive(talker, size))
		continue;

	if (talker->has_finished && talker->has_heard_all)
		end_close(&talker->end);
	else if (now >= talker->deaf_until)
		end_sleep(&talker->end);
	return !talker->end.socket;
}

static void call(struct end *end, struct endpoint remote)
{
	while (!end_open(end, &tcp_protocol))
		check(cable.memory_failure);
	for (int error; (error = end_connect(end, remote)) != -EINPROGRESS;)
		check(error == -ENOBUFS && cable.memory_failure);
}

static bool memory_runs_out; /* now and then, for many minutes, once all the streams have begun */

static void converse(struct endpoint remote, unsigned streams, uint32_t size, unsigned naps)
{
	static struct talker talkers[2 * MOST_STREAMS];
	unsigned begun = streams, closed = 0;
	uint64_t deadline = now + SECONDS(3600);

	memset(talkers, 0, 2 * streams * sizeof *talkers);
	for (unsigned i = 0; i < streams; i++)
		call(&talkers[i].end, remote);
	for (; closed < 2 * streams; step()) {
		check(now < deadline);
		while (begun < 2 * streams && end_accept(&talkers[begun].end, &listener) == 0)
			begun++;
		if (memory_runs_out && begun == 2 * streams)
			pages_elsewhere = now / SECONDS(1) % 600 == 1 ? 0 : UINT16_MAX;
		for (unsigned i = 0; i < begun; i++)
			closed += talk(&talkers[i], size, naps);
	}
	pages_elsewhere = 0;
}

/*
 * Numbers: rounds, streams, bytes, loss, reordering, duplication, naps, memory failures, whether by loopback,
 * whether memory runs out.
 */
static void transfer(void)
{
	cable = (struct cable){ numbers[3], numbers[4], numbers[5], .memory_failure = numbers[7] };
	memory_runs_out = numbers[9];
	for (int round = 0; round < numbers[0]; round++)
		converse(numbers[8] ? (struct endpoint){ INADDR_LOOPBACK, PORT } : server, numbers[1],
		         numbers[2], numbers[6]);
}

static void connect_pair(struct end *client, struct end *accepted)
{
	call(client, server);
	wait_for(SECONDS(1));
	check(end_connect(client, server) == 0 && end_accept(accepted, &listener) == 0);
}

static int put(struct end *end, size_t length)
{
	return socket_send(&end->file, data, length, MSG_NOSIGNAL, NULL);
}

static int get(struct end *end)
{
	return socket_receive(&end->file, data, sizeof data, 0, NULL);
}

static bool reaches(const struct end *end, enum tcp_state state)
{
	for (uint64_t deadline = now + SECONDS(1); connection_of(end->socket)->state != state; step())
		if (now > deadline)
			return false;
	return true;
}

static void close_in_order(void)
{
	struct end a, b;

	connect_pair(&a, &b);
	end_shut_down(&a);
	check(reaches(&b, TCP_CLOSE_WAIT) && reaches(&a, TCP_FIN_WAIT_2) && get(&b) == 0);
	wait_for(SECONDS(200)); /* half open is no reason to give up */
	check(put(&a, 1) == -EPIPE && put(&b, 5) == 5);
	end_shut_down(&b);
	check(reaches(&b, TCP_LAST_ACK) && reaches(&a, TCP_TIME_WAIT) && reaches(&b, TCP_CLOSED));
	check(get(&a) == 5 && get(&a) == 0);
	end_close(&a);
	end_close(&b);

	connect_pair(&a, &b);
	end_shut_down(&a);
	end_shut_down(&b);
	check(reaches(&a, TCP_CLOSING) && reaches(&a, TCP_TIME_WAIT) && reaches(&b, TCP_TIME_WAIT));
	end_close(&a);
	end_close(&b);

	connect_pair(&a, &b); /* the other side never closes */
	end_close(&a);
	wait_for(SECONDS(200));
	check(kstat("net.sockets") == 2 && get(&b) == 0);
	end_close(&b);
}

static void close_abruptly(void)
{
	struct end a, b;

	connect_pair(&a, &b); /* with data unread */
	check(put(&a, 5) == 5);
	wait_for(SECONDS(1));
	end_close(&b);
	check(reaches(&a, TCP_CLOSED) && get(&a) == -ECONNRESET && get(&a) == 0 && put(&a, 1) == -EPIPE);
	end_close(&a);

	connect_pair(&a, &b); /* data after the close */
	end_close(&b);
	check(reaches(&a, TCP_CLOSE_WAIT) && put(&a, 5) == 5 && reaches(&a, TCP_CLOSED) &&
	      put(&a, 1) == -EPIPE);
	end_close(&a);

	connect_pair(&a, &b);
	a.socket->options.abort_on_close = true;
	end_close(&a);
	check(reaches(&b, TCP_CLOSED) && get(&b) == -ECONNRESET);
	end_close(&b);

	connect_pair(&a, &b); /* the cable is cut */
	cable.loss = 100;
	check(put(&a, 5) == 5);
	wait_for(SECONDS(100));
	check(get(&a) == -EAGAIN);
	wait_for(SECONDS(400));
	check(get(&a) == -ETIMEDOUT);
	cable.loss = 0;
	end_close(&a);
	end_close(&b);
}

static void fail_to_connect(struct endpoint remote, int error)
{
	struct end end;

	call(&end, remote);
	wait_for(SECONDS(10));
	check(end_connect(&end, remote) == error);
	end_close(&end);
}

static void connect_oddly(void)
{
	struct end a, b;

	fail_to_connect((struct endpoint){ THERE, PORT + 1 }, -ECONNREFUSED);
	fail_to_connect((struct endpoint){ THERE + 1, PORT }, -EHOSTUNREACH);

	check(end_open(&a, &tcp_protocol) && end_bind(&a, 1) == 0);
	check(end_open(&b, &tcp_protocol) && end_bind(&b, 2) == 0);
	check(end_connect(&a, (struct endpoint){ THERE, 2 }) == -EINPROGRESS);
	check(end_connect(&b, (struct endpoint){ THERE, 1 }) == -EINPROGRESS);
	check(reaches(&a, TCP_SYN_RECEIVED) && reaches(&a, TCP_ESTABLISHED) && reaches(&b, TCP_ESTABLISHED));
	check(put(&a, 5) == 5);
	wait_for(SECONDS(1));
	check(get(&b) == 5);
	end_close(&a);
	end_close(&b);
}

/* The update that opens the window is lost, so only a probe can find that out. */
static void closed_window(void)
{
	struct end a, b;
	int sent = 0, received = 0, result;

	connect_pair(&a, &b);
	for (; (result = put(&a, sizeof data)) > 0; wait_for(SECONDS(1)))
		sent += result;
	wait_for(SECONDS(1000));
	check(connection_of(a.socket)->snd_wnd == 0 && kstat("tcp.window_probes") > 10);
	cable.loss = 100;
	while ((result = get(&b)) > 0)
		received += result;
	wait_for(SECONDS(1));
	cable.loss = 0;
	check(received < sent);
	wait_for(SECONDS(61));
	while ((result = get(&b)) > 0)
		received += result;
	check(received == sent);
	end_close(&a);
	end_close(&b);
}

/* Sends one message and waits until it is acknowledged. Returns how often it was sent again. */
static uint32_t repeats_of_a_message(struct end *from, struct end *to)
{
	uint32_t earlier = kstat("tcp.retransmissions");

	check(put(from, 5) == 5);
	wait_for(SECONDS(10));
	check(get(to) == 5 && buffer_length(&connection_of(from->socket)->send_buffer) == 0);
	return kstat("tcp.retransmissions") - earlier;
}

/* Cuts the cable, and returns how many milliseconds pass before what is sent next is sent again. */
static uint32_t time_a_loss(struct end *from)
{
	uint32_t earlier = kstat("tcp.retransmissions");
	uint64_t began = now;

	cable.loss = 100;
	while (kstat("tcp.retransmissions") == earlier) {
		check(now < began + SECONDS(100));
		if (buffer_length(&connection_of(from->socket)->send_buffer) == 0)
			check(put(from, 5) == 5);
		step();
	}
	cable.loss = 0;
	return (now - began) / 1000;
}

/* The round trip grows beyond the timeout. Only a timeout that stays backed off lets it be measured. */
static void slower_path(void)
{
	struct end a, b;

	connect_pair(&a, &b);
	check(repeats_of_a_message(&a, &b) == 0);
	cable.delay_us = SECONDS(1) / 2;
	check(repeats_of_a_message(&a, &b) == 2); /* after 200 and 600 ms, which leaves the timeout at 800 */
	check(repeats_of_a_message(&a, &b) == 1);
	for (int round = 0; round < 5; round++)
		check(repeats_of_a_message(&a, &b) == 0);

	cable.delay_us = 0;
	for (int round = 0; round < 40; round++)
		check(repeats_of_a_message(&a, &b) == 0);
	check(time_a_loss(&a) < 300); /* measurements have brought it down again */
	end_close(&a);
	end_close(&b);
}

/* However many SYNs were lost, data starts with a timeout of three seconds. */
static void lost_syn(void)
{
	struct end a, b;

	connect_pair(&a, &b); /* so that ARP has its answer */
	end_close(&a);
	end_close(&b);
	wait_for(SECONDS(1));
	for (int lost = 1; lost <= 3; lost++) {
		cable.loss = 100;
		call(&a, server);
		wait_for(SECONDS((1 << lost) - 1) - SECONDS(1) / 2);
		cable.loss = 0;
		wait_for(SECONDS(1));
		check(end_connect(&a, server) == 0 && end_accept(&b, &listener) == 0);

		uint32_t milliseconds = time_a_loss(&a);
		check(milliseconds >= 2950 && milliseconds <= 3050);
		end_close(&a);
		end_close(&b);
		wait_for(SECONDS(10));
	}
}

/* Probes of a closed window back off too, but that says nothing of the round trip. */
static void loss_after_probes(void)
{
	struct end a, b;

	connect_pair(&a, &b);
	while (put(&a, sizeof data) > 0)
		wait_for(SECONDS(1));
	wait_for(SECONDS(300));
	while (get(&b) > 0)
		continue;
	check(time_a_loss(&a) < 1000); /* the update of the window is already on its way */
	end_close(&a);
	end_close(&b);
}

static void fragments(void)
{
	static uint8_t message[IP_LONGEST_PACKET];
	struct end end;
	struct socket_address from;
	struct endpoint sender;

	cable = (struct cable){ .reordering = 50 };
	check(end_open(&end, &udp_protocol) && end_bind(&end, PORT) == 0);
	check(end_send_to(&end, message, IP_LONGEST_PACKET - 27, server) == -EMSGSIZE);
	for (int round = 0; round < 300; round++) {
		int length = round ? random_below(IP_LONGEST_PACKET - 27) : IP_LONGEST_PACKET - 28;

		for (int i = 0; i < length; i++)
			message[i] = random_below(256);
		check(end_send_to(&end, message, length, server) == length);
		wait_for(SECONDS(1) / 10);
		check(socket_receive(&end.file, data, sizeof data, 0, &from) == length);
		check(inet_decode_destination(&from, &sender) == 0 && endpoints_equal(sender, server));
		check(memcmp(data, message, length) == 0 && get(&end) == -EAGAIN);
	}
	cable.loss = 20; /* incomplete ones must not pile up */
	for (int round = 0; round < 100; round++, wait_for(SECONDS(1) / 10))
		end_send_to(&end, message, sizeof message / 2, server);
	check(kstat("ip.reassembled") > 250 && kstat("ip.reassembly_failures") > 30);
	end_close(&end);
}

/* A window was offered, and then there was no memory to fill it. The sender must wait, for however long. */
static void window_taken_back(void)
{
	struct end client, accepted;
	int sent = 0, received = 0;

	connect_pair(&client, &accepted);
	for (int result; (result = put(&client, PAGE_SIZE)) > 0;)
		sent += result;
	pages_elsewhere = UINT16_MAX;
	wait_for(SECONDS(3600));
	check(kstat("tcp.no_room") > 0 && kstat("tcp.segments_out") < 500);
	for (uint64_t deadline = now + SECONDS(2); received < sent; step()) {
		int result = get(&accepted);

		check(now < deadline && (result > 0 || result == -EAGAIN));
		received += MAX(result, 0);
	}
	pages_elsewhere = 0;
	end_close(&client);
	end_close(&accepted);
}

static void survive_fuzzing(void)
{
	fuzz(numbers[0]);
	wait_for(SECONDS(120));
	converse(server, 1, 100 * KB, 0); /* it still works */
}

static const struct scenario {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "transfer", transfer },
	{ "closing", close_in_order },
	{ "resetting", close_abruptly },
	{ "connecting", connect_oddly },
	{ "window", closed_window },
	{ "window-taken-back", window_taken_back },
	{ "slower-path", slower_path },
	{ "lost-syn", lost_syn },
	{ "loss-after-probes", loss_after_probes },
	{ "fragments", fragments },
	{ "fuzz", survive_fuzzing },
};

int main(int argc, char **argv)
{
	static const char *const shown[] = {
		"tcp.retransmissions", "tcp.fast_retransmits", "tcp.out_of_order", "tcp.duplicates",
		"tcp.window_probes",   "tcp.connections",      "tcp.bytes_in",     "net.pages_refused",
		"ip.reassembled",      "ip.malformed",         "tcp.malformed",    "udp.malformed",
		"icmp.malformed",      "arp.malformed",        "memory.waits"
	};

	for (int i = 3; i < argc; i++)
		numbers[i - 3] = atoi(argv[i]);
	machine_start(atoi(argv[2]), 32 * MB / PAGE_SIZE);
	end_listen(&listener, PORT);

	const struct scenario *scenario = scenarios;
	while (strcmp(scenario->name, argv[1]) != 0)
		check(++scenario < scenarios + ARRAY_SIZE(scenarios));
	scenario->run();

	printf("milliseconds=%llu most_pages=%u\n", now / 1000, most_pages_in_use);
	end_close(&listener);
	check_for_leaks();
	for (unsigned i = 0; i < ARRAY_SIZE(shown); i++)
		printf("%s=%u\n", shown[i], kstat(shown[i]));
	return 0;
}
