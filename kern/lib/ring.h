/*
 * A ring buffer: a first-in, first-out queue of bytes in a fixed array.
 *
 * `in` and `out` count all the bytes ever added and removed, and are reduced to an index only when used.
 * Their difference is therefore the length of the queue, and a full ring cannot be mistaken for an empty one.
 * Only the producer changes `in` and only the consumer changes `out`, so either may be an interrupt handler.
 */
#pragma once

#include "kern/lib/base.h"

struct ring {
	uint8_t *bytes;
	unsigned size; /* a power of two */
	volatile unsigned in, out;
};

static inline unsigned ring_count(const struct ring *ring)
{
	return ring->in - ring->out;
}

static inline unsigned ring_room(const struct ring *ring)
{
	return ring->size - ring_count(ring);
}

/* Returns the place of the byte with this number, such as `in` or `out`. */
static inline volatile uint8_t *ring_at(const struct ring *ring, unsigned number)
{
	return &ring->bytes[number & (ring->size - 1)];
}

/* There must be room. */
static inline void ring_put(struct ring *ring, uint8_t byte)
{
	unsigned in = ring->in;

	*ring_at(ring, in) = byte;
	ring->in = in + 1; /* last, so that the consumer never sees a byte that is not there yet */
}
