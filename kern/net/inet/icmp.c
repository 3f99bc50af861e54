/* ICMP (RFC 792): answering echo requests (pings), and sending and receiving "destination unreachable". */
#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/net/inet/tcp.h"
#include "kern/net/inet/udp.h"

#define ECHO_REPLY 0
#define UNREACHABLE 3
#define ECHO_REQUEST 8

/* Of the payload that caused an error: enough for the ports and TCP's sequence number. */
#define QUOTED_BYTES 8

struct icmp_header {
	uint8_t type, code;
	uint16_t checksum;
	uint32_t rest;
} PACKED;

struct quoted_ports {
	uint16_t source, destination;
	uint32_t sequence;
} PACKED;

COUNTER(messages_in, "icmp.messages_in", "ICMP messages received");
COUNTER(malformed, "icmp.malformed", "ICMP messages with a bad length or checksum");
COUNTER(echo_replies, "icmp.echo_replies", "pings answered");
COUNTER(errors_out, "icmp.errors_out", "'unreachable' messages sent");

static void reply(const struct datagram *cause, struct icmp_header header, const void *body, size_t length)
{
	struct icmp_header *message = ip_outgoing_payload();
	struct route route;

	if (cause->is_broadcast || ip_route(&route, cause->destination, cause->source) < 0)
		return;
	*message = header;
	memcpy(message + 1, body, length);
	message->checksum = checksum_finish(checksum_add(0, message, sizeof header + length));
	ip_send(&route, IPPROTO_ICMP, sizeof header + length);
}

void icmp_send_unreachable(const struct datagram *cause, uint8_t code)
{
	static uint32_t last_tick = UINT32_MAX;

	/* Rate limit: at most one each clock tick, so that we do not answer a flood with a flood. */
	if (cause->is_broadcast || (!cause->is_local && last_tick == clock_ticks))
		return;
	last_tick = clock_ticks;
	errors_out++;
	reply(cause, (struct icmp_header){ .type = UNREACHABLE, .code = code }, cause->header,
	      cause->header->words * 4 + MIN(cause->length, QUOTED_BYTES));
}

/* The message quotes the start of a packet of ours, whose addresses and ports identify the socket to tell. */
static void receive_unreachable(uint8_t code, const struct ip_header *quoted, size_t length)
{
	if (length < sizeof *quoted || quoted->words * 4u < sizeof *quoted ||
	    length < quoted->words * 4u + QUOTED_BYTES) {
		malformed++;
		return;
	}

	const struct quoted_ports *ports = (const void *)((const char *)quoted + quoted->words * 4);
	struct endpoint local = { ntohl(quoted->source), ntohs(ports->source) };
	struct endpoint remote = { ntohl(quoted->destination), ntohs(ports->destination) };
	int error = code == ICMP_PORT_UNREACHABLE || code == ICMP_PROTOCOL_UNREACHABLE ? ECONNREFUSED
	                                                                               : EHOSTUNREACH;

	if (quoted->protocol == IPPROTO_TCP)
		tcp_note_error(local, remote, ntohl(ports->sequence), error);
	else if (quoted->protocol == IPPROTO_UDP)
		udp_note_error(local, remote, error);
}

void icmp_receive(const struct datagram *datagram)
{
	const struct icmp_header *header = datagram->payload;

	messages_in++;
	if (datagram->length < sizeof *header ||
	    checksum_finish(checksum_add(0, header, datagram->length)) != 0) {
		malformed++;
		return;
	}
	raw_receive(datagram);
	if (header->type == ECHO_REQUEST && !datagram->is_broadcast) {
		echo_replies++;
		reply(datagram, (struct icmp_header){ .type = ECHO_REPLY, .rest = header->rest }, header + 1,
		      datagram->length - sizeof *header);
	} else if (header->type == UNREACHABLE) {
		receive_unreachable(header->code, (const void *)(header + 1),
		                    datagram->length - sizeof *header);
	}
}
