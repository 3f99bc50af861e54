/*
 * The loopback interface, 127.0.0.1. It acts as a card that is always full, so every frame goes to its output
 * queue. Its service operation then receives the frames from that same queue.
 */
#include "kern/net/inet/interface.h"
#include "kern/net/inet/ip.h"

#define LOOPBACK_NETMASK 0xff000000
#define PACKET_PAGES (IP_LONGEST_PACKET / PAGE_SIZE + 1) /* with its Ethernet header */

static bool loopback_transmit(struct interface *interface, const void *frame, size_t length)
{
	(void)frame;
	(void)length;
	interface_schedule(interface);
	return false;
}

static bool loopback_service(struct interface *interface, unsigned budget)
{
	for (; budget > 0 && buffer_length(&interface->queue) > 0; budget--) {
		uint32_t position;
		size_t length = buffer_first_record(&interface->queue, &position);

		/* With this MTU nothing is ever fragmented, so the space for reassembly is free. */
		buffer_fetch(&interface->queue, position, ip_incoming, length);
		buffer_drop_record(&interface->queue);
		interface_receive(interface, ip_incoming, length);
	}
	return buffer_length(&interface->queue) == 0;
}

static const struct interface_ops ops = { .transmit = loopback_transmit, .service = loopback_service };

static struct interface loopback = {
	.ops = &ops,
	.model = "loopback",
	.name = "lo",
	.has_link = true,
	.is_up = true,
	.is_loopback = true,
	.mtu = IP_LONGEST_PACKET,
	.address = INADDR_LOOPBACK,
	.netmask = LOOPBACK_NETMASK,
};

bool loopback_reserve(void)
{
	return buffer_reserve(&loopback.queue, PACKET_PAGES);
}

void loopback_unreserve(void)
{
	buffer_reserve(&loopback.queue, 0);
}

void loopback_init(void)
{
	interface_register(&loopback);
}
