/*
 * The Address Resolution Protocol (RFC 826), with a small cache that is replaced in LRU order. An entry that
 * has expired goes on being used while we ask again, so a transfer never pauses for it.
 */
#include "kern/net/inet/arp.h"

#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/net/inet/ip.h"
#include "kern/net/inet/tcp.h"

#define HARDWARE_ETHERNET 1
#define REQUEST 1
#define REPLY 2

#define MOST_REQUESTS 5 /* a link that has just come up may take three seconds to carry any */
#define RETRY_MS 1000
#define LIFETIME_TICKS (60 * TICKS_PER_SECOND)
#define MOST_WAITING (IP_LONGEST_PACKET + KB) /* bytes: all the fragments of one datagram */

struct arp_packet {
	uint16_t hardware, protocol;
	uint8_t hardware_length, protocol_length;
	uint16_t operation;
	uint8_t sender_mac[MAC_LENGTH];
	uint32_t sender;
	uint8_t target_mac[MAC_LENGTH];
	uint32_t target;
} PACKED;

struct arp_entry arp_table[ARP_ENTRIES];
const uint8_t broadcast_mac[MAC_LENGTH] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };

COUNTER(requests_sent, "arp.requests", "ARP requests sent");
COUNTER(replies_sent, "arp.replies", "ARP replies sent");
COUNTER(failures, "arp.failures", "neighbours that did not answer");
COUNTER(malformed, "arp.malformed", "ARP packets that made no sense");

static void send_arp(struct interface *interface, uint16_t operation, const uint8_t *mac, uint32_t target)
{
	char frame[ETHERNET_SHORTEST_FRAME];
	struct arp_packet *packet = (void *)(frame + sizeof(struct ethernet_header));

	*packet = (struct arp_packet){ htons(HARDWARE_ETHERNET),
		                       htons(ETHERTYPE_IP),
		                       MAC_LENGTH,
		                       sizeof target,
		                       htons(operation),
		                       .sender = htonl(interface->address),
		                       .target = htonl(target) };
	memcpy(packet->sender_mac, interface->mac, MAC_LENGTH);
	if (operation == REPLY)
		memcpy(packet->target_mac, mac, MAC_LENGTH);
	interface_send(interface, mac, ETHERTYPE_ARP, packet, sizeof *packet);
}

static void discard(struct arp_entry *entry)
{
	if (entry->interface) {
		net_timer_cancel(&entry->retry);
		buffer_clear(&entry->waiting);
		entry->interface = NULL;
	}
}

/* Broadcasts a request, and is the retry timer's function too. After too many, gives up the entry. */
static void send_request(struct net_timer *timer)
{
	struct arp_entry *entry = container_of(timer, struct arp_entry, retry);

	if (entry->requests++ == MOST_REQUESTS) {
		const struct interface *interface = entry->interface;

		failures++;
		discard(entry);
		tcp_note_unreachable(interface, entry->address);
		return;
	}
	requests_sent++;
	send_arp(entry->interface, REQUEST, broadcast_mac, entry->address);
	net_timer_start(timer, RETRY_MS);
}

static struct arp_entry *find(const struct interface *interface, uint32_t address)
{
	for (struct arp_entry *entry = arp_table; entry < arp_table + ARP_ENTRIES; entry++)
		if (entry->address == address && entry->interface == interface)
			return entry;
	return NULL;
}

/* Takes a free entry, or else the least recently used. */
static struct arp_entry *add(struct interface *interface, uint32_t address)
{
	struct arp_entry *chosen = arp_table;

	for (struct arp_entry *entry = arp_table; entry < arp_table + ARP_ENTRIES && chosen->interface;
	     entry++)
		if (!entry->interface || clock_ticks - entry->used_at > clock_ticks - chosen->used_at)
			chosen = entry;
	discard(chosen);
	*chosen = (struct arp_entry){ .interface = interface, .address = address, .used_at = clock_ticks };
	net_timer_init(&chosen->retry, send_request);
	return chosen;
}

void arp_send(struct interface *interface, uint32_t neighbour, void *packet, size_t length)
{
	struct arp_entry *entry = find(interface, neighbour);

	if (!entry)
		entry = add(interface, neighbour);
	entry->used_at = clock_ticks;
	if (entry->is_known)
		interface_send(interface, entry->mac, ETHERTYPE_IP, packet, length);
	else if (buffer_length(&entry->waiting) + length <= MOST_WAITING)
		buffer_add_record(&entry->waiting, packet, length, NULL, 0);

	if (entry->requests == 0 && (!entry->is_known || clock_ticks - entry->confirmed_at > LIFETIME_TICKS))
		send_request(&entry->retry);
}

/* Records the neighbour's address, and sends the packets that were waiting for it. */
static void learn(struct arp_entry *entry, const uint8_t *mac)
{
	memcpy(entry->mac, mac, MAC_LENGTH);
	entry->is_known = true;
	entry->confirmed_at = clock_ticks;
	entry->requests = 0;
	net_timer_cancel(&entry->retry);

	while (buffer_length(&entry->waiting) > 0) {
		uint32_t position;
		size_t length = buffer_first_record(&entry->waiting, &position);

		buffer_fetch(&entry->waiting, position, ip_outgoing(), length);
		buffer_drop_record(&entry->waiting);
		interface_send(entry->interface, mac, ETHERTYPE_IP, ip_outgoing(), length);
	}
}

void arp_receive(struct interface *interface, const void *data, size_t length)
{
	const struct arp_packet *packet = data;

	if (length < sizeof *packet || packet->hardware != htons(HARDWARE_ETHERNET) ||
	    packet->protocol != htons(ETHERTYPE_IP) || packet->hardware_length != MAC_LENGTH ||
	    packet->protocol_length != sizeof packet->sender ||
	    (packet->sender_mac[0] & 1) /* a multicast address */) {
		malformed++;
		return;
	}

	uint32_t sender = ntohl(packet->sender);
	bool for_us = interface->address && ntohl(packet->target) == interface->address;
	struct arp_entry *entry = find(interface, sender);

	/* A host that asks for us is about to talk to us, so it gets an entry. Others only refresh theirs. */
	if (!entry && for_us && ip_is_unicast(sender) && sender != interface->address)
		entry = add(interface, sender);
	if (entry)
		learn(entry, packet->sender_mac);
	if (for_us && packet->operation == htons(REQUEST)) {
		replies_sent++;
		send_arp(interface, REPLY, packet->sender_mac, sender);
	}
}

void arp_flush(const struct interface *interface)
{
	for (struct arp_entry *entry = arp_table; entry < arp_table + ARP_ENTRIES; entry++)
		if (entry->interface == interface)
			discard(entry);
}
