/*
 * Retransmission (RFC 6298) and NewReno congestion control (RFC 5681 and 6582). TCP learns about the network
 * only from ACKs, and takes a lost segment to mean congestion.
 *
 *   slow start             while cwnd < ssthresh, cwnd grows with each ACK: it doubles each round trip
 *   congestion avoidance   after that, it grows by one segment each round trip
 *   fast retransmit        three duplicate ACKs mean a loss. Resend that segment at once, and halve cwnd
 *   fast recovery          until all that was then in flight is acknowledged, resend at each partial ACK
 *   time-out               no ACK within the RTO. Set cwnd to one segment, and send again from snd_una
 */
#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/net/inet/tcp.h"

#define RTO_AFTER_LOST_SYN_MS 3000
#define MIN_RTO_MS 200
#define MAX_RTO_MS 60000
#define MOST_SYN_TIMEOUTS 5       /* about a minute */
#define MOST_TIMEOUTS 12          /* about five minutes */
#define DUPLICATE_ACK_THRESHOLD 3 /* fewer may be mere reordering */
#define INITIAL_SEGMENTS 3        /* in cwnd */
#define LARGEST_WINDOW (64 * KB)

COUNTER(retransmissions, "tcp.retransmissions", "segments sent again");
COUNTER(fast_retransmits, "tcp.fast_retransmits", "losses found by duplicate acknowledgements");
COUNTER(timeouts, "tcp.timeouts", "losses found by the timer");

void tcp_start_congestion_control(struct connection *connection)
{
	connection->cwnd = INITIAL_SEGMENTS * connection->mss;
	connection->ssthresh = LARGEST_WINDOW;
}

static uint32_t timer_ms(const struct connection *connection)
{
	return MIN(connection->rto_ms << connection->persist_backoff, MAX_RTO_MS);
}

static bool has_work_outstanding(const struct connection *connection)
{
	return connection->snd_una != connection->snd_max || buffer_length(&connection->send_buffer) > 0 ||
	       !list_is_empty(&connection->stalled_link);
}

void tcp_keep_timer_running(struct connection *connection)
{
	if (has_work_outstanding(connection) && !net_timer_is_running(&connection->timer))
		net_timer_start(&connection->timer, timer_ms(connection));
}

/*
 * The sequence numbers from `start` to `end` have been sent. One segment at a time is timed. A retransmission
 * cancels the timing, since an ACK could then be for either copy (Karn's algorithm).
 */
void tcp_note_sent(struct connection *connection, uint32_t start, uint32_t end)
{
	if (seq_before(start, connection->snd_max)) {
		retransmissions++;
		connection->is_timing = false;
	} else if (!connection->is_timing) {
		connection->is_timing = true;
		connection->rtt_sequence = end;
		connection->rtt_start = clock_now();
	}
	/* With nothing in flight, the timer can only have been the persist timer, which may be far longer. */
	if (connection->snd_una == connection->snd_max) {
		net_timer_cancel(&connection->timer);
		connection->persist_backoff = 0;
	}
	if (seq_before(connection->snd_max, end))
		connection->snd_max = end;
}

/*
 * The timed segment has been acknowledged. Jacobson's algorithm keeps moving averages of the round-trip time
 * and of its deviation, and sets RTO = SRTT + 4 * RTTVAR.
 *
 * Only this undoes the exponential back-off. If any ACK did, then on a path that had become slower than the
 * RTO every segment would be retransmitted, so that none could be timed, and the RTO would never catch up.
 */
static void update_rto(struct connection *connection)
{
	uint32_t elapsed = (uint32_t)clock_now() - connection->rtt_start;
	uint32_t sample = MAX(MIN(elapsed, MAX_RTO_MS * 1000), 1), mean = connection->srtt;
	uint32_t error = sample > mean ? sample - mean : mean - sample;

	connection->rttvar = mean ? (3 * connection->rttvar + error) / 4 : sample / 2;
	connection->srtt = mean ? (7 * mean + sample) / 8 : sample;
	connection->is_timing = false;

	uint32_t estimate_ms = (connection->srtt + 4 * connection->rttvar) / 1000;
	connection->rto_ms = MIN(MAX(estimate_ms, MIN_RTO_MS), MAX_RTO_MS);
}

