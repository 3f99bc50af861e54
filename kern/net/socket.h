/*
 * The socket layer, after 4.2BSD's. It makes sockets into files, and does all of their waiting. It knows no
 * address family: it calls a table of operations, and passes addresses along as opaque bytes.
 *
 *   socketcall.c   the system call: file descriptors, and copying arguments in and results out
 *   socket.c       sockets as files, and blocking
 *   buffer.c       the buffers that hold their data
 *   family.c       the table of families. To add a family, make a folder beside inet/ and list it there
 *   inet/          IPv4, with TCP and UDP
 *
 * Network code runs in system calls and in soft interrupts. Those never preempt each other, so it needs no
 * locks, except around a copy to or from user memory, which may sleep.
 */
#pragma once

#include "abi/net/socket.h"
#include "kern/fs/file.h"
#include "kern/net/buffer.h"
#include "kern/vm/pressure.h"

#define LONGEST_ADDRESS 128 /* of any family, as in POSIX's struct sockaddr_storage */

/* A struct sockaddr of some family, as a program gives or gets it. Only that family looks inside. */
struct socket_address {
	socklen_t length;
	uint8_t bytes[LONGEST_ADDRESS];
};

/* The options of level SOL_SOCKET that every socket has. It is the protocol that acts on them. */
struct socket_options {
	bool reuse_address, broadcast, keep_alive;
	bool abort_on_close;              /* SO_LINGER, with a time of 0 */
	uint32_t send_size, receive_size; /* SO_SNDBUF and SO_RCVBUF, in bytes */
};

/* A protocol keeps its own state in a larger structure, whose first member is this one. */
struct socket {
	const struct protocol *protocol;
	struct socket_options options;
	int error;                  /* a positive errno, for the next call to report */
	bool read_shut, write_shut; /* by shutdown(), or by the end of the connection */

	struct wait_queue changed;
	struct memory_watch memory; /* wakes `changed` for a writer that is waiting for memory */
	struct sleep_lock lock;     /* held around the protocol's send and receive, whose copies may sleep */
	struct buffer received;     /* data that the program has yet to read */
};

/*
 * A protocol's operations, like BSD's struct protosw. They fail with a negative errno. They never wait for a
 * peer: they fail with -EAGAIN, and wake `changed` when it is worth trying again.
 */
struct protocol {
	int type;               /* such as SOCK_STREAM */
	socklen_t address_size; /* the longest address that it reports */

	/* Makes a socket, with socket_alloc(), or returns null. */
	struct socket *(*create)(const struct protocol *protocol);
	/* The last file descriptor has gone. The protocol calls socket_free(), now or later. */
	void (*close)(struct socket *socket);

	int (*bind)(struct socket *socket, const struct socket_address *local);
	/* `is_retry` says that the same call of connect() has been here before, and was told to wait. */
	int (*connect)(struct socket *socket, const struct socket_address *remote, bool is_retry);
	bool (*is_connected)(const struct socket *socket);
	void (*get_address)(const struct socket *socket, bool of_peer, struct socket_address *address);

	/* These return a number of bytes. The address may be null. A stream leaves `from` as it is. */
	int (*send)(struct socket *socket, struct uio *uio, size_t size, const struct socket_address *to);
	int (*receive)(struct socket *socket, struct uio *uio, size_t size, int flags,
	               struct socket_address *from);
	int (*poll)(const struct socket *socket);           /* returns POLLIN and the like */
	size_t (*bytes_ready)(const struct socket *socket); /* for FIONREAD */

	/* The rest may be null. */
	int (*listen)(struct socket *socket, int backlog);
	int (*accept)(struct socket *socket, struct socket **accepted); /* which the caller must close */
	void (*finish_sending)(struct socket *socket);                  /* follows shutdown(SHUT_WR) */
	size_t (*bytes_unsent)(const struct socket *socket);            /* for TIOCOUTQ */

	/* For options beyond struct socket_options. They fail with -ENOPROTOOPT for one that is unknown. */
	int (*set_option)(struct socket *socket, int level, int name, const void *user, int size);
	int (*get_option)(struct socket *socket, int level, int name, void *user, socklen_t *user_size);
};

struct family {
	int number; /* its AF_ constant */
	/* Gets the protocol for the last two arguments of socket(), or fails with the errno for that call. */
	int (*find_protocol)(int type, int number, const struct protocol **protocol);

	/* The rest may be null. */
	void (*init)(void);
	bool (*reclaim_socket)(void); /* frees a socket that no program holds; false if none can go */
};

/* family.c. The first returns null if there is none; the second asks each family in turn. */
const struct family *family_find(int number);
bool families_reclaim_socket(void);

/* For protocols. This is the most sockets that there may be, of all families together. */
unsigned socket_limit(void);

/* Returns `size` bytes, zeroed but for the socket at their start; or null, at the limit or out of memory. */
struct socket *socket_alloc(const struct protocol *protocol, size_t size);
void socket_free(struct socket *socket);

/* Returns the pending error, negated, and clears it. */
int socket_take_error(struct socket *socket);

/* Copies in the `needed` bytes of an option's value, of which the program gave `size`. May sleep. */
int socket_copy_option_in(void *value, int needed, const void *user, int size);

/* Copies out as much of a result as *user_size has room for, and sets that to its full size. May sleep. */
int socket_copy_out(const void *value, socklen_t size, void *user, socklen_t *user_size);

/* For socketcall.c. These take the socket's file, and block unless O_NONBLOCK or MSG_DONTWAIT is set. */
extern const struct file_ops socket_file_ops;

int socket_connect(struct file *file, const struct socket_address *remote);
int socket_accept(struct file *file, struct socket **accepted);
int socket_send(struct file *file, const void *user, size_t size, int flags, const struct socket_address *to);
int socket_receive(struct file *file, void *user, size_t size, int flags, struct socket_address *from);
