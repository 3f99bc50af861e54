/* Copies that run from one of the user's buffers into the next. */
#include "kern/fs/uio.h"

int uio_take(struct uio *uio, size_t most, void **user)
{
	for (struct iovec part; uio->length == 0;) {
		if (uio->next == uio->end || copy_from_user(&part, uio->next++, sizeof part) < 0)
			return -EFAULT;
		uio->user = part.iov_base;
		uio->length = part.iov_len;
	}

	size_t length = MIN(uio->length, most);

	*user = uio->user;
	uio->user += length;
	uio->length -= length;
	return length;
}

int uio_copy_parts(struct uio *uio, char *data, size_t size, bool to_user)
{
	struct uio moved = *uio;

	while (size > 0) {
		void *user;
		int length = uio_take(&moved, size, &user);

		if (length < 0 ||
		    (to_user ? copy_to_user(user, data, length) : copy_from_user(data, user, length)) < 0)
			return -EFAULT;
		data += length;
		size -= length;
	}
	*uio = moved;
	return 0;
}
