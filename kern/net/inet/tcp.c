/* The hash table that finds a connection by its two endpoints; and the start and end of a connection. */
#include "kern/net/inet/tcp.h"

#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/core/random.h"

#define BUCKETS 256
#define MOST_IN_TIME_WAIT 128 /* beyond this the oldest goes early, or a busy server would fill memory */

struct list tcp_sockets = LIST_INIT(tcp_sockets);

static struct connection *buckets[BUCKETS];
static struct list time_wait_list = LIST_INIT(time_wait_list); /* oldest first */

GAUGE(time_wait_count, "tcp.time_wait", "connections in TIME_WAIT");
COUNTER(begun, "tcp.connections", "connections begun, from either end");
COUNTER(failed, "tcp.failures", "connections that ended in an error");

static struct connection **bucket_of(struct endpoint local, struct endpoint remote)
{
	return &buckets[(remote.address + remote.port + local.port * 3) % BUCKETS];
}

struct connection *tcp_find(struct endpoint local, struct endpoint remote)
{
	struct connection *connection = *bucket_of(local, remote);

	while (connection && !(endpoints_equal(connection->inet.remote, remote) &&
	                       endpoints_equal(connection->inet.local, local)))
		connection = connection->hash_next;
	return connection;
}

struct connection *tcp_find_listener(struct endpoint local)
{
	list_for_each (struct connection, connection, &tcp_sockets, inet.link)
		if (connection->inet.local.port == local.port && connection->state == TCP_LISTEN &&
		    (!connection->inet.local.address || connection->inet.local.address == local.address))
			return connection;
	return NULL;
}

/*
 * The initial sequence number (ISN) rises with the clock, so that delayed segments of an earlier connection
 * fall before the new one's window. It also takes a random step each time, so that a forger cannot predict
 * it.
 */
static uint32_t initial_sequence_number(void)
{
	static uint32_t offset;
	uint32_t random;

	random_fill(&random, sizeof random);
	offset += offset ? random >> 12 : random;
	return offset + clock_now() * 16;
}

void tcp_begin(struct connection *connection, enum tcp_state state, const struct route *route)
{
	struct connection **bucket = bucket_of(connection->inet.local, connection->inet.remote);
	uint32_t isn = initial_sequence_number(), *window = &connection->socket.options.receive_size;

	begun++;
	connection->state = state;
	connection->hash_next = *bucket;
	*bucket = connection;
	connection->mss = tcp_mss_for(route);
	if (route->interface->largest_burst)
		*window = MIN(*window, route->interface->largest_burst);
	connection->snd_una = connection->snd_nxt = connection->snd_max = isn;
	connection->snd_sml = connection->recover = isn;
	connection->send_buffer.start = connection->send_buffer.end = isn + 1; /* after the SYN */
	connection->rto_ms = TCP_INITIAL_RTO_MS;
	connection->persist_backoff = connection->timeouts = 0;
	connection->is_timing = false;
}

void tcp_leave_listener(struct connection *connection)
{
	connection->listener->queued--;
	connection->listener = NULL;
	list_detach(&connection->queue_link);
}

bool tcp_reclaim_time_wait(void)
{
	list_for_each (struct connection, connection, &time_wait_list, queue_link) {
		if (connection->is_orphan) {
			tcp_close(connection, 0);
			return true;
		}
	}
	return false;
}

/*
 * Our last ACK may be lost, and then the peer repeats its FIN. Old segments may also still be in the network,
 * and must not reach a new connection between the same endpoints. So the connection is kept for a while.
 */
void tcp_enter_time_wait(struct connection *connection)
{
	if (time_wait_count >= MOST_IN_TIME_WAIT)
		tcp_reclaim_time_wait();
	connection->state = TCP_TIME_WAIT;
	list_append(&time_wait_list, &connection->queue_link);
	time_wait_count++;
	net_timer_start(&connection->timer, TCP_LINGER_MS);
}

static void unhash(struct connection *connection)
{
	struct connection **place = bucket_of(connection->inet.local, connection->inet.remote);

	while (*place != connection)
		place = &(*place)->hash_next;
	*place = connection->hash_next;
}

void tcp_close(struct connection *connection, int error)
{
	struct socket *socket = &connection->socket;

	if (connection->state >= TCP_SYN_SENT)
		unhash(connection);
	if (connection->state >= TCP_ESTABLISHED)
		socket->read_shut = socket->write_shut = true;
	if (connection->state == TCP_TIME_WAIT) {
		list_detach(&connection->queue_link);
		time_wait_count--;
	}
	if (connection->listener)
		tcp_leave_listener(connection);
	/* A listener takes with it the connections that were never accepted. */
	list_for_each_safe (struct connection, child, &connection->queue, queue_link)
		tcp_abort(child, ECONNABORTED);

	connection->state = TCP_CLOSED;
	net_timer_cancel(&connection->timer);
	net_timer_cancel(&connection->delayed_ack);
	list_detach(&connection->stalled_link);
	buffer_consume(&connection->send_buffer, buffer_length(&connection->send_buffer));
	if (error) {
		failed++;
		socket->error = error;
	}
	wake_all(&socket->changed);
	if (connection->is_orphan)
		inet_free(socket);
}

void tcp_abort(struct connection *connection, int error)
{
	if (connection->state >= TCP_SYN_RECEIVED && connection->state != TCP_TIME_WAIT)
		tcp_send_reset(connection->inet.local, connection->inet.remote, connection->snd_max,
		               rcv_nxt(connection), TCP_ACK);
	tcp_close(connection, error);
}

/*
 * Only a connection in SYN_SENT gives up on an ICMP error. For an established one the trouble may pass, so it
 * goes on retransmitting. The sequence number shows that the report is about our own SYN, and not forged.
 */
void tcp_note_error(struct endpoint local, struct endpoint remote, uint32_t sequence, int error)
{
	struct connection *connection = tcp_find(local, remote);

	if (connection && connection->state == TCP_SYN_SENT && sequence == connection->snd_una)
		tcp_close(connection, error);
}

void tcp_note_unreachable(const struct interface *interface, uint32_t next_hop)
{
	list_for_each_safe (struct connection, connection, &tcp_sockets, inet.link) {
		struct route route;

		if (connection->state == TCP_SYN_SENT &&
		    ip_route(&route, connection->inet.local.address, connection->inet.remote.address) == 0 &&
		    route.interface == interface && route.next_hop == next_hop)
			tcp_close(connection, EHOSTUNREACH);
	}
}