static void grow_cwnd(struct connection *connection, uint32_t acknowledged)
{
	uint32_t cwnd = connection->cwnd, mss = connection->mss;

	if (cwnd < connection->ssthresh)
		cwnd += MIN(acknowledged, 2 * mss); /* slow start, counting bytes as in RFC 3465 */
	else
		cwnd += mss * MIN(acknowledged, cwnd) / cwnd; /* congestion avoidance */
	connection->cwnd = MIN(cwnd, LARGEST_WINDOW);
}

/* snd_una has just moved forward by `acknowledged` bytes. */
void tcp_note_new_ack(struct connection *connection, uint32_t acknowledged)
{
	if (connection->is_timing && !seq_before(connection->snd_una, connection->rtt_sequence))
		update_rto(connection);
	connection->timeouts = connection->duplicate_acks = 0;
	net_timer_cancel(&connection->timer); /* tcp_output() starts it afresh if need be */

	if (!connection->in_fast_recovery) {
		grow_cwnd(connection, acknowledged);
	} else if (seq_before(connection->snd_una, connection->recover)) {
		/* A partial ACK: it stops short of `recover`, so the segment after it was lost as well. */
		connection->cwnd -= MIN(acknowledged, connection->cwnd);
		connection->cwnd += connection->mss;
		tcp_retransmit_first(connection);
	} else {
		connection->in_fast_recovery = false;
		connection->cwnd = connection->ssthresh;
	}
	if (seq_before(connection->recover, connection->snd_una))
		connection->recover = connection->snd_una;
}

/* A SYN that timed out gave no measurement, and the path may be slow, so start cautiously (RFC 6298, 5.7). */
void tcp_note_established(struct connection *connection)
{
	if (connection->timeouts > 0)
		connection->rto_ms = RTO_AFTER_LOST_SYN_MS;
	tcp_note_new_ack(connection, 0);
}

/* Multiplicative decrease: aim for half of what was in flight. */
static void note_loss(struct connection *connection)
{
	connection->ssthresh = MAX((connection->snd_max - connection->snd_una) / 2, 2 * connection->mss);
	connection->recover = connection->snd_max;
}

void tcp_note_duplicate_ack(struct connection *connection)
{
	if (connection->in_fast_recovery) {
		/* Another segment has left the network, so inflate the window to let a new one in. */
		connection->cwnd = MIN(connection->cwnd + connection->mss, LARGEST_WINDOW);
	} else if (seq_before(connection->snd_una, connection->recover)) {
		return; /* after a time-out, our own retransmissions cause these; they are no new loss */
	} else if (++connection->duplicate_acks == DUPLICATE_ACK_THRESHOLD) {
		fast_retransmits++;
		note_loss(connection);
		connection->in_fast_recovery = true;
		connection->cwnd = connection->ssthresh + DUPLICATE_ACK_THRESHOLD * connection->mss;
		tcp_retransmit_first(connection);
	}
}

/*
 * What the timer means depends on the state. With data in flight it is the retransmission timer. With data
 * held back by a zero window it is the persist timer. After the close, it ends the wait.
 */
void tcp_timer_expired(struct net_timer *timer)
{
	struct connection *connection = container_of(timer, struct connection, timer);

	if (connection->state == TCP_TIME_WAIT ||
	    (connection->state == TCP_FIN_WAIT_2 && connection->is_orphan)) {
		tcp_close(connection, 0);
		return;
	}
	if (!has_work_outstanding(connection))
		return;
	if (++connection->timeouts >
	    (connection->state < TCP_ESTABLISHED ? MOST_SYN_TIMEOUTS : MOST_TIMEOUTS)) {
		tcp_abort(connection, ETIMEDOUT);
		return;
	}

	if (connection->snd_una != connection->snd_max) {
		timeouts++;
		connection->rto_ms = MIN(2 * connection->rto_ms, MAX_RTO_MS);
		if (connection->state >= TCP_ESTABLISHED) {
			note_loss(connection);
			connection->cwnd = connection->mss;
		}
		connection->in_fast_recovery = false;
		connection->duplicate_acks = 0;
		connection->snd_nxt = connection->snd_una;
	} else if (timer_ms(connection) < MAX_RTO_MS) {
		connection->persist_backoff++;
	}
	if (connection->state >= TCP_ESTABLISHED && connection->snd_wnd == 0 &&
	    buffer_length(&connection->send_buffer) > 0)
		tcp_send_window_probe(connection);
	tcp_output(connection);
}
