/* What network programs share. Unless a function returns its failure, that ends the program. */
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>

uint16_t parse_port(const char *text);

/* `host` is a name or a dotted address. */
struct sockaddr_in find_endpoint(const char *host, uint16_t port);

/* `type` is SOCK_STREAM or SOCK_DGRAM. */
int connect_to(const char *host, uint16_t port, int type);

/* `where` is PORT, for all of this machine's addresses, or ADDRESS:PORT. */
int listen_at(const char *where, int type);

/*
 * Accepts connections for ever, and forks for each. Returns in the child, which has the connection as its
 * standard input and output, the index of the listener that it came to. The child is expendable.
 */
size_t fork_for_connections(const int *listeners, size_t count);

/* Whether this process, and the children that it goes on to have, are the first to go if memory runs out. */
void set_expendable(bool is_expendable);

/*
 * While this is set, the peer gets an error and not an end of file when the connection is closed, even by our
 * death. It is for the time when our output is incomplete.
 */
void reset_on_close(int fd, bool resets);

/* Returns whether there is something to read, or an error to hear of, within that time. */
bool await_readable(int fd, int milliseconds);
