/*
 * The one system call for sockets. It is here, and not in kern/sys/, so that a kernel can leave this folder
 * out.
 */
#include "arch/x86/user.h"
#include "kern/fs/descriptor.h"
#include "kern/net/tcp.h"
#include "kern/net/udp.h"
#include "kern/proc/shortage.h"

#define MOST_ARGUMENTS 6
#define LONGEST_ADDRESS 128 /* of any family */
#define LAST_SOCKET_TYPE 10 /* that Linux knows; beyond it the error is another */
#define SMALLEST_BUFFER (2 * KB)
#define DESCRIPTOR_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define SUPPORTED_FLAGS (MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT | MSG_WAITALL | MSG_NOSIGNAL)

union argument {
	int number;
	size_t size;
	void *user;
};

static int fetch_endpoint(struct endpoint *endpoint, const void *user, size_t size)
{
	struct sockaddr_in address;

	if (size < sizeof address || size > LONGEST_ADDRESS)
		return -EINVAL;
	if (copy_from_user(&address, user, sizeof address) < 0)
		return -EFAULT;
	*endpoint = (struct endpoint){ swap32(address.sin_addr.s_addr), swap16(address.sin_port) };
	return address.sin_family == AF_INET ? 0 : -EAFNOSUPPORT;
}

/* As a destination, no address at all means this host. */
static int fetch_destination(struct endpoint *endpoint, const void *user, size_t size)
{
	int error = fetch_endpoint(endpoint, user, size);

	if (!error && endpoint->address == INADDR_ANY)
		endpoint->address = INADDR_LOOPBACK;
	return error;
}

/* Copies out as much as *user_size has room for, and sets that to the whole size. */
static int report(const void *value, socklen_t size, void *user, socklen_t *user_size)
{
	int room;

	if (copy_from_user(&room, user_size, sizeof room) < 0)
		return -EFAULT;
	if (room < 0)
		return -EINVAL;
	return copy_to_user(user, value, MIN((socklen_t)room, size)) < 0
	               ? -EFAULT
	               : copy_to_user(user_size, &size, sizeof size);
}

static int report_endpoint(struct endpoint endpoint, void *user, socklen_t *user_size)
{
	struct sockaddr_in address = { AF_INET, swap16(endpoint.port), { swap32(endpoint.address) }, { 0 } };

	return report(&address, sizeof address, user, user_size);
}

/*
 * Fails now if report_endpoint() would fail later, by when a message or connection would have been taken and
 * so be lost. It changes nothing.
 */
static int check_room_for_endpoint(void *user, socklen_t *user_size)
{
	struct sockaddr_in address;
	int room;

	if (copy_from_user(&room, user_size, sizeof room) < 0)
		return -EFAULT;
	if (room < 0)
		return -EINVAL;
	if (copy_from_user(&address, user, MIN((size_t)room, sizeof address)) < 0)
		return -EFAULT;
	return copy_to_user(user, &address, MIN((size_t)room, sizeof address)) < 0
	               ? -EFAULT
	               : copy_to_user(user_size, &room, sizeof room);
}

/* Finds a descriptor and makes a file for it, before there is a socket that would be lost if that failed. */
static int prepare_file(int flags, struct file **file)
{
	int fd = flags & ~DESCRIPTOR_FLAGS ? -EINVAL : descriptor_find_free(0);

	if (fd < 0)
		return fd;
	*file = file_create(&socket_file_ops, O_RDWR | (flags & SOCK_NONBLOCK));
	return *file ? fd : -ENOMEM;
}

static int install_file(int fd, struct file *file, int flags, int error)
{
	if (error) {
		file_release(file);
		return error;
	}
	descriptor_install(fd, file, flags & SOCK_CLOEXEC);
	return fd;
}

static int choose_protocol(int type, int number, struct protocol **protocol)
{
	switch (type) {
	case SOCK_STREAM:
		*protocol = &tcp_protocol;
		return number == 0 || number == IPPROTO_TCP ? 0 : -EPROTONOSUPPORT;
	case SOCK_DGRAM:
		*protocol = &udp_protocol;
		return number == 0 || number == IPPROTO_UDP ? 0 : -EPROTONOSUPPORT;
	case SOCK_RAW:
		*protocol = &raw_protocol;
		return number != IPPROTO_ICMP ? -EPROTONOSUPPORT : cred_is_root(&current->cred) ? 0 : -EPERM;
	default:
		return type >= 0 && type <= LAST_SOCKET_TYPE ? -ESOCKTNOSUPPORT : -EINVAL;
	}
}

