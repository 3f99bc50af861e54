/*
 * TCP (RFC 9293), with the retransmission timer of RFC 6298 and NewReno congestion control (RFC 5681 and
 * 6582). Its only option is the maximum segment size (MSS). There is no window scaling, so a window is under
 * 64 KB.
 *
 *   tcp.c             the table of connections; opening and closing them
 *   tcp_socket.c      the operations that the socket layer calls
 *   tcp_input.c       segments that arrive, and the state machine
 *   tcp_reorder.c     data that arrives, in order or not; delayed ACKs
 *   tcp_output.c      the sliding window: deciding what to send, and sending it
 *   tcp_recovery.c    round-trip time, congestion control and retransmission
 *
 * Every byte has a sequence number. The variables that hold them have the RFCs' names, or BSD's:
 *
 *                       snd_una              snd_nxt          snd_una + MIN(snd_wnd, cwnd)
 *   sending    ------------+--------------------+-------------------+---------------->
 *             acknowledged | in flight          | may be sent now   | must wait
 *
 *                                            rcv_nxt()           rcv_adv
 *   receiving  ---------------------------------+-------------------+---------------->
 *                             received in order | our window        | refused
 */
#pragma once

#include "kern/net/inet/inet.h"
#include "kern/net/inet/ip.h"

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_PSH 0x08
#define TCP_ACK 0x10

#define TCP_OPTION_END 0
#define TCP_OPTION_NOP 1
#define TCP_OPTION_MSS 2

#define TCP_OUT_OF_ORDER_RANGES 8
#define TCP_INITIAL_RTO_MS 1000
#define TCP_LINGER_MS 60000 /* in TIME_WAIT, where it is the RFC's 2 MSL; and for an orphan in FIN_WAIT_2 */

struct tcp_header {
	uint16_t source, destination;
	uint32_t sequence, acknowledgement;
	uint8_t reserved : 4, words : 4; /* the length of this header, with its options, in 32-bit words */
	uint8_t flags;
	uint16_t window, checksum, urgent;
} PACKED;

/* A segment that has arrived or is about to be sent, with its header in host byte order. */
struct segment {
	struct endpoint local, remote;
	uint32_t sequence, acknowledgement;
	uint8_t flags;
	uint32_t window;
	uint32_t mss;     /* in a SYN; 0 if it gave none */
	const char *data; /* only in one that has arrived */
	uint32_t length;
};

/* The order matters: code compares states. From ESTABLISHED on, the handshake is complete. */
enum tcp_state {
	TCP_CLOSED,
	TCP_LISTEN,
	TCP_SYN_SENT,
	TCP_SYN_RECEIVED,
	TCP_ESTABLISHED,
	TCP_CLOSE_WAIT, /* the peer's FIN has come; we may still send */
	TCP_FIN_WAIT_1, /* we have finished sending, and our FIN is not yet acknowledged */
	TCP_FIN_WAIT_2, /* our FIN is acknowledged; the peer may still send */
	TCP_CLOSING,    /* the two FINs crossed, and ours is not yet acknowledged */
	TCP_LAST_ACK,   /* we finished after the peer did, and our FIN is not yet acknowledged */
	TCP_TIME_WAIT,  /* all is done, but old segments may still be in the network */
};

/* The sequence numbers from `start` up to, but not including, `end`. */
struct range {
	uint32_t start, end;
};

/* All the state of a TCP socket: the RFC's transmission control block (TCB). */
struct connection {
	union { /* `socket` is only a shorter name for inet.socket, which comes first in `inet` */
		struct inet_socket inet;
		struct socket socket;
	};
	enum tcp_state state;
	struct connection *hash_next;
	bool no_delay;       /* TCP_NODELAY: do without Nagle's algorithm */
	bool is_orphan;      /* no program holds it, so it is freed when it reaches CLOSED */
	bool connect_is_due; /* connect() has yet to report its outcome */

	/* A listener's accept queue has the connections that it has begun, in order of arrival. */
	struct connection *listener;   /* whose queue this one is in; or null */
	struct list queue, queue_link; /* queue_link is also used for the list of those in TIME_WAIT */
	unsigned backlog, queued;      /* the limit of the queue, and its length */

	/* Sending. The buffer has all that is not yet acknowledged. A FIN takes the number after its end. */
	struct buffer send_buffer;
	uint32_t snd_una;          /* the first number that is unacknowledged */
	uint32_t snd_nxt;          /* the next to send. A time-out puts it back to snd_una */
	uint32_t snd_max;          /* the highest that snd_nxt has been */
	uint32_t snd_wnd;          /* the peer's window, in bytes from snd_una */
	uint32_t snd_wl1, snd_wl2; /* the sequence and acknowledgement numbers of the segment that gave it */
	uint32_t mss;              /* the most data in a segment */
	uint32_t snd_sml;          /* the end of the last segment that had less than that */
	struct list stalled_link;  /* in use while it waits for room in its interface */

