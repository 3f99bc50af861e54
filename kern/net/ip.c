/*
 * RFC 791. There is no routing table beyond the interfaces: each has its own subnet, and perhaps a gateway.
 */
#include "kern/net/ip.h"

#include "kern/core/kstat.h"
#include "kern/net/arp.h"
#include "kern/net/tcp.h"
#include "kern/net/udp.h"

#define VERSION 4
#define TIME_TO_LIVE 64

static struct {
	uint16_t padding; /* aligns the IP header, and so the data */
	struct ethernet_header ethernet;
	struct ip_header ip;
	char payload[IP_LONGEST_PAYLOAD + ETHERNET_SHORTEST_FRAME];
} outgoing __attribute__((aligned(4)));

char ip_incoming[sizeof(struct ethernet_header) + IP_LONGEST_PACKET];

COUNTER(packets_in, "ip.packets_in", "IP packets received");
COUNTER(packets_out, "ip.packets_out", "IP packets sent");
COUNTER(fragments_out, "ip.fragments_out", "fragments sent");
COUNTER(malformed, "ip.malformed", "packets with a bad length, version, checksum or source");
COUNTER(not_ours, "ip.not_ours", "packets for some other host");
COUNTER(no_route, "ip.no_route", "times that there was no way to a destination");

bool ip_is_ours(uint32_t address)
{
	list_for_each (struct interface, interface, &interfaces, link)
		if (address && interface->address == address)
			return true;
	return ip_is_loopback(address);
}

static bool is_on_subnet(const struct interface *interface, uint32_t address)
{
	return interface->address && ((address ^ interface->address) & interface->netmask) == 0;
}

static bool is_broadcast(const struct interface *interface, uint32_t address)
{
	/* A subnet of one or two addresses has none to spare. */
	return address == INADDR_BROADCAST || (~interface->netmask > 1 && is_on_subnet(interface, address) &&
	                                       (address | interface->netmask) == INADDR_BROADCAST);
}

/* How well a card suits a packet. 0 means that it cannot reach the destination. */
static unsigned suitability(const struct interface *card, uint32_t source, uint32_t destination)
{
	enum { BY_GATEWAY = 1, HAS_ADDRESS = 2, DIRECT = 4, HAS_SOURCE = 8 };
	bool is_direct = destination == INADDR_BROADCAST || is_on_subnet(card, destination);

	if (card->is_loopback || !card->is_up ||
	    !(is_direct || (card->gateway && ip_is_unicast(destination))))
		return 0;
	/* Above all, a packet leaves by the card whose address it bears, since only that card takes the
	 * reply. */
	return (source && source == card->address ? HAS_SOURCE : 0) | (is_direct ? DIRECT : BY_GATEWAY) |
	       (card->address ? HAS_ADDRESS : 0);
}

static struct interface *choose_card(const struct interface *only, uint32_t source, uint32_t destination)
{
	struct interface *best = NULL;
	unsigned best_score = 0;

	list_for_each (struct interface, card, &interfaces, link) {
		unsigned score = !only || card == only ? suitability(card, source, destination) : 0;

		if (score > best_score) {
			best = card;
			best_score = score;
		}
	}
	return best;
}

int ip_route_by(struct route *route, const struct interface *only, uint32_t source, uint32_t destination)
{
	bool is_local = ip_is_ours(destination);
	struct interface *interface = is_local ? list_first(&interfaces, struct interface, link)
	                                       : choose_card(only, source, destination);

	if (!interface || (!is_local && ip_is_loopback(source))) {
		no_route++;
		return -ENETUNREACH;
	}
	if (source == INADDR_ANY)
		source = is_local && !ip_is_loopback(destination) ? destination : interface->address;
	*route = (struct route){ interface, source, destination, destination };
	if (!is_local && is_broadcast(interface, destination))
		route->neighbour = INADDR_BROADCAST;
	else if (!is_local && !is_on_subnet(interface, destination))
		route->neighbour = interface->gateway;
	return 0;
}

struct ip_header *ip_outgoing(void)
{
	return &outgoing.ip;
}

