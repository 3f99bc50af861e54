/*
 * Whenever anything changes, tcp_output() works out afresh what may be sent: as much as both the receiver's
 * window and our estimate of the network's allow, in full segments where it can. Nothing is queued as
 * packets; a segment that has to go again is simply built again from the buffer.
 */
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/net/tcp.h"

#define MSS_OPTION_SIZE 4

static struct list stalled = LIST_INIT(stalled); /* connections that found their interface full */

COUNTER(segments_out, "tcp.segments_out", "TCP segments sent");
COUNTER(bytes_out, "tcp.bytes_out", "bytes of data sent, repeats included");
COUNTER(resets_out, "tcp.resets_out", "resets sent");
COUNTER(delayed_acks, "tcp.delayed_acks", "acknowledgements sent because no data came to carry them");
COUNTER(probes, "tcp.window_probes", "probes of a closed window");

/* The data, if there is any, comes from `source`. */
static void transmit(const struct route *route, const struct segment *segment, const struct buffer *source)
{
	struct tcp_header *header = ip_outgoing_payload();
	size_t header_length = sizeof *header + (segment->mss ? MSS_OPTION_SIZE : 0),
	       length = header_length + segment->length;

	*header = (struct tcp_header){
		.source = swap16(segment->local.port),
		.destination = swap16(segment->remote.port),
		.sequence = swap32(segment->sequence),
		.acknowledgement = swap32(segment->acknowledgement),
		.words = header_length / 4,
		.flags = segment->flags,
		.window = swap16(segment->window),
	};
	if (segment->mss)
		memcpy(header + 1,
		       (uint8_t[]){ TCP_OPTION_MSS, MSS_OPTION_SIZE, segment->mss >> 8, segment->mss },
		       MSS_OPTION_SIZE);
	if (segment->length > 0)
		buffer_fetch(source, segment->sequence, (char *)header + header_length, segment->length);
	if (!route->interface->is_loopback)
		header->checksum =
		        ip_transport_checksum(route->source, route->destination, IPPROTO_TCP, header, length);
	segments_out++;
	bytes_out += segment->length;
	ip_send(route, IPPROTO_TCP, length);
}

void tcp_send_reset(struct endpoint local, struct endpoint remote, uint32_t sequence,
                    uint32_t acknowledgement, uint8_t flags)
{
	struct route route;

	if (ip_route(&route, local.address, remote.address) < 0)
		return;
	resets_out++;
	transmit(&route,
	         &(struct segment){ local, remote, sequence, acknowledgement, .flags = TCP_RST | flags },
	         NULL);
}

/* How far the window could be opened. It opens only by a useful amount. */
static uint32_t window_gain(const struct connection *connection)
{
	const struct socket *socket = &connection->socket;
	uint32_t size = MIN(socket->options.receive_size, buffer_limit(&socket->received));

	/* Memory may look free only because that segment has gone. Inviting it again would never end. */
	if (connection->was_refused)
		size = MIN(size, PAGE_SIZE);

	uint32_t edge = socket->received.start + size;
	return before(edge, connection->offered + MIN(size / 2, connection->mss))
	               ? 0
	               : edge - connection->offered;
}

/* Returns false if the interface is full. With no route, the segment counts as lost on the way. */
static bool send_segment(struct connection *connection, uint32_t sequence, uint32_t length, uint8_t flags)
{
	struct segment segment = { connection->socket.local, connection->socket.remote, sequence,
		                   .flags = flags, .length = length };
	struct route route;
	bool has_route = ip_route(&route, segment.local.address, segment.remote.address) == 0;

	if (has_route && !interface_has_room(route.interface)) {
		if (list_is_empty(&connection->stalled_link))
			list_append(&stalled, &connection->stalled_link);
		return false;
	}

	if (connection->state == TCP_SYN_SENT) {
		segment.window = connection->socket.options.receive_size;
	} else {
		connection->offered += window_gain(connection);
		segment.flags |= TCP_ACK;
		segment.acknowledgement = tcp_expected(connection);
		if (before(segment.acknowledgement, connection->offered))
			segment.window = connection->offered - segment.acknowledgement;
	}
	if (connection->unacknowledged > 0)
		net_timer_cancel(&connection->delayed_ack);
	connection->unacknowledged = 0;
	connection->ack_is_due = false;

	if (has_route && (flags & TCP_SYN))
		segment.mss = route.interface->mtu - sizeof(struct ip_header) - sizeof(struct tcp_header);
	if (has_route)
		transmit(&route, &segment, &connection->outgoing);
	return true;
}

