/*
 * Sockets as files. A protocol never waits: it fails with -EAGAIN. The loops here turn that into a call that
 * blocks, by sleeping until the socket changes and then trying again.
 */
#include "kern/net/socket.h"

#include "abi/termios.h"
#include "arch/x86/user.h"
#include "kern/core/kstat.h"
#include "kern/proc/signal.h"
#include "kern/vm/heap.h"
#include "kern/vm/page.h"

/*
 * There may be one socket for this many pages of memory. A socket is guaranteed two pages in each direction,
 * so the guarantees add up to at most a quarter of memory.
 */
#define PAGES_PER_SOCKET 16

GAUGE(socket_count, "net.sockets", "sockets, those that are finishing a connection included");

unsigned socket_limit(void)
{
	return pages_total / PAGES_PER_SOCKET;
}

struct socket *socket_alloc(const struct protocol *protocol, size_t size)
{
	if (socket_count >= socket_limit() && !families_reclaim_socket())
		return NULL;

	struct socket *socket = heap_alloc_zeroed(size);
	if (!socket)
		return NULL;
	socket->protocol = protocol;
	socket->options.send_size = socket->options.receive_size = BUFFER_CAPACITY;
	wait_queue_init(&socket->changed);
	memory_watch_init(&socket->memory, &socket->changed);
	sleep_lock_init(&socket->lock);
	socket_count++;
	return socket;
}

void socket_free(struct socket *socket)
{
	timer_cancel(&socket->memory.timer);
	buffer_reserve(&socket->received, 0);
	buffer_clear(&socket->received);
	socket_count--;
	heap_free(socket);
}

int socket_take_error(struct socket *socket)
{
	int error = socket->error;

	socket->error = 0;
	return -error;
}

int socket_copy_option_in(void *value, int needed, const void *user, int size)
{
	return size < needed ? -EINVAL : copy_from_user(value, user, needed);
}

int socket_copy_out(const void *value, socklen_t size, void *user, socklen_t *user_size)
{
	int room;

	if (copy_from_user(&room, user_size, sizeof room) < 0)
		return -EFAULT;
	if (room < 0)
		return -EINVAL;
	if (copy_to_user(user, value, MIN((socklen_t)room, size)) < 0)
		return -EFAULT;
	return copy_to_user(user_size, &size, sizeof size);
}

/*
 * If *result is -EAGAIN and the call may block, sleeps until the socket changes. Returns whether to try
 * again. A signal ends the sleep, and leaves -ERESTART in *result.
 */
static bool wait_to_retry(const struct file *file, int flags, int *result)
{
	struct socket *socket = file->data;

	if (*result != -EAGAIN || (file->flags & O_NONBLOCK) || (flags & MSG_DONTWAIT))
		return false;
	*result = wait_interruptibly(&socket->changed);
	return *result == 0;
}

int socket_connect(struct file *file, const struct socket_address *remote)
{
	struct socket *socket = file->data;
	int result = socket->protocol->connect(socket, remote, false);

	/* An earlier connect() was interrupted. A call that may block joins that attempt. */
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

/* A writer may be held up by a lack of memory, and then it is not the peer that will wake it. */
static void watch_memory(struct socket *socket)
{
	if (buffers_are_scarce())
		memory_watch_start(&socket->memory);
}

/*
 * Returns the result of a read or write that moved `done` bytes and then got `result`. If it moved any, it
 * must report their count, so an error of the connection is put back for the next call to report.
 */
static int transfer_result(struct socket *socket, size_t done, int result)
{
	if (done > 0 && result < 0 && result != -EAGAIN && result != -ERESTART && result != -EPIPE &&
	    result != -EFAULT)
		socket->error = -result;
	return done ? (int)done : result;
}

/* Sends all `size` bytes, unless it may not block or is interrupted. */
static int send_uio(struct file *file, struct uio *uio, size_t size, int flags,
                    const struct socket_address *to)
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
	return transfer_result(socket, done, result);
}

/* Returns as soon as there is any data; or, for a stream with MSG_WAITALL, when there are `size` bytes. */
static int receive_uio(struct file *file, struct uio *uio, size_t size, int flags,
                       struct socket_address *from)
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
	return transfer_result(socket, done, result);
}

int socket_send(struct file *file, const void *user, size_t size, int flags, const struct socket_address *to)
{
	struct uio uio = uio_of(user, size);

	return send_uio(file, &uio, size, flags, to);
}

int socket_receive(struct file *file, void *user, size_t size, int flags, struct socket_address *from)
{
	struct uio uio = uio_of(user, size);

	return receive_uio(file, &uio, size, flags, from);
}

static int socket_transfer(struct file *file, struct uio *uio, size_t count, bool write)
{
	return write ? send_uio(file, uio, count, 0, NULL) : receive_uio(file, uio, count, 0, NULL);
}

static int socket_read(struct file *file, void *user, size_t count)
{
	return count ? socket_receive(file, user, count, 0, NULL) : 0;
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

static int socket_ioctl(struct file *file, uint32_t request, void *user)
{
	const struct socket *socket = file->data;
	int count;

	if (request == FIONREAD)
		count = socket->protocol->bytes_ready(socket);
	else if (request == TIOCOUTQ)
		count = socket->protocol->bytes_unsent ? socket->protocol->bytes_unsent(socket) : 0;
	else
		return -ENOTTY;
	return copy_to_user(user, &count, sizeof count);
}

static void socket_close(struct file *file)
{
	struct socket *socket = file->data;

	if (!socket) /* socket() or accept() failed after making the file */
		return;
	/* If the OOM killer cut the stream short, the peer must see a reset and not an end of file. */
	socket->options.abort_on_close |= current->oom_killed;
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
