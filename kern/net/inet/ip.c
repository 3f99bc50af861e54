/*
 * IPv4 (RFC 791): routing, fragmentation, and checking what arrives. The list of interfaces serves as the
 * routing table: each has its own subnet, and perhaps a default gateway.
 */
#include "kern/net/inet/ip.h"

#include "kern/core/kstat.h"
#include "kern/net/inet/arp.h"
#include "kern/net/inet/tcp.h"
#include "kern/net/inet/udp.h"

#define VERSION 4
#define TIME_TO_LIVE 64

/* Every packet is built here, with room for its headers in front and for Ethernet's padding behind. */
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
	/* A subnet's last address is its broadcast address, unless it has only one or two (RFC 3021). */
	return address == INADDR_BROADCAST || (~interface->netmask > 1 && is_on_subnet(interface, address) &&
	                                       (address | interface->netmask) == INADDR_BROADCAST);
}

/* How well a card suits a packet: higher is better, and 0 means that it cannot reach the destination. */
static unsigned route_score(const struct interface *card, uint32_t source, uint32_t destination)
{
	enum { BY_GATEWAY = 1, HAS_ADDRESS = 2, DIRECT = 4, HAS_SOURCE = 8 };
	bool is_direct = destination == INADDR_BROADCAST || is_on_subnet(card, destination);

	if (card->is_loopback || !card->is_up ||
	    !(is_direct || (card->gateway && ip_is_unicast(destination))))
		return 0;
	/* A card that has the source address comes first, since no other card would accept the reply. */
	return (source && source == card->address ? HAS_SOURCE : 0) | (is_direct ? DIRECT : BY_GATEWAY) |
	       (card->address ? HAS_ADDRESS : 0);
}

static struct interface *choose_card(const struct interface *only, uint32_t source, uint32_t destination)
{
	struct interface *best = NULL;
	unsigned best_score = 0;

	list_for_each (struct interface, card, &interfaces, link) {
		unsigned score = !only || card == only ? route_score(card, source, destination) : 0;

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
		route->next_hop = INADDR_BROADCAST;
	else if (!is_local && !is_on_subnet(interface, destination))
		route->next_hop = interface->gateway;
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
	/* Fragments are made in place. Each one's headers overwrite the end of the last, which was sent. */
	do {
		struct ip_header *header = (struct ip_header *)(outgoing.payload + offset) - 1;
		bool is_last = length - offset <= room;
		size_t part = is_last ? length - offset : ROUND_DOWN(room, IP_FRAGMENT_UNIT);

		*header = (struct ip_header){
			.version = VERSION,
			.words = sizeof *header / 4,
			.length = htons(sizeof *header + part),
			.id = htons(last_id),
			.fragment = htons(offset / IP_FRAGMENT_UNIT | (is_last ? 0 : IP_MORE_FRAGMENTS)),
			.time_to_live = TIME_TO_LIVE,
			.protocol = protocol,
			.source = htonl(route->source),
			.destination = htonl(route->destination),
		};
		header->checksum = checksum_finish(checksum_add(0, header, sizeof *header));
		fragments_out += part < length;

		if (route->interface->is_loopback || route->next_hop == INADDR_BROADCAST)
			interface_send(route->interface, broadcast_mac, ETHERTYPE_IP, header,
			               sizeof *header + part);
		else
			arp_send(route->interface, route->next_hop, header, sizeof *header + part);
		offset += part;
	} while (offset < length);
}

uint16_t ip_transport_checksum(uint32_t source, uint32_t destination, uint8_t protocol, const void *payload,
                               size_t length)
{
	const uint32_t pseudo_header[] = { htonl(source), htonl(destination),
		                           htonl(protocol << 16 | length) };

	return checksum_finish(
	        checksum_add(checksum_add(0, pseudo_header, sizeof pseudo_header), payload, length));
}

static bool header_is_valid(const struct ip_header *header, size_t length)
{
	return length >= sizeof *header && header->version == VERSION &&
	       header->words * 4u >= sizeof *header && header->words * 4u <= ntohs(header->length) &&
	       ntohs(header->length) <= length &&
	       checksum_finish(checksum_add(0, header, header->words * 4)) == 0;
}

/*
 * Filters out "martian" packets. One from the cable cannot have our own address as its source, or a broadcast
 * or multicast address. The source 0.0.0.0 is allowed in a broadcast, since a DHCP client has no address yet.
 */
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
		.length = ntohs(header->length) - header->words * 4,
		.source = ntohl(header->source),
		.destination = ntohl(header->destination),
		.is_local = interface->is_loopback,
	};
	if (!datagram.is_local) {
		/*
		 * A card with no address accepts every packet as a broadcast, because a DHCP server may send
		 * its offer to the very address that it is offering.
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
	if ((ntohs(header->fragment) & (IP_MORE_FRAGMENTS | IP_OFFSET_MASK)) && !ip_reassemble(&datagram))
		return;

	if (header->protocol == IPPROTO_TCP)
		tcp_receive(&datagram);
	else if (header->protocol == IPPROTO_UDP)
		udp_receive(&datagram);
	else if (header->protocol == IPPROTO_ICMP)
		icmp_receive(&datagram);
	else
		icmp_send_unreachable(&datagram, ICMP_PROTOCOL_UNREACHABLE);
}
