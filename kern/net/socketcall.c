/*
 * socketcall(), through which Linux for the i386 multiplexes socket(), bind(), connect() and the rest. This
 * file deals with file descriptors and user memory, and leaves the work to the socket's protocol.
 */
#include "arch/x86/user.h"
#include "kern/fs/descriptor.h"
#include "kern/net/socket.h"
#include "kern/proc/process.h"

#define MOST_ARGUMENTS 6
#define LAST_SOCKET_TYPE 10 /* that Linux knows. A higher one is invalid, not just unsupported */
#define SMALLEST_BUFFER (2 * KB)
#define DESCRIPTOR_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define SUPPORTED_FLAGS (MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT | MSG_WAITALL | MSG_NOSIGNAL)

union argument {
	int number;
	size_t size;
	void *user;
};

static int copy_address_in(struct socket_address *address, const void *user, size_t size)
{
	address->length = size;
	return size > sizeof address->bytes ? -EINVAL : copy_from_user(address->bytes, user, size);
}

/* Gives the program a socket's own address, or its peer's. */
static int copy_address_out(const struct socket *socket, bool of_peer, void *user, socklen_t *user_size)
{
	struct socket_address address;

	socket->protocol->get_address(socket, of_peer, &address);
	return socket_copy_out(address.bytes, address.length, user, user_size);
}

/*
 * Checks that an address can be copied out, by reading the program's memory and writing it back unchanged.
 * accept() and recvfrom() check first, since failing afterwards would lose the connection or the datagram.
 */
static int check_room_for_address(const struct socket *socket, void *user, socklen_t *user_size)
{
	uint8_t bytes[LONGEST_ADDRESS];
	int room;

	if (copy_from_user(&room, user_size, sizeof room) < 0)
		return -EFAULT;
	if (room < 0)
		return -EINVAL;

	size_t size = MIN((socklen_t)room, socket->protocol->address_size);
	if (copy_from_user(bytes, user, size) < 0 || copy_to_user(user, bytes, size) < 0)
		return -EFAULT;
	return copy_to_user(user_size, &room, sizeof room);
}

/*
 * Returns a free file descriptor, and makes a file with no socket in it yet. This comes first, so that
 * running out of descriptors cannot lose a connection that has been accepted.
 */
static int prepare_file(int flags, struct file **file)
{
	int fd = flags & ~DESCRIPTOR_FLAGS ? -EINVAL : descriptor_find_free(0);

	if (fd < 0)
		return fd;
	*file = file_create(&socket_file_ops, O_RDWR | (flags & SOCK_NONBLOCK));
	return *file ? fd : -ENOMEM;
}

/* Returns `fd`, which takes over the reference to the file; or drops that reference, and returns `error`. */
static int install_file(int fd, struct file *file, int flags, int error)
{
	if (error) {
		file_release(file);
		return error;
	}
	descriptor_install(fd, file, flags & SOCK_CLOEXEC);
	return fd;
}

static int do_socket(int family_number, int type_and_flags, int protocol_number)
{
	const struct family *family = family_find(family_number);
	int type = type_and_flags & ~DESCRIPTOR_FLAGS, flags = type_and_flags & DESCRIPTOR_FLAGS;
	const struct protocol *protocol;
	struct file *file;

	if (!family)
		return -EAFNOSUPPORT;
	if (type < 0 || type > LAST_SOCKET_TYPE)
		return -EINVAL;

	int error = family->find_protocol(type, protocol_number, &protocol);
	if (error)
		return error;

	int fd = prepare_file(flags, &file);
	if (fd < 0)
		return fd;
	file->data = protocol->create(protocol);
	return install_file(fd, file, flags, file->data ? 0 : -ENOBUFS);
}

static int do_accept(struct file *listener, void *user, socklen_t *user_size, int flags)
{
	struct socket *socket;
	struct file *file;
	int fd = prepare_file(flags, &file);

	if (fd < 0)
		return fd;
	int error = user ? check_room_for_address(listener->data, user, user_size) : 0;
	if (!error)
		error = socket_accept(listener, &socket);
	if (!error)
		file->data = socket;
	if (!error && user)
		error = copy_address_out(socket, true, user, user_size);
	return install_file(fd, file, flags, error);
}

