/* Sockets as files, and their ports. All waiting is done here, so that the protocols need never sleep. */
#include "kern/net/socket.h"

#include "abi/termios.h"
#include "arch/x86/user.h"
#include "kern/core/kstat.h"
#include "kern/core/random.h"
#include "kern/net/ip.h"
#include "kern/net/tcp.h"
#include "kern/proc/signal.h"
#include "kern/vm/heap.h"
#include "kern/vm/page.h"

/* Sets the limit. Each is sure of four pages, so together they can take a quarter of memory. */
#define PAGES_PER_SOCKET 16
#define FIRST_UNPRIVILEGED_PORT 1024
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232

GAUGE(socket_count, "net.sockets", "sockets, those that are finishing a connection included");

void net_init(void)
{
	loopback_init();
}

unsigned socket_limit(void)
{
	return pages_total / PAGES_PER_SOCKET;
}

struct socket *socket_create(struct protocol *protocol)
{
	if (socket_count >= socket_limit() && !tcp_give_up_oldest())
		return NULL;

	struct socket *socket =
	        socket_count > 0 || loopback_reserve() ? heap_alloc_zeroed(protocol->socket_size) : NULL;
	if (!socket) {
		if (socket_count == 0)
			loopback_unreserve();
		return NULL;
	}
	socket->protocol = protocol;
	socket->options.send_size = socket->options.receive_size = BUFFER_CAPACITY;
	wait_queue_init(&socket->changed);
	memory_watch_init(&socket->memory, &socket->changed);
	sleep_lock_init(&socket->lock);
	list_append(&protocol->sockets, &socket->link);
	socket_count++;
	if (protocol->open)
		protocol->open(socket);
	return socket;
}

void socket_free(struct socket *socket)
{
	memory_watch_stop(&socket->memory);
	buffer_reserve(&socket->received, 0);
	buffer_clear(&socket->received);
	list_remove(&socket->link);
	if (--socket_count == 0)
		loopback_unreserve();
	heap_free(socket);
}

bool socket_port_is_taken(const struct socket *socket, struct endpoint wanted, bool may_share)
{
	list_for_each (struct socket, other, &socket->protocol->sockets, link) {
		if (other == socket || other->local.port != wanted.port)
			continue;
		if (other->local.address && wanted.address && other->local.address != wanted.address)
			continue;
		if (other->options.interface && socket->options.interface &&
		    other->options.interface != socket->options.interface)
			continue;
		if (!may_share || !other->options.reuse_address || !other->protocol->can_share_port(other))
			return true;
	}
	return false;
}

int socket_bind(struct socket *socket, struct endpoint local)
{
	static uint32_t next_port;

	if (local.address != INADDR_ANY && !ip_is_ours(local.address))
		return -EADDRNOTAVAIL;
	if (local.port && local.port < FIRST_UNPRIVILEGED_PORT && !cred_is_root(&current->cred))
		return -EACCES;
	if (socket->local.port)
		return -EINVAL;

	if (local.port) {
		if (socket_port_is_taken(socket, local, socket->options.reuse_address))
			return -EADDRINUSE;
	} else {
		/*
		 * In turn, from a random start, so that a reboot does not repeat old connections. This ends,
		 * as there are fewer sockets than ports.
		 */
		if (!next_port)
			random_fill(&next_port, sizeof next_port);
		do
			local.port = FIRST_EPHEMERAL_PORT + next_port++ % EPHEMERAL_PORTS;
		while (socket_port_is_taken(socket, local, false));
	}
	socket->local = local;
	return 0;
}

int socket_ensure_bound(struct socket *socket)
{
	return socket->local.port ? 0 : socket_bind(socket, (struct endpoint){ socket->local.address, 0 });
}

int socket_take_error(struct socket *socket)
{
	int error = socket->error;

	socket->error = 0;
	return -error;
}

/* Waits, if `*result` is -EAGAIN and that is allowed. Returns whether to try again. */
static bool wait_to_retry(const struct file *file, int flags, int *result)
{
	struct socket *socket = file->data;

	if (*result != -EAGAIN || (file->flags & O_NONBLOCK) || (flags & MSG_DONTWAIT))
		return false;
	*result = wait_interruptibly(&socket->changed);
	return *result == 0;
}

int socket_connect(struct file *file, struct endpoint remote)
{
	struct socket *socket = file->data;
	int result = socket->protocol->connect(socket, remote, false);

	if (result == -EALREADY && !(file->flags & O_NONBLOCK))
		result = -EAGAIN;
	while (wait_to_retry(file, 0, &result))
		result = socket->protocol->connect(socket, remote, true);
	return result == -EAGAIN ? -EINPROGRESS : result;
}

