/*
 * Lab 6: what a frame costs, by the number that come in a burst. Much of the work is done in interrupts, and
 * charged to nobody. So we time a fixed loop twice, with a ping before it and without: the difference is all
 * the processor time that the ping and its reply took from the loop.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <util/interfaces.h>
#include <util/measure.h>

#include "labs/06-pro100/echo.h"

#define ROUNDS 8
#define LEAST_FRAMES_TIMED 32
/* Long enough for a driver that polls to find the reply. The rounds must not end just at a clock tick. */
#define LOOP_TIME (30250 * MICROSECOND)
#define FIRST_REPLY_MS 500
#define LATER_REPLY_MS 50

static const uint32_t bursts[] = { 1, 2, 4, 8, MOST_FRAMES };

static uint8_t message[ECHO_ROOM];
static size_t message_size;
static uint32_t loop_length = 100000, replies, round_trips;
static int fd;

static void loop(void)
{
	for (volatile uint32_t i = 0; i < loop_length; i++)
		continue;
}

static void ping(void)
{
	must(send(fd, message, message_size, 0), "send");
}

static void only_loop(void)
{
	for (int round = 0; round < ROUNDS; round++)
		loop();
}

static void ping_and_loop(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		ping();
		loop();
		replies += echo_await(fd, 0, &(size_t){ 0 }) != NULL;
	}
}

static void ping_and_wait(void)
{
	for (uint32_t trip = 0; trip < round_trips; trip++) {
		ping();
		replies += echo_await(fd, LATER_REPLY_MS, &(size_t){ 0 }) != NULL;
	}
}

static void set_burst(uint32_t frames)
{
	message_size = frames * BYTES_IN_A_FRAME;
	echo_prepare(message, message_size);
	replies = 0;
}

static void measure_burst(const char *series, uint32_t frames, bool is_card)
{
	int64_t both_ways = 2 * ROUNDS * frames;

	set_burst(frames);
	int64_t alone = measure_once(only_loop, 1), cost = measure_once(ping_and_loop, 1) - alone;
	int64_t received = is_card ? measure_counted("net.frames_in") : both_ways / 2;
	int64_t interrupts = measure_counted("net.interrupts"), moved = both_ways / 2 + received;

	row_at(series, "frames in a burst", frames);
	figure("CPU per frame", "us", cost, moved * MICROSECOND, 1);
	if (is_card)
		figure_percent("dropped", both_ways - moved, both_ways / 2, 0);
	if (interrupts > 0)
		figure("frames per interrupt", "", moved, interrupts, 1);
	round_trips = MAX(ROUNDS, LEAST_FRAMES_TIMED / frames);
	if (replies == ROUNDS)
		figure_time("round trip", measure_once(ping_and_wait, round_trips));
}

static void sweep(const char *series, const char *peer, bool is_card)
{
	knob_try("net.receive_percent", 100); /* or a long run of bursts would be taken for a flood */
	fd = must(echo_open(peer), peer);
	set_burst(1);

	/*
	 * The first ping goes from within the delivery of ARP's reply, so a driver may have no room for its
	 * own.
	 */
	for (int tries = 0; tries < 2 && replies == 0; tries++) {
		ping();
		replies += echo_await(fd, FIRST_REPLY_MS, &(size_t){ 0 }) != NULL;
	}
	check(replies > 0, "%s does not answer a ping", peer);
	loop_length = loop_length * LOOP_TIME / measure_once(loop, 1);

	for (size_t i = 0; i < COUNT_OF(bursts); i++)
		measure_burst(series, bursts[i], is_card);
}

static void sweep_card(const char *model, const char *address, const char *gateway)
{
	struct interface card;
	struct in_addr own, netmask, none = { 0 };
	FILE *report = network_report_open();

	do {
		if (!interface_read(report, &card))
			test_skip("this machine has no %s; `make measure LAB=6` runs one that has", model);
	} while (!strstr(card.model, model));
	if (strcmp(card.state, "up") == 0)
		test_skip("%s is in use, and this would change its address", card.name);
	inet_aton(address, &own);
	inet_aton("255.255.255.0", &netmask);
	interface_configure(card.name, own, netmask, none);
	sweep(model, gateway, true);
	interface_stop(card.name);
}

static void pro100(void)
{
	sweep_card("Pro/100", "10.0.2.15", "10.0.2.2");
}

static void ne2000(void)
{
	sweep_card("NE2000", "10.0.3.15", "10.0.3.2");
}

static void loopback(void)
{
	sweep("loopback", "127.0.0.1", false);
}

static const struct test tests[] = {
	{ "pro100", pro100,
	  "Ping QEMU's gateway, which answers with as many full frames as it was sent. CPU per frame covers "
	  "the driver, IP and the socket, and is shared among the frames sent and received." },
	{ "ne2000", ne2000, "The same through the NE2000, whose every word goes through a port." },
	{ "loopback", loopback,
	  "The same bytes with no card, and in one piece. This machine then pays for both ends." },
};

LAB_SUITE(6, tests);