static int do_socket(int family, int type, int number)
{
	struct protocol *protocol;
	struct file *file;
	int error = family == AF_INET ? choose_protocol(type & ~DESCRIPTOR_FLAGS, number, &protocol)
	                              : -EAFNOSUPPORT;
	int fd = error ? error : prepare_file(type & DESCRIPTOR_FLAGS, &file);

	if (fd < 0)
		return fd;
	struct socket *socket = file->data = socket_create(protocol);
	bool is_ready = socket && (protocol == &tcp_protocol || buffer_reserve(&socket->received, 1));
	return install_file(fd, file, type, is_ready ? 0 : -ENOBUFS);
}

static int do_accept(struct file *listener, void *user, socklen_t *user_size, int flags)
{
	struct socket *socket;
	struct file *file;
	int fd = prepare_file(flags, &file);

	if (fd < 0)
		return fd;
	int error = user ? check_room_for_endpoint(user, user_size) : 0;
	if (!error)
		error = socket_accept(listener, &socket);
	if (!error)
		file->data = socket;
	if (!error && user)
		error = report_endpoint(socket->remote, user, user_size);
	return install_file(fd, file, flags, error);
}

/* `args` is the buffer, its size, the flags, and an address with its size. */
static int do_send(struct file *file, const union argument *args)
{
	struct endpoint to;
	int error = args[2].number & ~SUPPORTED_FLAGS ? -EOPNOTSUPP
	            : args[3].user                    ? fetch_destination(&to, args[3].user, args[4].size)
	                                              : 0;

	return error ? error
	             : socket_send(file, args[0].user, MIN(args[1].size, INT32_MAX), args[2].number,
	                           args[3].user ? &to : NULL);
}

static int do_receive(struct file *file, const union argument *args)
{
	const struct socket *socket = file->data;
	struct endpoint from = { 0 };

	if (args[2].number & ~SUPPORTED_FLAGS)
		return -EOPNOTSUPP;
	int result = args[3].user ? check_room_for_endpoint(args[3].user, args[4].user) : 0;
	if (result == 0)
		result = socket_receive(file, args[0].user, MIN(args[1].size, INT32_MAX), args[2].number,
		                        &from);
	if (result < 0 || !args[3].user)
		return result;
	int error = socket->protocol->type == SOCK_STREAM ? report("", 0, args[3].user, args[4].user)
	                                                  : report_endpoint(from, args[3].user, args[4].user);
	return error ? error : result;
}