void ip_send(const struct route *route, uint8_t protocol, size_t length)
{
	static uint16_t last_id;
	size_t room = route->interface->mtu - sizeof(struct ip_header), offset = 0;

	packets_out++;
	last_id++;
	/* Each fragment's headers are written over the end of the one before, which has gone. */
	do {
		struct ip_header *header = (struct ip_header *)(outgoing.payload + offset) - 1;
		bool is_last = length - offset <= room;
		size_t part = is_last ? length - offset : ROUND_DOWN(room, IP_FRAGMENT_UNIT);

		*header = (struct ip_header){
			.version = VERSION,
			.words = sizeof *header / 4,
			.length = swap16(sizeof *header + part),
			.id = swap16(last_id),
			.fragment = swap16(offset / IP_FRAGMENT_UNIT | (is_last ? 0 : IP_MORE_FRAGMENTS)),
			.time_to_live = TIME_TO_LIVE,
			.protocol = protocol,
			.source = swap32(route->source),
			.destination = swap32(route->destination),
		};
		header->checksum = checksum_finish(checksum_add(0, header, sizeof *header));
		fragments_out += part < length;

		if (route->interface->is_loopback || route->neighbour == INADDR_BROADCAST)
			interface_send(route->interface, broadcast_mac, ETHERTYPE_IP, header,
			               sizeof *header + part);
		else
			arp_send(route->interface, route->neighbour, header, sizeof *header + part);
		offset += part;
	} while (offset < length);
}

uint16_t ip_transport_checksum(uint32_t source, uint32_t destination, uint8_t protocol, const void *payload,
                               size_t length)
{
	const uint32_t pseudo_header[] = { swap32(source), swap32(destination),
		                           swap32(protocol << 16 | length) };

	return checksum_finish(
	        checksum_add(checksum_add(0, pseudo_header, sizeof pseudo_header), payload, length));
}

static bool header_is_valid(const struct ip_header *header, size_t length)
{
	return length >= sizeof *header && header->version == VERSION &&
	       header->words * 4u >= sizeof *header && header->words * 4u <= swap16(header->length) &&
	       swap16(header->length) <= length &&
	       checksum_finish(checksum_add(0, header, header->words * 4)) == 0;
}

/* A packet from outside cannot be from us, or from a crowd. Only DHCP's are from nobody. */
static bool source_is_possible(const struct interface *interface, const struct datagram *datagram)
{
	if (datagram->source == INADDR_ANY)
		return datagram->is_broadcast;
	return ip_is_unicast(datagram->source) && !ip_is_ours(datagram->source) &&
	       !is_broadcast(interface, datagram->source);
}

void ip_receive(struct interface *interface, const void *packet, size_t length)
{
	const struct ip_header *header = packet;

	packets_in++;
	if (!header_is_valid(header, length)) {
		malformed++;
		return;
	}

	/* The frame may have been padded, so the length is the header's. Options are skipped. */
	struct datagram datagram = {
		.interface = interface,
		.header = header,
		.payload = (const char *)packet + header->words * 4,
		.length = swap16(header->length) - header->words * 4,
		.source = swap32(header->source),
		.destination = swap32(header->destination),
		.is_local = interface->is_loopback,
	};
	if (!datagram.is_local) {
		/*
		 * Before it has an address, a card takes what it gets: a DHCP server may use the one that it
		 * offers.
		 */
		datagram.is_broadcast = !interface->address || is_broadcast(interface, datagram.destination);
		if (!datagram.is_broadcast && datagram.destination != interface->address) {
			not_ours++;
			return;
		}
		if (!source_is_possible(interface, &datagram)) {
			malformed++;
			return;
		}
	}
	if ((swap16(header->fragment) & (IP_MORE_FRAGMENTS | IP_OFFSET_MASK)) && !ip_reassemble(&datagram))
		return;

	if (header->protocol == IPPROTO_TCP)
		tcp_receive(&datagram);
	else if (header->protocol == IPPROTO_UDP)
		udp_receive(&datagram);
	else if (header->protocol == IPPROTO_ICMP)
		icmp_receive(&datagram);
	else
		icmp_send_unreachable(&datagram, ICMP_NO_PROTOCOL);
}
