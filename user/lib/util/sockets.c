/* Making connections, and waiting for them. */
#include "abi/system.h"
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <kstat.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <util/command.h>
#include <util/sockets.h>

#define MOST_CHILDREN 32 /* further clients wait their turn, so that they cannot use up the machine */
#define FEW_CHILDREN 2   /* are served without a look at memory */
#define CHILD_PAGES 32   /* what one may grow to, with the programs that it starts */
#define USERS_SHARE 3    /* further clients also wait if they would leave less than this fraction of memory */

uint16_t parse_port(const char *text)
{
	const char *problem;
	uint16_t port = strtonum(text, 1, UINT16_MAX, &problem);

	if (problem)
		errx(failure_status, "'%s' is not a port from 1 to %d", text, UINT16_MAX);
	return port;
}

struct sockaddr_in find_endpoint(const char *host, uint16_t port)
{
	struct sockaddr_in endpoint = { .sin_family = AF_INET, .sin_port = htons(port) };
	const struct hostent *entry = gethostbyname(host);

	if (!entry)
		errx(failure_status, "%s: %s", host, hstrerror(h_errno));
	memcpy(&endpoint.sin_addr, entry->h_addr, sizeof endpoint.sin_addr);
	return endpoint;
}

int connect_to(const char *host, uint16_t port, int type)
{
	struct sockaddr_in endpoint = find_endpoint(host, port);
	int fd = socket(AF_INET, type, 0);

	if (fd < 0 || connect(fd, (struct sockaddr *)&endpoint, sizeof endpoint) < 0)
		err(failure_status, "%s port %u", host, port);
	return fd;
}

int listen_at(const char *where, int type)
{
	const char *colon = strchr(where, ':');
	struct sockaddr_in endpoint = { .sin_family = AF_INET,
		                        .sin_port = htons(parse_port(colon ? colon + 1 : where)) };
	char *address = colon ? must_copy(where, colon - where) : NULL;

	if (address && !inet_aton(address, &endpoint.sin_addr))
		errx(failure_status, "'%s' is not an address such as 127.0.0.1", address);
	free(address);

	int fd = socket(AF_INET, type, 0), reuse = type == SOCK_STREAM;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) < 0 ||
	    bind(fd, (struct sockaddr *)&endpoint, sizeof endpoint) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		err(failure_status, "cannot listen at %s", where);
	return fd;
}

static void interrupt_poll(int number)
{
	(void)number;
}

void reset_on_close(int fd, bool resets)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = resets }, sizeof(struct linger));
}

void set_expendable(bool is_expendable)
{
	syscall(SYS_prctl, PR_SET_EXPENDABLE, is_expendable);
}

/* The children may only just have started, so none of them is taken to have its memory yet. */
static bool has_room_for_another(unsigned children)
{
	struct kstat_list list;

	if (children < FEW_CHILDREN)
		return true;
	if (kstat_read(&list) < 0)
		return errno != ENOMEM;

	uint32_t available =
	        kstat_find(&list, "memory.free")->value + kstat_find(&list, "cache.reclaimable")->value;
	uint32_t needed = kstat_find(&list, "memory.total")->value / USERS_SHARE + children * CHILD_PAGES;
	kstat_free(&list);
	return available >= needed;
}

/* Returns as fork() does. */
static pid_t accept_and_fork(int listener)
{
	int connection = accept(listener, NULL, NULL);

	if (connection < 0 && (errno == EAGAIN || errno == ECONNABORTED))
		return -1;

	/* The child inherits the mark, and so has it before it runs: our own next page fault may need it. */
	set_expendable(true);
	pid_t child = connection < 0 ? -1 : fork();
	if (child != 0)
		set_expendable(false);

	if (child == 0) {
		dup2(connection, STDIN_FILENO);
		dup2(connection, STDOUT_FILENO);
	} else if (child < 0) {
		warn("cannot take a connection");
		reset_on_close(connection, true);
		sleep(1); /* the shortage will not be over at once */
	}
	close(connection);
	return child;
}

size_t fork_for_connections(const int *listeners, size_t count)
{
	struct pollfd *waits = must_resize(NULL, count, sizeof *waits);
	int children = 0;

	signal(SIGCHLD, interrupt_poll);
	for (size_t i = 0; i < count; i++) {
		/* A client may give up between poll() and accept(), which must not then wait for another. */
		fcntl(listeners[i], F_SETFL, O_NONBLOCK);
		waits[i] = (struct pollfd){ .fd = listeners[i], .events = POLLIN };
	}
	for (size_t turn = 0;;) {
		while (waitpid(-1, NULL, children < MOST_CHILDREN ? WNOHANG : 0) > 0)
			children--;
		if (poll(waits, count, -1) <= 0)
			continue;
		if (!has_room_for_another(children)) {
			sleep(1); /* or until a child ends */
			continue;
		}
		do
			turn = (turn + 1) % count;
		while (!waits[turn].revents);

		pid_t child = accept_and_fork(listeners[turn]);
		if (child == 0) {
			signal(SIGCHLD, SIG_DFL);
			for (size_t i = 0; i < count; i++)
				close(listeners[i]);
			free(waits);
			return turn;
		}
		children += child > 0;
	}
}

bool await_readable(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds) > 0;
}
