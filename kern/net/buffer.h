/*
 * The socket buffer, which does the job of BSD's sockbuf and its chain of mbufs. It holds a part of an
 * endless stream of bytes, whose positions are 32-bit numbers that wrap around. TCP uses its sequence numbers
 * as the positions. A zeroed buffer is empty. Nothing here sleeps, except the two copies to and from user
 * memory.
 */
#pragma once

#include "arch/x86/layout.h"

#define BUFFER_PAGES 16
#define BUFFER_CAPACITY ((BUFFER_PAGES - 1) * PAGE_SIZE) /* so that its two ends never share a page */

struct uio;

struct buffer {
	uint32_t start, end; /* the positions of its first byte, and of the one after its last */
	uint8_t pins;        /* while not 0, pages beyond `end` hold data too, and are not freed */
	uint8_t page_count;
	bool unlimited; /* it may grow even when the network has used up its share of memory */
	char *pages[BUFFER_PAGES];

	uint8_t reserved, spare_count; /* pages that it has reserved, and how many of those are unused */
	void *spares;
};

static inline uint32_t buffer_length(const struct buffer *buffer)
{
	return buffer->end - buffer->start;
}

/*
 * Makes sure that the buffer can always have its first `pages`; or fails, if memory is short. Either way it
 * may then hold pages while it is empty, until it reserves 0.
 */
bool buffer_reserve(struct buffer *buffer, unsigned pages);

/* Whether buffers are being refused more than their first pages. */
bool buffers_are_scarce(void);

/* How many bytes the buffer should hold at most, with memory as it is now. */
size_t buffer_limit(const struct buffer *buffer);

/*
 * Stores bytes anywhere within BUFFER_CAPACITY of the start, without moving the end. Returns how many,
 * which is fewer than `length` if memory is short.
 */
size_t buffer_store(struct buffer *buffer, uint32_t position, const void *data, size_t length);

/* Copies bytes that have been stored. */
void buffer_fetch(const struct buffer *buffer, uint32_t position, void *data, size_t length);

/* Drops bytes from the start; or everything. */
void buffer_consume(struct buffer *buffer, size_t length);
void buffer_clear(struct buffer *buffer);

/* These two may sleep. The first returns how many bytes it could add, or -EFAULT; the second 0 or -EFAULT. */
int buffer_append_from_user(struct buffer *buffer, struct uio *uio, size_t length);
int buffer_fetch_to_user(const struct buffer *buffer, uint32_t position, struct uio *uio, size_t length);

/* A buffer can also be a queue of records. This adds one, made of two parts, or else nothing. */
bool buffer_add_record(struct buffer *buffer, const void *head, size_t head_length, const void *body,
                       size_t body_length);

/* Returns the length of the first record, which must exist, and gets the position of its bytes. */
size_t buffer_first_record(const struct buffer *buffer, uint32_t *position);
void buffer_drop_record(struct buffer *buffer);
