/*
 * Data is stored at its sequence number as it arrives, whether or not all before it has. What comes early is
 * noted in a short list of ranges, and becomes readable, without being moved, when the gap before it is
 * filled.
 */
#include "kern/core/kstat.h"
#include "kern/net/tcp.h"

#define DELAYED_ACK_MS 30 /* in the hope that a reply will carry it */

COUNTER(bytes_in, "tcp.bytes_in", "bytes of data received in order");
COUNTER(early_segments, "tcp.out_of_order", "segments that came before their turn");
COUNTER(dropped, "tcp.no_room", "segments dropped or cut short for want of memory");

/* Takes out of the list every range that touches `range`, and returns it widened by them. */
static struct range absorb(struct connection *connection, struct range range)
{
	for (unsigned i = 0; i < connection->early_count;) {
		struct range other = connection->early[i];

		if (before(range.end, other.start) || before(other.end, range.start)) {
			i++;
			continue;
		}
		if (before(other.start, range.start))
			range.start = other.start;
		if (before(range.end, other.end))
			range.end = other.end;
		connection->early[i] = connection->early[--connection->early_count];
	}
	return range;
}

static void schedule_ack(struct connection *connection)
{
	if (connection->quick_acks > 0) {
		connection->quick_acks--;
		connection->ack_is_due = true;
	} else if (++connection->unacknowledged >= 2) {
		connection->ack_is_due = true;
	} else {
		net_timer_start(&connection->delayed_ack, DELAYED_ACK_MS);
	}
}

static void store(struct connection *connection, const struct segment *segment)
{
	struct buffer *received = &connection->socket.received;
	uint32_t end =
	        segment->sequence + buffer_store(received, segment->sequence, segment->data, segment->length);

	/*
	 * We offered more than there is now memory for, so we take the offer back. Silence would look like a
	 * broken network: the sender would try ever more rarely, and in the end give up.
	 */
	if (end != segment->sequence + segment->length) {
		dropped++;
		connection->ack_is_due = connection->was_refused = true;
		if (segment->sequence == received->end)
			connection->offered = end;
	}
	if (end == segment->sequence)
		return;

	/* Around a gap, every segment is acknowledged at once: that is how the sender learns of the loss. */
	if (connection->early_count > 0 || segment->sequence != received->end)
		connection->ack_is_due = true;
	else
		schedule_ack(connection);

	struct range range = absorb(connection, (struct range){ segment->sequence, end });
	if (range.start == received->end) {
		bytes_in += range.end - range.start;
		received->end = range.end;
		if (before(connection->offered, range.end)) /* early data, from before the window shrank */
			connection->offered = range.end;
		wake_all(&connection->socket.changed);
	} else {
		early_segments++;
		if (connection->early_count < TCP_EARLY_RANGES) /* otherwise it will be sent again */
			connection->early[connection->early_count++] = range;
	}
	received->pins = connection->early_count > 0;
	buffer_consume(received, 0); /* frees the pages, if nothing holds them any more */
}

bool tcp_take_data(struct connection *connection, const struct segment *segment)
{
	if (segment->length > 0)
		store(connection, segment);
	if (segment->flags & TCP_FIN) {
		connection->fin_is_early = connection->ack_is_due = true;
		connection->fin_sequence = segment->sequence + segment->length;
	}
	return connection->fin_is_early && connection->fin_sequence == connection->socket.received.end;
}