static int do_send(struct file *file, const void *user, size_t size, int flags, const void *user_address,
                   size_t address_size)
{
	struct socket_address to;

	if (flags & ~SUPPORTED_FLAGS)
		return -EOPNOTSUPP;

	int error = user_address ? copy_address_in(&to, user_address, address_size) : 0;
	return error ? error
	             : socket_send(file, user, MIN(size, INT32_MAX), flags, user_address ? &to : NULL);
}

static int do_receive(struct file *file, void *user, size_t size, int flags, void *user_address,
                      socklen_t *address_size)
{
	struct socket_address from;

	if (flags & ~SUPPORTED_FLAGS)
		return -EOPNOTSUPP;

	int error = user_address ? check_room_for_address(file->data, user_address, address_size) : 0;
	if (error)
		return error;

	from.length = 0;
	int count = socket_receive(file, user, MIN(size, INT32_MAX), flags, user_address ? &from : NULL);
	if (count >= 0 && user_address)
		error = socket_copy_out(from.bytes, from.length, user_address, address_size);
	return error ? error : count;
}

static int do_shutdown(struct socket *socket, int how)
{
	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;

	/* Wait for a write that is asleep in its copy: its data comes before the end of the stream. */
	sleep_lock_acquire(&socket->lock);
	int error = socket->protocol->is_connected(socket) ? 0 : -ENOTCONN;
	if (!error) {
		socket->read_shut |= how != SHUT_WR;
		socket->write_shut |= how != SHUT_RD;
		if (how != SHUT_RD && socket->protocol->finish_sending)
			socket->protocol->finish_sending(socket);
		wake_all(&socket->changed);
	}
	sleep_lock_release(&socket->lock);
	return error;
}

/* These return where an option of that kind is kept; or null, if it is not one of them. */
static bool *find_boolean_option(struct socket_options *options, int name)
{
	return name == SO_REUSEADDR   ? &options->reuse_address
	       : name == SO_BROADCAST ? &options->broadcast
	       : name == SO_KEEPALIVE ? &options->keep_alive
	                              : NULL;
}

static uint32_t *find_size_option(struct socket_options *options, int name)
{
	return name == SO_SNDBUF ? &options->send_size : name == SO_RCVBUF ? &options->receive_size : NULL;
}

/* For level SOL_SOCKET. Fails with -ENOPROTOOPT if the option is not one that every socket has. */
static int set_common_option(struct socket_options *options, int name, const void *user, int size)
{
	bool *boolean = find_boolean_option(options, name);
	uint32_t *bytes = find_size_option(options, name), value[2]; /* an int, or a struct linger */

	if (!boolean && !bytes && name != SO_LINGER)
		return -ENOPROTOOPT;

	int error = socket_copy_option_in(value, name == SO_LINGER ? sizeof(struct linger) : sizeof(int),
	                                  user, size);
	if (error)
		return error;
	if (boolean)
		*boolean = value[0];
	else if (bytes)
		*bytes = MIN(MAX(value[0], SMALLEST_BUFFER), BUFFER_CAPACITY);
	else
		options->abort_on_close = value[0] && !value[1];
	return 0;
}

static int get_common_option(struct socket *socket, int name, void *user, socklen_t *user_size)
{
	const bool *boolean = find_boolean_option(&socket->options, name);
	const uint32_t *bytes = find_size_option(&socket->options, name);
	int value;

	if (boolean || bytes)
		value = boolean ? *boolean : *bytes;
	else if (name == SO_TYPE)
		value = socket->protocol->type;
	else if (name == SO_ERROR)
		value = -socket_take_error(socket);
	else
		return -ENOPROTOOPT;
	return socket_copy_out(&value, sizeof value, user, user_size);
}

static int do_set_option(struct socket *socket, int level, int name, const void *user, int size)
{
	int error =
	        level == SOL_SOCKET ? set_common_option(&socket->options, name, user, size) : -ENOPROTOOPT;

	if (error == -ENOPROTOOPT && socket->protocol->set_option)
		error = socket->protocol->set_option(socket, level, name, user, size);
	return error;
}

