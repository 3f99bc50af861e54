/*
 * The receiving side of the sliding window. Data is stored in the receive buffer at its sequence number,
 * whether or not all before it has come. Out-of-order data is noted in a short list of ranges. When the gap
 * before a range is filled, it becomes readable without being moved.
 */
#include "kern/core/kstat.h"
#include "kern/net/inet/tcp.h"

#define DELAYED_ACK_MS 30 /* in the hope that the program's reply will carry the ACK */

COUNTER(bytes_in, "tcp.bytes_in", "bytes of data received in order");
COUNTER(out_of_order_segments, "tcp.out_of_order", "segments that came out of order");
COUNTER(dropped, "tcp.no_room", "segments dropped or cut short for want of memory");

/* Removes from the list every range that overlaps or adjoins `range`, and returns the union of them all. */
static struct range merge_ranges(struct connection *connection, struct range range)
{
	for (unsigned i = 0; i < connection->out_of_order_count;) {
		struct range other = connection->out_of_order[i];

		if (seq_before(range.end, other.start) || seq_before(other.end, range.start)) {
			i++;
			continue;
		}
		if (seq_before(other.start, range.start))
			range.start = other.start;
		if (seq_before(range.end, other.end))
			range.end = other.end;
		connection->out_of_order[i] = connection->out_of_order[--connection->out_of_order_count];
	}
	return range;
}

/* Delayed ACKs (RFC 1122): acknowledge every second segment, or else after a short delay. */
static void schedule_ack(struct connection *connection)
{
	if (connection->quick_acks > 0) {
		connection->quick_acks--;
		connection->ack_is_due = true;
	} else if (++connection->segments_to_ack >= 2) {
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
	 * We advertised more than there is now memory for, so we shrink the window and say so. To the sender,
	 * silence would look like a broken network: it would back off, and in the end give up.
	 */
	if (end != segment->sequence + segment->length) {
		dropped++;
		connection->ack_is_due = connection->lacked_memory = true;
		if (segment->sequence == received->end)
			connection->rcv_adv = end;
	}
	if (end == segment->sequence)
		return;

	/* While there is a gap, acknowledge at once. These duplicate ACKs trigger a fast retransmit. */
	if (connection->out_of_order_count > 0 || segment->sequence != received->end)
		connection->ack_is_due = true;
	else
		schedule_ack(connection);

	struct range range = merge_ranges(connection, (struct range){ segment->sequence, end });
	if (range.start == received->end) {
		bytes_in += range.end - range.start;
		received->end = range.end;
		if (seq_before(connection->rcv_adv,
		               range.end)) /* it was stored before we shrank the window */
			connection->rcv_adv = range.end;
		wake_all(&connection->socket.changed);
	} else {
		out_of_order_segments++;
		if (connection->out_of_order_count < TCP_OUT_OF_ORDER_RANGES) /* or else it must come again */
			connection->out_of_order[connection->out_of_order_count++] = range;
	}
	received->pins = connection->out_of_order_count > 0;
	buffer_consume(received, 0); /* frees its pages, if it is empty and not pinned */
}

bool tcp_process_data(struct connection *connection, const struct segment *segment)
{
	if (segment->length > 0)
		store(connection, segment);
	if (segment->flags & TCP_FIN) {
		connection->fin_seen = connection->ack_is_due = true;
		connection->fin_sequence = segment->sequence + segment->length;
	}
	return connection->fin_seen && connection->fin_sequence == connection->socket.received.end;
}
