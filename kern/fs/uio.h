/*
 * A place in the user's memory that moves on as bytes are copied, like BSD's struct uio. The memory is one
 * buffer for read and write, and a vector of them for readv and writev.
 */
#pragma once

#include "arch/x86/user.h"

struct uio {
	char *user; /* what is left of the buffer at hand */
	size_t length;
	const struct iovec *next; /* in a vector, the buffers after that one; this array is in user memory */
	const struct uio_vector *vector; /* null for a single buffer */
};

struct uio_vector {
	const struct iovec *end;
	int (*copy)(struct uio *uio, char *data, size_t size, bool to_user); /* uio_copy(), across buffers */
};

#define uio_of(buffer, size) ((struct uio){ .user = (char *)(buffer), .length = (size) })

/* Copies the next `size` bytes to `data`, or from it. May sleep. After -EFAULT, `uio` has not moved. */
static inline int uio_copy(struct uio *uio, void *data, size_t size, bool to_user)
{
	if (size > uio->length)
		return uio->vector ? uio->vector->copy(uio, data, size, to_user) : -EFAULT;
	if ((to_user ? copy_to_user(uio->user, data, size) : copy_from_user(data, uio->user, size)) < 0)
		return -EFAULT;
	uio->user += size;
	uio->length -= size;
	return 0;
}