static int do_get_option(struct socket *socket, int level, int name, void *user, socklen_t *user_size)
{
	int error = level == SOL_SOCKET ? get_common_option(socket, name, user, user_size) : -ENOPROTOOPT;

	if (error == -ENOPROTOOPT && socket->protocol->get_option)
		error = socket->protocol->get_option(socket, level, name, user, user_size);
	return error;
}

/* `args` is the arguments after the file descriptor. Those that the operation does not take are zero. */
static int operate(int operation, struct file *file, const union argument *args)
{
	struct socket *socket = file->data;
	struct socket_address address;
	int error;

	switch (operation) {
	case SYS_BIND:
		error = copy_address_in(&address, args[0].user, args[1].size);
		return error ? error : socket->protocol->bind(socket, &address);
	case SYS_CONNECT:
		error = copy_address_in(&address, args[0].user, args[1].size);
		return error ? error : socket_connect(file, &address);
	case SYS_LISTEN:
		return socket->protocol->listen ? socket->protocol->listen(socket, args[0].number)
		                                : -EOPNOTSUPP;
	case SYS_ACCEPT:
	case SYS_ACCEPT4:
		return do_accept(file, args[0].user, args[1].user, args[2].number);
	case SYS_GETSOCKNAME:
		return copy_address_out(socket, false, args[0].user, args[1].user);
	case SYS_GETPEERNAME:
		return socket->protocol->is_connected(socket)
		               ? copy_address_out(socket, true, args[0].user, args[1].user)
		               : -ENOTCONN;
	case SYS_SEND:
	case SYS_SENDTO:
		return do_send(file, args[0].user, args[1].size, args[2].number, args[3].user, args[4].size);
	case SYS_RECV:
	case SYS_RECVFROM:
		return do_receive(file, args[0].user, args[1].size, args[2].number, args[3].user,
		                  args[4].user);
	case SYS_SHUTDOWN:
		return do_shutdown(socket, args[0].number);
	case SYS_SETSOCKOPT:
		return do_set_option(socket, args[0].number, args[1].number, args[2].user, args[3].number);
	default:
		return do_get_option(socket, args[0].number, args[1].number, args[2].user, args[3].user);
	}
}

static int perform(int operation, const union argument *args)
{
	if (operation == SYS_SOCKET)
		return do_socket(args[0].number, args[1].number, args[2].number);

	struct file *file = descriptor_file(args[0].number);
	if (!file)
		return -EBADF;
	return file->ops == &socket_file_ops ? operate(operation, file, args + 1) : -ENOTSOCK;
}

int sys_socketcall(int operation, const uint32_t *arguments)
{
	/* How many arguments each operation takes. */
	static const uint8_t counts[] = {
		[SYS_SOCKET] = 3,     [SYS_BIND] = 3,        [SYS_CONNECT] = 3,     [SYS_LISTEN] = 2,
		[SYS_ACCEPT] = 3,     [SYS_GETSOCKNAME] = 3, [SYS_GETPEERNAME] = 3, [SYS_SEND] = 4,
		[SYS_RECV] = 4,       [SYS_SENDTO] = 6,      [SYS_RECVFROM] = 6,    [SYS_SHUTDOWN] = 2,
		[SYS_SETSOCKOPT] = 5, [SYS_GETSOCKOPT] = 5,  [SYS_ACCEPT4] = 4,
	};
	union argument args[MOST_ARGUMENTS] = { 0 };
	struct oom_state oom = { .may_fail = true };
	int result;

	if ((unsigned)operation >= ARRAY_SIZE(counts) || counts[operation] == 0)
		return -EINVAL;
	if (copy_from_user(args, arguments, counts[operation] * sizeof *args) < 0)
		return -EFAULT;
	/* Allocation never sleeps, so a call that ran out of memory waits here and starts again. */
	do
		result = perform(operation, args);
	while ((result == -ENOBUFS || result == -ENOMEM) && oom_should_retry(&oom));
	return result;
}
