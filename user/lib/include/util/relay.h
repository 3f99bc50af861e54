/* Copying in two directions at once, so that neither is held up when the other's reader is slow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define RELAY_SIZE 16384

struct direction {
	int from, to; /* `to` should be non-blocking */
	/* If set, this gets what was read, at most a quarter of RELAY_SIZE, and passes on what it likes. */
	void (*filter)(const unsigned char *bytes, size_t count);
	size_t most_read; /* at a time, without a filter; up to RELAY_SIZE */
	bool is_endless;  /* a read of no bytes is an empty datagram, and not the end */
	bool ended;       /* and all that was read has been written, unless that failed */
	int error;        /* why, or 0 at the end of the input */
	size_t start, end;
	unsigned char waiting[RELAY_SIZE];
};

/* Waits until either direction can move, and moves it. Returns false if the time ran out; -1 is for ever. */
bool relay_step(struct direction *one, struct direction *other, int milliseconds);

/* For filters. Adds all of the bytes, or none if there is no room. */
void relay_put(struct direction *direction, const void *bytes, size_t count);