	/* Receiving. socket.received ends at the next byte that we expect. */
	uint32_t rcv_adv;   /* the right edge of the window that we have advertised */
	bool lacked_memory; /* data was dropped for want of memory since the program last read */
	struct range out_of_order[TCP_OUT_OF_ORDER_RANGES]; /* data that is stored beyond a gap */
	unsigned out_of_order_count;
	bool fin_seen;     /* a FIN has come, with fin_sequence, though perhaps beyond a gap */
	bool fin_received; /* and so has all the data before it */
	uint32_t fin_sequence;
	unsigned segments_to_ack; /* received since our last ACK */
	unsigned quick_acks;      /* how many more segments are acknowledged without a delay */
	bool ack_is_due;          /* tcp_output() must send an ACK, even with no data to carry it */
	struct net_timer delayed_ack;

	/* Congestion control. */
	uint32_t cwnd;     /* the congestion window: how many bytes we think the network can hold */
	uint32_t ssthresh; /* the slow start threshold: above it, cwnd grows only linearly */
	unsigned duplicate_acks;
	bool in_fast_recovery;
	uint32_t recover; /* snd_max at the last loss. Recovery is over when this is acknowledged */

	/* Retransmission. */
	uint32_t srtt, rttvar; /* smoothed round-trip time and its variation, in microseconds; 0 at first */
	bool is_timing;        /* a segment that ends at rtt_sequence was sent at the time rtt_start */
	uint32_t rtt_sequence, rtt_start;
	uint32_t rto_ms; /* retransmission time-out: set by each measurement, doubled by each expiry */
	unsigned persist_backoff; /* further doublings, only for probes of a zero window */
	unsigned timeouts;        /* since anything new was acknowledged */
	struct net_timer timer;   /* the retransmission, persist and TIME_WAIT timers in one */
};

/* Sequence numbers wrap around, so they are compared by the sign of their difference. */
static inline bool seq_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static inline struct connection *connection_of(const struct socket *socket)
{
	return container_of(socket, struct connection, socket);
}

/* The next sequence number that we expect to receive. A FIN takes up one. */
static inline uint32_t rcv_nxt(const struct connection *connection)
{
	return connection->socket.received.end + connection->fin_received;
}

/* The most data in a segment that leaves by this route without being fragmented. */
static inline uint32_t tcp_mss_for(const struct route *route)
{
	return route->interface->mtu - sizeof(struct ip_header) - sizeof(struct tcp_header);
}

/* For the other layers. Each `error` is a positive errno. */
extern const struct protocol tcp_protocol;
extern struct list tcp_sockets; /* of struct connection, by inet.link */

const char *tcp_state_name(const struct socket *socket);
void tcp_receive(const struct datagram *datagram);

/* An interface may have room again, so the connections that were waiting for it may send. */
void tcp_resume(void);

/* ICMP has reported an error about one of our segments; or a next hop has not answered ARP. */
void tcp_note_error(struct endpoint local, struct endpoint remote, uint32_t sequence, int error);
void tcp_note_unreachable(const struct interface *interface, uint32_t next_hop);

/* Frees the oldest orphan that is in TIME_WAIT. Returns false if there is none. */
bool tcp_reclaim_time_wait(void);

/* tcp.c. These two return null if there is none. */
struct connection *tcp_find(struct endpoint local, struct endpoint remote);
struct connection *tcp_find_listener(struct endpoint local);

/* Starts the handshake of a connection whose endpoints are set, in SYN_SENT or SYN_RECEIVED. */
void tcp_begin(struct connection *connection, enum tcp_state state, const struct route *route);
void tcp_leave_listener(struct connection *connection);
void tcp_enter_time_wait(struct connection *connection);

/* Both go straight to CLOSED, and free the connection if it is an orphan. The second sends a reset first. */
void tcp_close(struct connection *connection, int error);
void tcp_abort(struct connection *connection, int error);

/* tcp_reorder.c. Stores a segment that lies within the window. Returns true if the FIN is now next. */
bool tcp_process_data(struct connection *connection, const struct segment *segment);

/* tcp_output.c */
void tcp_output(struct connection *connection);           /* sends whatever should go now */
void tcp_retransmit_first(struct connection *connection); /* one segment, from snd_una */
void tcp_send_window_probe(struct connection *connection);
void tcp_send_reset(struct endpoint local, struct endpoint remote, uint32_t sequence,
                    uint32_t acknowledgement, uint8_t flags);
void tcp_update_window(struct connection *connection); /* after the program has read */
void tcp_delayed_ack_expired(struct net_timer *timer);

/* tcp_recovery.c, which is told of each event that matters to it. */
void tcp_start_congestion_control(struct connection *connection);
void tcp_note_sent(struct connection *connection, uint32_t start, uint32_t end);
void tcp_note_established(struct connection *connection);
void tcp_note_new_ack(struct connection *connection, uint32_t acknowledged_bytes);
void tcp_note_duplicate_ack(struct connection *connection);
void tcp_keep_timer_running(struct connection *connection);
void tcp_timer_expired(struct net_timer *timer);