static bool wants_to_finish(const struct connection *connection)
{
	return connection->state == TCP_FIN_WAIT_1 || connection->state == TCP_CLOSING ||
	       connection->state == TCP_LAST_ACK;
}

/* Sends data, with the FIN if that comes next. Returns how many sequence numbers went. */
static uint32_t send_data(struct connection *connection, uint32_t sequence, uint32_t length)
{
	bool is_last = sequence + length == connection->outgoing.end,
	     has_fin = is_last && wants_to_finish(connection);

	if (!send_segment(connection, sequence, length,
	                  (is_last && length ? TCP_PSH : 0) | (has_fin ? TCP_FIN : 0)))
		return 0;
	tcp_note_sent(connection, sequence, sequence + length + has_fin);
	return length + has_fin;
}

/*
 * Nagle's rule, as Minshall refined it: a short segment waits while an earlier short one is unacknowledged.
 * So a typist's keys are gathered up, but the tail of a large write is not held back.
 */
static bool may_send_short(const struct connection *connection, uint32_t length, uint32_t waiting)
{
	if (length < waiting) /* cut short by a window, which will open when what is in flight arrives */
		return length > 0 && connection->next == connection->oldest;
	if (wants_to_finish(connection))
		return true;
	return length > 0 &&
	       (connection->socket.options.no_delay || !before(connection->oldest, connection->small_end) ||
	        before(connection->next, connection->highest));
}

static bool send_next(struct connection *connection)
{
	if (before(connection->outgoing.end, connection->next)) /* the FIN has gone */
		return false;

	/* Each of the first duplicate ACKs says that a segment has left the network, so another may enter. */
	uint32_t allowance = connection->congestion_window +
	                     (connection->is_recovering ? 0 : connection->duplicate_acks * connection->mss);
	uint32_t limit = MIN(connection->window, allowance),
	         in_flight = connection->next - connection->oldest;
	uint32_t waiting = connection->outgoing.end - connection->next;
	uint32_t length = MIN(MIN(waiting, connection->mss), limit > in_flight ? limit - in_flight : 0);

	if (length < connection->mss && !may_send_short(connection, length, waiting))
		return false;

	uint32_t sent = send_data(connection, connection->next, length);
	connection->next += sent;
	if (sent > 0 && length < connection->mss)
		connection->small_end = connection->next;
	else if (before(connection->small_end, connection->oldest))
		connection->small_end = connection->oldest; /* lest it fall so far behind as to seem ahead */
	return sent > 0;
}

static void send_syn(struct connection *connection)
{
	if (send_segment(connection, connection->oldest, 0, TCP_SYN)) {
		connection->next = connection->oldest + 1;
		tcp_note_sent(connection, connection->oldest, connection->next);
	}
}

void tcp_output(struct connection *connection)
{
	if (connection->state >= TCP_ESTABLISHED) {
		while (send_next(connection))
			continue;
		if (connection->ack_is_due)
			send_segment(connection, connection->highest, 0, 0);
	} else if (connection->state < TCP_SYN_SENT) {
		return;
	} else if (connection->next == connection->oldest || connection->ack_is_due) {
		send_syn(connection);
	}
	tcp_keep_timer_running(connection);
}

void tcp_resend_oldest(struct connection *connection)
{
	uint32_t sent_before =
	        MIN(connection->highest - connection->oldest, buffer_length(&connection->outgoing));

	send_data(connection, connection->oldest, MIN(sent_before, connection->mss));
}

/* A segment that is just too old costs them nothing, and makes them answer with their window. */
void tcp_send_probe(struct connection *connection)
{
	probes++;
	send_segment(connection, connection->oldest - 1, 0, 0);
}

/* An update is worth a segment of its own only if it at least doubles what they may send. */
void tcp_offer_window(struct connection *connection)
{
	if (connection->state < TCP_ESTABLISHED || connection->fin_received)
		return;

	connection->was_refused = false;
	uint32_t gain = window_gain(connection);
	if (gain > 0 && gain >= connection->offered - tcp_expected(connection)) {
		connection->ack_is_due = true;
		tcp_output(connection);
	}
}

void tcp_delayed_ack_expired(struct net_timer *timer)
{
	struct connection *connection = container_of(timer, struct connection, delayed_ack);

	delayed_acks++;
	connection->ack_is_due = true;
	tcp_output(connection);
}

/* They take turns: one that stalls again has gone to the back, and ends the round. */
void tcp_resume(void)
{
	while (!list_is_empty(&stalled)) {
		struct connection *connection = list_first(&stalled, struct connection, stalled_link);

		list_detach(&connection->stalled_link);
		tcp_output(connection);
		if (!list_is_empty(&connection->stalled_link))
			return;
	}
}
