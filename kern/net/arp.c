/*
 * RFC 826. An entry that has grown old goes on being used while we ask again, so a transfer never pauses for
 * it.
 */
#include "kern/net/arp.h"

#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/net/ip.h"
#include "kern/net/tcp.h"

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

	*packet = (struct arp_packet){ swap16(HARDWARE_ETHERNET),
		                       swap16(ETHERTYPE_IP),
		                       MAC_LENGTH,
		                       sizeof target,
		                       swap16(operation),
		                       .sender = swap32(interface->address),
		                       .target = swap32(target) };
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

static void ask(struct net_timer *timer)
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

/* Takes a free entry, or else the one that has gone unused longest. */
static struct arp_entry *add(struct interface *interface, uint32_t address)
{
	struct arp_entry *chosen = arp_table;

	for (struct arp_entry *entry = arp_table; entry < arp_table + ARP_ENTRIES && chosen->interface;
	     entry++)
		if (!entry->interface || clock_ticks - entry->used_at > clock_ticks - chosen->used_at)
			chosen = entry;
	discard(chosen);
	*chosen = (struct arp_entry){ .interface = interface, .address = address, .used_at = clock_ticks };
	net_timer_init(&chosen->retry, ask);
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
		ask(&entry->retry);
}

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

	if (length < sizeof *packet || packet->hardware != swap16(HARDWARE_ETHERNET) ||
	    packet->protocol != swap16(ETHERTYPE_IP) || packet->hardware_length != MAC_LENGTH ||
	    packet->protocol_length != sizeof packet->sender ||
	    (packet->sender_mac[0] & 1) /* a group address */) {
		malformed++;
		return;
	}

	uint32_t sender = swap32(packet->sender);
	bool for_us = interface->address && swap32(packet->target) == interface->address;
	struct arp_entry *entry = find(interface, sender);

	/* Whoever asks for us is about to talk to us. Of the others we only bring up to date what we know. */
	if (!entry && for_us && ip_is_unicast(sender) && sender != interface->address)
		entry = add(interface, sender);
	if (entry)
		learn(entry, packet->sender_mac);
	if (for_us && packet->operation == swap16(REQUEST)) {
		replies_sent++;
		send_arp(interface, REPLY, packet->sender_mac, sender);
	}
}

void arp_forget(const struct interface *interface)
{
	for (struct arp_entry *entry = arp_table; entry < arp_table + ARP_ENTRIES; entry++)
		if (entry->interface == interface)
			discard(entry);
}
