/*
 * Ethernet, and the layer between the drivers and the protocols. A frame that is sent goes straight to the
 * card, or waits in the interface's output queue if the card is full.
 *
 * Receiving works as in Linux's NAPI: the card's interrupt only schedules a soft interrupt, which polls the
 * card for a budget of frames and handles each where it lies. Under a flood that could go on for ever, and no
 * program would run: receive livelock (Mogul and Ramakrishnan, 1996). So receiving gets only a share of each
 * clock tick. After that the card is left alone until the next tick, and drops what it cannot hold.
 */
#include "kern/net/inet/interface.h"

#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/lib/format.h"
#include "kern/lib/string.h"
#include "kern/net/inet/arp.h"
#include "kern/net/inet/ip.h"
#include "kern/net/inet/tcp.h"
#include "kern/vm/pressure.h"

#define FRAMES_PER_SERVICE 16
#define QUEUE_RESERVE (8 * KB) /* TCP can wait, so it leaves this much of the queue to UDP, ICMP and ARP */

struct list interfaces = LIST_INIT(interfaces);

KNOB(receive_percent, "net.receive_percent", 70, 10, 100,
     "most of each tick that may go on receiving frames");
COUNTER(frames_in, "net.frames_in", "frames received");
COUNTER(frames_out, "net.frames_out", "frames sent");
COUNTER(frames_queued, "net.frames_queued", "frames that had to wait for room in the card");
COUNTER(frames_dropped, "net.frames_dropped", "frames not sent because the queue was full");
COUNTER(frames_ignored, "net.frames_ignored", "frames received that were too short, or neither IP nor ARP");
COUNTER(throttles, "net.receive_rests", "times that a card was left alone so that programs could run");

static void drain_queue(struct interface *interface)
{
	static char frame[ETHERNET_LONGEST_FRAME];

	while (buffer_length(&interface->queue) > 0) {
		uint32_t position;
		size_t length = buffer_first_record(&interface->queue, &position);

		buffer_fetch(&interface->queue, position, frame, length);
		if (!interface->ops->transmit(interface, frame, length))
			return;
		buffer_drop_record(&interface->queue);
	}
}

/* The soft interrupt of an interface: receives a batch of frames, and sends what was waiting for room. */
static void service(struct soft_interrupt *soft)
{
	static uint32_t tick, spent; /* the current tick, and the microseconds spent receiving in it */
	struct interface *interface = container_of(soft, struct interface, soft);
	bool finished;

	if (!interface->is_up)
		return;
	if (tick != clock_ticks) {
		tick = clock_ticks;
		spent = 0;
	}
	if (interface->is_loopback) { /* it cannot flood us: only programs that run can fill it */
		finished = interface->ops->service(interface, FRAMES_PER_SERVICE);
	} else if (spent >= receive_percent * (MICROSECONDS_PER_TICK / 100)) {
		throttles++;
		net_timer_start(&interface->throttle, 0);
		return;
	} else {
		uint64_t began = clock_now();

		finished = interface->ops->service(interface, FRAMES_PER_SERVICE);
		drain_queue(interface);
		spent += clock_now() - began;
	}
	tcp_resume();
	if (!finished)
		interface_schedule(interface);
}

static void end_throttle(struct net_timer *timer)
{
	interface_schedule(container_of(timer, struct interface, throttle));
}

void interface_register(struct interface *interface)
{
	static unsigned cards;

	if (!interface->is_loopback) {
		snprintf(interface->name, sizeof interface->name, "eth%u", cards++);
		interface->mtu = ETHERNET_MTU;
	}
	interface->queue.unlimited = true;
	interface->soft.run = service;
	net_timer_init(&interface->throttle, end_throttle);
	list_append(&interfaces, &interface->link);
}

struct interface *interface_find(const char *name)
{
	list_for_each (struct interface, interface, &interfaces, link)
		if (strcmp(interface->name, name) == 0)
			return interface;
	return NULL;
}

int interface_configure(struct interface *interface, uint32_t address, uint32_t netmask, uint32_t gateway)
{
	bool mask_is_contiguous = (~netmask & (~netmask + 1)) == 0;

	if (interface->is_loopback || !mask_is_contiguous ||
	    (address && (!ip_is_unicast(address) || ip_is_loopback(address))) ||
	    (gateway && (!address || ((gateway ^ address) & netmask))))
		return -EINVAL;
	if (!interface->is_up) {
		int error = interface->ops->start(interface);

		if (error)
			return error;
	}
	interface->is_up = true;
	interface->address = address;
	interface->netmask = netmask;
	interface->gateway = gateway;
	interface_schedule(interface);
	return 0;
}

void interface_shut_down(struct interface *interface)
{
	if (!interface->is_up || interface->is_loopback)
		return;
	interface->ops->stop(interface);
	interface->is_up = false;
	interface->address = interface->netmask = interface->gateway = 0;
	buffer_clear(&interface->queue);
	arp_flush(interface);
}

void interface_receive(struct interface *interface, const void *frame, size_t length)
{
	const struct ethernet_header *header = frame;
	uint16_t type = length >= sizeof *header ? ntohs(header->type) : 0;

	frames_in++;
	interface->frames_in++;
	if (type == ETHERTYPE_IP)
		ip_receive(interface, header + 1, length - sizeof *header);
	else if (type == ETHERTYPE_ARP)
		arp_receive(interface, header + 1, length - sizeof *header);
	else
		frames_ignored++;
}

bool interface_has_room(const struct interface *interface)
{
	size_t queued = buffer_length(&interface->queue);

	return queued == 0 ||
	       (queued + interface->mtu + QUEUE_RESERVE <= BUFFER_CAPACITY && !memory_is_exhausted());
}

void interface_send(struct interface *interface, const uint8_t *destination, uint16_t type, void *payload,
                    size_t length)
{
	struct ethernet_header *header = (struct ethernet_header *)payload - 1;

	memcpy(header->destination, destination, MAC_LENGTH);
	memcpy(header->source, interface->mac, MAC_LENGTH);
	header->type = htons(type);
	length += sizeof *header;
	if (length < ETHERNET_SHORTEST_FRAME) {
		memset((char *)header + length, 0, ETHERNET_SHORTEST_FRAME - length);
		length = ETHERNET_SHORTEST_FRAME;
	}

	if (buffer_length(&interface->queue) > 0 || !interface->ops->transmit(interface, header, length)) {
		if (!buffer_add_record(&interface->queue, header, length, NULL, 0)) {
			frames_dropped++;
			interface->frames_dropped++;
			return;
		}
		frames_queued += !interface->is_loopback;
	}
	frames_out++;
	interface->frames_out++;
}
