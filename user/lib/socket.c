/* The socket calls share one system call, which takes an operation and the address of its arguments. */
#include <sys/socket.h>

#include "internal.h"

#define CALL(operation, ...) __sys_socketcall(operation, (const void *)(const long[]){ __VA_ARGS__ })

int socket(int domain, int type, int protocol)
{
	return CALL(SYS_SOCKET, domain, type, protocol);
}

int bind(int fd, const struct sockaddr *address, socklen_t length)
{
	return CALL(SYS_BIND, fd, (long)address, length);
}

int connect(int fd, const struct sockaddr *address, socklen_t length)
{
	return CALL(SYS_CONNECT, fd, (long)address, length);
}

int listen(int fd, int backlog)
{
	return CALL(SYS_LISTEN, fd, backlog);
}

int accept(int fd, struct sockaddr *address, socklen_t *length)
{
	return CALL(SYS_ACCEPT, fd, (long)address, (long)length);
}

int accept4(int fd, struct sockaddr *address, socklen_t *length, int flags)
{
	return CALL(SYS_ACCEPT4, fd, (long)address, (long)length, flags);
}

int getsockname(int fd, struct sockaddr *address, socklen_t *length)
{
	return CALL(SYS_GETSOCKNAME, fd, (long)address, (long)length);
}

int getpeername(int fd, struct sockaddr *address, socklen_t *length)
{
	return CALL(SYS_GETPEERNAME, fd, (long)address, (long)length);
}

ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
	return CALL(SYS_SEND, fd, (long)buffer, size, flags);
}

ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
	return CALL(SYS_RECV, fd, (long)buffer, size, flags);
}

ssize_t sendto(int fd, const void *buffer, size_t size, int flags, const struct sockaddr *to,
               socklen_t length)
{
	return CALL(SYS_SENDTO, fd, (long)buffer, size, flags, (long)to, length);
}

ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *from, socklen_t *length)
{
	return CALL(SYS_RECVFROM, fd, (long)buffer, size, flags, (long)from, (long)length);
}

int shutdown(int fd, int how)
{
	return CALL(SYS_SHUTDOWN, fd, how);
}

int setsockopt(int fd, int level, int option, const void *value, socklen_t length)
{
	return CALL(SYS_SETSOCKOPT, fd, level, option, (long)value, length);
}

int getsockopt(int fd, int level, int option, void *value, socklen_t *length)
{
	return CALL(SYS_GETSOCKOPT, fd, level, option, (long)value, (long)length);
}
