/* What sockets of every protocol have in common: addresses, options, and waiting. */
#pragma once

#include "kern/fs/file.h"
#include "kern/fs/uio.h"
#include "kern/net/buffer.h"
#include "kern/net/net.h"
#include "kern/vm/pressure.h"

struct endpoint {
	uint32_t address;
	uint16_t port;
};

static inline bool endpoints_equal(struct endpoint a, struct endpoint b)
{
	return a.address == b.address && a.port == b.port;
}

struct socket_options {
	bool reuse_address, broadcast, keep_alive, no_delay;
	bool abort_on_close;              /* SO_LINGER, with no time */
	uint32_t send_size, receive_size; /* bytes */
	struct interface *interface;      /* SO_BINDTODEVICE: the only one that it uses; or null */
};

struct socket {
	struct protocol *protocol;
	struct list link;
	struct endpoint local, remote; /* zero until bound, and connected */
	struct socket_options options;
	int error; /* a positive errno, for the next call to report */
	bool read_shut, write_shut;

	struct wait_queue changed;
	struct memory_watch memory;
	struct sleep_lock lock; /* held around the protocol's send and receive, whose copies may sleep */
	struct buffer received;
};

/* The operations never wait: they fail with -EAGAIN, and wake `changed` when it is worth trying again. */
struct protocol {
	const char *name;
	int type;
	size_t socket_size; /* it may embed the socket, first, in a structure of its own */
	struct list sockets;

	void (*open)(struct socket *socket);
	void (*close)(struct socket *socket); /* the socket is now the protocol's to free */
	/* `is_retry` says that the same call of connect() has been here before. */
	int (*connect)(struct socket *socket, struct endpoint remote, bool is_retry);
	int (*listen)(struct socket *socket, int backlog);
	int (*accept)(struct socket *socket, struct socket **accepted);
	/* These return a number of bytes. `to` may be null. */
	int (*send)(struct socket *socket, struct uio *uio, size_t size, const struct endpoint *to);
	int (*receive)(struct socket *socket, struct uio *uio, size_t size, int flags, struct endpoint *from);
	void (*finish_sending)(struct socket *socket);
	bool (*is_connected)(const struct socket *socket);
	/* Whether its port may be bound again, if both sockets ask for that. */
	bool (*can_share_port)(const struct socket *socket);
	int (*poll)(const struct socket *socket);
	size_t (*bytes_ready)(const struct socket *socket);
	const char *(*state_name)(const struct socket *socket);
};

/* The most sockets that there may be. */
unsigned socket_limit(void);

/* Returns null if memory is short, or there are too many. */
struct socket *socket_create(struct protocol *protocol);
void socket_free(struct socket *socket);

/* Whether another socket has it. With `may_share`, those that are willing to share do not count. */
bool socket_port_is_taken(const struct socket *socket, struct endpoint wanted, bool may_share);

/* A port of 0 asks for any free one. */
int socket_bind(struct socket *socket, struct endpoint local);

/* Gives it a port, unless it has one. */
int socket_ensure_bound(struct socket *socket);

/* What has been written, and not yet acknowledged. */
size_t socket_bytes_unsent(const struct socket *socket);

/* Returns the pending error, negated, and clears it. */
int socket_take_error(struct socket *socket);

/* The rest take the socket's file, and may sleep unless that or MSG_DONTWAIT says not to. */
extern const struct file_ops socket_file_ops;

int socket_connect(struct file *file, struct endpoint remote);
int socket_accept(struct file *file, struct socket **accepted);
int socket_send(struct file *file, const void *user, size_t size, int flags, const struct endpoint *to);
int socket_receive(struct file *file, void *user, size_t size, int flags, struct endpoint *from);