static int do_shutdown(struct socket *socket, int how)
{
	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;

	/* A write that is in the middle of its copy must come before the end of the stream. */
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

static bool *find_switch(struct socket *socket, int level, int name)
{
	struct socket_options *options = &socket->options;

	if (level == IPPROTO_TCP && socket->protocol == &tcp_protocol)
		return name == TCP_NODELAY ? &options->no_delay : NULL;
	if (level != SOL_SOCKET)
		return NULL;
	return name == SO_REUSEADDR   ? &options->reuse_address
	       : name == SO_BROADCAST ? &options->broadcast
	       : name == SO_KEEPALIVE ? &options->keep_alive
	                              : NULL;
}

static uint32_t *find_size(struct socket *socket, int level, int name)
{
	if (level != SOL_SOCKET)
		return NULL;
	return name == SO_SNDBUF   ? &socket->options.send_size
	       : name == SO_RCVBUF ? &socket->options.receive_size
	                           : NULL;
}

/* An empty name stands for all of them again. */
static int bind_to_interface(struct socket *socket, const void *user, size_t size)
{
	char name[sizeof socket->options.interface->name + 1] = "";

	if (copy_from_user(name, user, MIN(size, sizeof name - 1)) < 0)
		return -EFAULT;

	struct interface *interface = interface_find(name);
	if (!interface && *name)
		return -ENODEV;
	socket->options.interface = interface;
	return 0;
}

static int set_option(struct socket *socket, int level, int name, const void *user, int size)
{
	bool *flag = find_switch(socket, level, name), is_linger = level == SOL_SOCKET && name == SO_LINGER;
	uint32_t *bytes = find_size(socket, level, name), value[2];
	int needed = is_linger ? sizeof(struct linger) : sizeof(int);

	if (level == SOL_SOCKET && name == SO_BINDTODEVICE && socket->protocol == &udp_protocol)
		return bind_to_interface(socket, user, size);
	if (!flag && !bytes && !is_linger)
		return -ENOPROTOOPT;
	if (size < needed)
		return -EINVAL;
	if (copy_from_user(value, user, needed) < 0)
		return -EFAULT;
	if (flag)
		*flag = value[0];
	else if (bytes)
		*bytes = MIN(MAX(value[0], SMALLEST_BUFFER), BUFFER_CAPACITY);
	else
		socket->options.abort_on_close = value[0] && !value[1];
	return 0;
}

static int get_option(struct socket *socket, int level, int name, void *user, socklen_t *user_size)
{
	const bool *flag = find_switch(socket, level, name);
	const uint32_t *bytes = find_size(socket, level, name);
	int value;

	if (flag || bytes)
		value = flag ? *flag : *bytes;
	else if (level == SOL_SOCKET && name == SO_TYPE)
		value = socket->protocol->type;
	else if (level == SOL_SOCKET && name == SO_ERROR)
		value = -socket_take_error(socket);
	else
		return -ENOPROTOOPT;
	return report(&value, sizeof value, user, user_size);
}

/* `args` is the arguments after the descriptor. Those that the operation does not take are zero. */
static int operate(int operation, struct file *file, const union argument *args)
{
	struct socket *socket = file->data;
	struct endpoint endpoint;
	int error;

	switch (operation) {
	case SYS_BIND:
		error = fetch_endpoint(&endpoint, args[0].user, args[1].size);
		return error ? error : socket_bind(socket, endpoint);
	case SYS_CONNECT:
		error = fetch_destination(&endpoint, args[0].user, args[1].size);
		return error ? error : socket_connect(file, endpoint);
	case SYS_LISTEN:
		return socket->protocol->listen ? socket->protocol->listen(socket, args[0].number)
		                                : -EOPNOTSUPP;
	case SYS_ACCEPT:
	case SYS_ACCEPT4:
		return do_accept(file, args[0].user, args[1].user, args[2].number);
	case SYS_GETSOCKNAME:
		return report_endpoint(socket->local, args[0].user, args[1].user);
	case SYS_GETPEERNAME:
		return socket->protocol->is_connected(socket)
		               ? report_endpoint(socket->remote, args[0].user, args[1].user)
		               : -ENOTCONN;
	case SYS_SEND:
	case SYS_SENDTO:
		return do_send(file, args);
	case SYS_RECV:
	case SYS_RECVFROM:
		return do_receive(file, args);
	case SYS_SHUTDOWN:
		return do_shutdown(socket, args[0].number);
	case SYS_SETSOCKOPT:
		return set_option(socket, args[0].number, args[1].number, args[2].user, args[3].number);
	default:
		return get_option(socket, args[0].number, args[1].number, args[2].user, args[3].user);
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
	static const uint8_t counts[] = {
		[SYS_SOCKET] = 3,     [SYS_BIND] = 3,        [SYS_CONNECT] = 3,     [SYS_LISTEN] = 2,
		[SYS_ACCEPT] = 3,     [SYS_GETSOCKNAME] = 3, [SYS_GETPEERNAME] = 3, [SYS_SEND] = 4,
		[SYS_RECV] = 4,       [SYS_SENDTO] = 6,      [SYS_RECVFROM] = 6,    [SYS_SHUTDOWN] = 2,
		[SYS_SETSOCKOPT] = 5, [SYS_GETSOCKOPT] = 5,  [SYS_ACCEPT4] = 4,
	};
	union argument args[MOST_ARGUMENTS] = { 0 };
	struct shortage shortage = { .may_fail = true };
	int result;

	if ((unsigned)operation >= ARRAY_SIZE(counts) || counts[operation] == 0)
		return -EINVAL;
	if (copy_from_user(args, arguments, counts[operation] * sizeof *args) < 0)
		return -EFAULT;
	do
		result = perform(operation, args);
	while ((result == -ENOBUFS || result == -ENOMEM) && shortage_relieve(&shortage));
	return result;
}