int socket_accept(struct file *file, struct socket **accepted)
{
	struct socket *socket = file->data;
	int result;

	if (!socket->protocol->accept)
		return -EOPNOTSUPP;
	do
		result = socket->protocol->accept(socket, accepted);
	while (wait_to_retry(file, 0, &result));
	return result;
}

/* A socket that cannot send now may be able to once more memory is free, even if nothing is acknowledged. */
static void watch_memory(struct socket *socket)
{
	if (buffers_are_scarce())
		memory_watch_start(&socket->memory);
}

/* A call that has moved some bytes reports their count. An error of the connection is kept for the next. */
static int conclude(struct socket *socket, size_t done, int result)
{
	if (done > 0 && result < 0 && result != -EAGAIN && result != -ERESTART && result != -EPIPE &&
	    result != -EFAULT)
		socket->error = -result;
	return done ? (int)done : result;
}

static int send_uio(struct file *file, struct uio *uio, size_t size, int flags, const struct endpoint *to)
{
	struct socket *socket = file->data;
	size_t done = 0;
	int result;

	do {
		sleep_lock_acquire(&socket->lock);
		result = socket->protocol->send(socket, uio, size - done, to);
		sleep_lock_release(&socket->lock);
		done += MAX(result, 0);
		if (result == -EAGAIN)
			watch_memory(socket);
	} while (result > 0 ? done < size : wait_to_retry(file, flags, &result));

	if (done == 0 && result == -EPIPE && !(flags & MSG_NOSIGNAL))
		signal_broken_pipe();
	return conclude(socket, done, result);
}

static int receive_uio(struct file *file, struct uio *uio, size_t size, int flags, struct endpoint *from)
{
	struct socket *socket = file->data;
	bool wants_all =
	        (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && socket->protocol->type == SOCK_STREAM;
	size_t done = 0;
	int result;

	do {
		sleep_lock_acquire(&socket->lock);
		result = socket->protocol->receive(socket, uio, size - done, flags, from);
		sleep_lock_release(&socket->lock);
		done += MAX(result, 0);
	} while (result > 0 ? wants_all && done < size : wait_to_retry(file, flags, &result));
	return conclude(socket, done, result);
}

int socket_send(struct file *file, const void *user, size_t size, int flags, const struct endpoint *to)
{
	struct uio uio = uio_of(user, size);

	return send_uio(file, &uio, size, flags, to);
}

int socket_receive(struct file *file, void *user, size_t size, int flags, struct endpoint *from)
{
	struct uio uio = uio_of(user, size);

	return receive_uio(file, &uio, size, flags, from);
}

static int socket_transfer(struct file *file, struct uio *uio, size_t count, bool write)
{
	struct endpoint from;

	return write ? send_uio(file, uio, count, 0, NULL) : receive_uio(file, uio, count, 0, &from);
}

static int socket_read(struct file *file, void *user, size_t count)
{
	struct endpoint from;

	return count ? socket_receive(file, user, count, 0, &from) : 0;
}

static int socket_write(struct file *file, const void *user, size_t count)
{
	return socket_send(file, user, count, 0, NULL);
}

static int socket_poll(struct file *file, struct wait_queue **queue)
{
	struct socket *socket = file->data;
	int events = socket->protocol->poll(socket);

	*queue = &socket->changed;
	if (!(events & POLLOUT) && socket->protocol->is_connected(socket))
		watch_memory(socket);
	return events | (socket->error ? POLLERR : 0) | (socket->read_shut ? POLLIN : 0);
}

size_t socket_bytes_unsent(const struct socket *socket)
{
	return socket->protocol == &tcp_protocol ? buffer_length(&connection_of(socket)->outgoing) : 0;
}

static int socket_ioctl(struct file *file, uint32_t request, void *user)
{
	const struct socket *socket = file->data;
	int count = request == FIONREAD ? socket->protocol->bytes_ready(socket) : socket_bytes_unsent(socket);

	return request == FIONREAD || request == TIOCOUTQ ? copy_to_user(user, &count, sizeof count)
	                                                  : -ENOTTY;
}

static void socket_close(struct file *file)
{
	struct socket *socket = file->data;

	if (!socket)
		return;
	/* Its stream has been cut short, and the other side must not take that for the end. */
	socket->options.abort_on_close |= current->killed_for_memory;
	socket->protocol->close(socket);
}

const struct file_ops socket_file_ops = {
	.close = socket_close,
	.read = socket_read,
	.write = socket_write,
	.transfer = socket_transfer,
	.ioctl = socket_ioctl,
	.poll = socket_poll,
};
