/*
 * TCP: RFC 9293, with the timers of RFC 6298 and NewReno congestion control (RFC 5681 and 6582). It uses no
 * option but the segment size, so a window is under 64 KB.
 *
 *   tcp.c             the table of connections, and their ends
 *   tcp_socket.c      what programs ask for
 *   tcp_input.c       segments that arrive, and the state machine
 *   tcp_reorder.c     data that arrives, in order or not
 *   tcp_output.c      deciding what to send, and sending it
 *   tcp_recovery.c    round-trip times, congestion, and what to do about loss
 */
#pragma once

#include "kern/net/ip.h"
#include "kern/net/socket.h"

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_PSH 0x08
#define TCP_ACK 0x10

#define TCP_OPTION_END 0
#define TCP_OPTION_NOTHING 1
#define TCP_OPTION_MSS 2

#define TCP_EARLY_RANGES 8
#define TCP_FIRST_TIMEOUT_MS 1000
#define TCP_LINGER_MS 60000 /* in TIME_WAIT; and in FIN_WAIT_2, once the program has gone */

struct tcp_header {
	uint16_t source, destination;
	uint32_t sequence, acknowledgement;
	uint8_t reserved : 4, words : 4;
	uint8_t flags;
	uint16_t window, checksum, urgent;
} PACKED;

/* A segment in the host's terms, coming or going. */
struct segment {
	struct endpoint local, remote;
	uint32_t sequence, acknowledgement;
	uint8_t flags;
	uint32_t window;
	uint32_t mss;     /* in a SYN; 0 if it gave none */
	const char *data; /* only when coming */
	uint32_t length;
};

/* From ESTABLISHED on, both sides know each other's sequence numbers. */
enum tcp_state {
	TCP_CLOSED,
	TCP_LISTEN,
	TCP_SYN_SENT,
	TCP_SYN_RECEIVED,
	TCP_ESTABLISHED,
	TCP_CLOSE_WAIT, /* they have finished sending */
	TCP_FIN_WAIT_1, /* we have */
	TCP_FIN_WAIT_2, /* and they know it */
	TCP_CLOSING,    /* both have, at once */
	TCP_LAST_ACK,   /* both have, they first */
	TCP_TIME_WAIT,
};

struct range {
	uint32_t start, end;
};

struct connection {
	struct socket socket;
	enum tcp_state state;
	struct connection *hash_next;
	bool is_orphan;      /* no program has it, so it is freed when it closes */
	bool connect_is_due; /* connect() has yet to report how it went */

	/* A listener has a queue of the connections that it has begun, in order of arrival. */
	struct connection *listener;
	struct list queue, queue_link; /* queue_link also lists those in TIME_WAIT */
	unsigned backlog, queued;

	/* Sending. The buffer has all that is not yet acknowledged, and a FIN comes just after its end. */
	struct buffer outgoing;
	uint32_t oldest;  /* the first number that they have not acknowledged; the RFC's SND.UNA */
	uint32_t next;    /* to send, SND.NXT; it goes back after a time-out */
	uint32_t highest; /* that `next` has been */
	uint32_t window, window_sequence, window_acknowledgement; /* theirs, and the segment that gave it */
	uint32_t mss;
	uint32_t small_end; /* of the last segment that was less than full */
	struct list stalled_link;

	/* Receiving. socket.received ends at the next byte that we expect. */
	uint32_t offered; /* the end of the window that we have advertised */
	bool was_refused; /* memory, since the program last read */
	struct range early[TCP_EARLY_RANGES];
	unsigned early_count;
	bool fin_is_early, fin_received;
	uint32_t fin_sequence;
	unsigned unacknowledged, quick_acks; /* in segments */
	bool ack_is_due;
	struct net_timer delayed_ack;

	/* Recovery. Times are in microseconds, unless their names say otherwise. */
	uint32_t congestion_window, slow_start_limit;
	unsigned duplicate_acks;
	bool is_recovering;
	uint32_t recovery_end;
	uint32_t round_trip, variation; /* smoothed; 0 until measured */
	bool is_timing;
	uint32_t timed_end, timed_at;
	uint32_t timeout_ms;    /* the RFC's RTO: set by each measurement, and doubled by each time-out */
	unsigned probe_backoff; /* further doublings, which last only while nothing is in flight */
	unsigned timeouts;      /* since the last progress */
	struct net_timer timer; /* for retransmission, for probing a closed window, and for lingering */
};

/* Sequence numbers wrap, so they are compared by their difference. */
static inline bool before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static inline struct connection *connection_of(const struct socket *socket)
{
	return container_of(socket, struct connection, socket);
}

/* The next sequence number that we expect. */
static inline uint32_t tcp_expected(const struct connection *connection)
{
	return connection->socket.received.end + connection->fin_received;
}

/* For the other layers. */
extern struct protocol tcp_protocol;

void tcp_receive(const struct datagram *datagram);
void tcp_resume(void); /* an interface may have room again */
void tcp_note_error(struct endpoint local, struct endpoint remote, uint32_t sequence, int error);
void tcp_note_unreachable(const struct interface *interface, uint32_t neighbour);
bool tcp_give_up_oldest(void); /* frees a connection that is in TIME_WAIT, if there is one */

/* tcp.c. After tcp_close() or tcp_abort(), an orphan no longer exists. */
struct connection *tcp_find(struct endpoint local, struct endpoint remote);
struct connection *tcp_find_listener(struct endpoint local);
void tcp_begin(struct connection *connection, enum tcp_state state, const struct route *route);
void tcp_leave_listener(struct connection *connection);
void tcp_enter_time_wait(struct connection *connection);
void tcp_close(struct connection *connection, int error);
void tcp_abort(struct connection *connection, int error); /* also sends a reset */

/* tcp_reorder.c. The segment lies within the window. Returns true if the FIN's turn has now come. */
bool tcp_take_data(struct connection *connection, const struct segment *segment);

/* tcp_output.c */
void tcp_output(struct connection *connection); /* sends whatever should go now */
void tcp_resend_oldest(struct connection *connection);
void tcp_send_probe(struct connection *connection);
void tcp_send_reset(struct endpoint local, struct endpoint remote, uint32_t sequence,
                    uint32_t acknowledgement, uint8_t flags);
void tcp_offer_window(struct connection *connection); /* after the program has read */
void tcp_delayed_ack_expired(struct net_timer *timer);

/* tcp_recovery.c */
void tcp_start_congestion_control(struct connection *connection);
void tcp_note_sent(struct connection *connection, uint32_t start, uint32_t end);
void tcp_note_established(struct connection *connection);
void tcp_note_progress(struct connection *connection, uint32_t acknowledged_bytes);
void tcp_note_duplicate_ack(struct connection *connection);
void tcp_keep_timer_running(struct connection *connection);
void tcp_timer_expired(struct net_timer *timer);
