/* Finding connections, starting them and ending them. */
#include "kern/net/tcp.h"

#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/core/random.h"

#define BUCKETS 256
#define MOST_IN_TIME_WAIT 128 /* beyond this the oldest goes early, or a busy server would fill memory */

static struct connection *buckets[BUCKETS];
static struct list waiting = LIST_INIT(waiting); /* in TIME_WAIT, oldest first */

GAUGE(waiting_count, "tcp.time_wait", "connections in TIME_WAIT");
COUNTER(begun, "tcp.connections", "connections begun, from either end");
COUNTER(failed, "tcp.failures", "connections that ended in an error");

static struct connection **bucket_of(struct endpoint local, struct endpoint remote)
{
	return &buckets[(remote.address + remote.port + local.port * 3) % BUCKETS];
}

struct connection *tcp_find(struct endpoint local, struct endpoint remote)
{
	struct connection *connection = *bucket_of(local, remote);

	while (connection && !(endpoints_equal(connection->socket.remote, remote) &&
	                       endpoints_equal(connection->socket.local, local)))
		connection = connection->hash_next;
	return connection;
}

struct connection *tcp_find_listener(struct endpoint local)
{
	list_for_each (struct socket, socket, &tcp_protocol.sockets, link)
		if (socket->local.port == local.port && connection_of(socket)->state == TCP_LISTEN &&
		    (!socket->local.address || socket->local.address == local.address))
			return connection_of(socket);
	return NULL;
}

/*
 * It rises with the clock, so that stragglers of an earlier connection fall behind; but not by a step to
 * guess.
 */
static uint32_t first_sequence_number(void)
{
	static uint32_t offset;
	uint32_t random;

	random_fill(&random, sizeof random);
	offset += offset ? random >> 12 : random;
	return offset + clock_now() * 16;
}

void tcp_begin(struct connection *connection, enum tcp_state state, const struct route *route)
{
	struct connection **bucket = bucket_of(connection->socket.local, connection->socket.remote);
	uint32_t first = first_sequence_number(), *window = &connection->socket.options.receive_size;

	begun++;
	connection->state = state;
	connection->hash_next = *bucket;
	*bucket = connection;
	connection->mss = route->interface->mtu - sizeof(struct ip_header) - sizeof(struct tcp_header);
	if (route->interface->largest_burst)
		*window = MIN(*window, route->interface->largest_burst);
	connection->oldest = connection->next = connection->highest = first;
	connection->small_end = connection->recovery_end = first;
	connection->outgoing.start = connection->outgoing.end = first + 1; /* the SYN takes a number */
	connection->timeout_ms = TCP_FIRST_TIMEOUT_MS;
	connection->probe_backoff = connection->timeouts = 0;
	connection->is_timing = false;
}

void tcp_leave_listener(struct connection *connection)
{
	connection->listener->queued--;
	connection->listener = NULL;
	list_detach(&connection->queue_link);
}

bool tcp_give_up_oldest(void)
{
	list_for_each (struct connection, connection, &waiting, queue_link) {
		if (connection->is_orphan) {
			tcp_close(connection, 0);
			return true;
		}
	}
	return false;
}

/* Our last ACK may be lost, and old segments may still be about, so the pair of ports is kept for a while. */
void tcp_enter_time_wait(struct connection *connection)
{
	if (waiting_count >= MOST_IN_TIME_WAIT)
		tcp_give_up_oldest();
	connection->state = TCP_TIME_WAIT;
	list_append(&waiting, &connection->queue_link);
	waiting_count++;
	net_timer_start(&connection->timer, TCP_LINGER_MS);
}

static void unhash(struct connection *connection)
{
	struct connection **place = bucket_of(connection->socket.local, connection->socket.remote);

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
		waiting_count--;
	}
	if (connection->listener)
		tcp_leave_listener(connection);
	list_for_each_safe (struct connection, child, &connection->queue, queue_link)
		tcp_abort(child, ECONNABORTED);

	connection->state = TCP_CLOSED;
	net_timer_cancel(&connection->timer);
	net_timer_cancel(&connection->delayed_ack);
	list_detach(&connection->stalled_link);
	buffer_consume(&connection->outgoing, buffer_length(&connection->outgoing));
	if (error) {
		failed++;
		socket->error = error;
	}
	wake_all(&socket->changed);
	if (connection->is_orphan)
		socket_free(socket);
}

void tcp_abort(struct connection *connection, int error)
{
	if (connection->state >= TCP_SYN_RECEIVED && connection->state != TCP_TIME_WAIT)
		tcp_send_reset(connection->socket.local, connection->socket.remote, connection->highest,
		               tcp_expected(connection), TCP_ACK);
	tcp_close(connection, error);
}

/* Only an attempt to connect gives up on such news. Once established, the trouble may pass. */
void tcp_note_error(struct endpoint local, struct endpoint remote, uint32_t sequence, int error)
{
	struct connection *connection = tcp_find(local, remote);

	if (connection && connection->state == TCP_SYN_SENT && sequence == connection->oldest)
		tcp_close(connection, error);
}

void tcp_note_unreachable(const struct interface *interface, uint32_t neighbour)
{
	list_for_each_safe (struct socket, socket, &tcp_protocol.sockets, link) {
		struct route route;

		if (connection_of(socket)->state == TCP_SYN_SENT &&
		    ip_route(&route, socket->local.address, socket->remote.address) == 0 &&
		    route.interface == interface && route.neighbour == neighbour)
			tcp_close(connection_of(socket), EHOSTUNREACH);
	}
}
