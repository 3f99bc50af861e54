/*
 * A place in the user's memory that moves on as bytes are copied, like BSD's struct uio. The memory is one
 * buffer for read and write, and a vector of them for readv and writev.
 */
#pragma once

#include "arch/x86/user.h"

struct uio {
	char *user; /* what is left of the buffer at hand */
	size_t length;

	/* Only for a vector: the buffers after that one, listed in user memory, and uio_copy() across
	 * several. */
	const struct iovec *next, *end;
	int (*copy_parts)(struct uio *uio, char *data, size_t size, bool to_user);
};

static inline struct uio uio_of(const void *user, size_t length)
{
	return (struct uio){ .user = (char *)user, .length = length };
}

/* Copies the next `size` bytes to `data`, or from it. May sleep. After -EFAULT, `uio` has not moved. */
static inline int uio_copy(struct uio *uio, void *data, size_t size, bool to_user)
{
	if (size > uio->length)
		return uio->copy_parts(uio, data, size, to_user);
	if ((to_user ? copy_to_user(uio->user, data, size) : copy_from_user(data, uio->user, size)) < 0)
		return -EFAULT;
	uio->user += size;
	uio->length -= size;
	return 0;
}
