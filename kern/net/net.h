/*
 * What all of the network code shares. It runs in system calls and in soft interrupts, which never cut into
 * each other, so it needs no locks; and only the socket calls and their user copies ever sleep.
 *
 * Addresses and ports are in the host's byte order everywhere except in the structures that describe the
 * wire.
 */
#pragma once

#include "abi/net/socket.h"
#include "kern/core/timer.h"

#define PACKED __attribute__((packed))

void net_init(void);

/* Between the host's byte order and the network's, in either direction. */
static inline uint16_t swap16(uint16_t value)
{
	return __builtin_bswap16(value);
}

static inline uint32_t swap32(uint32_t value)
{
	return __builtin_bswap32(value);
}

/* The Internet checksum. Only the last piece added may have an odd length. */
uint32_t checksum_add(uint32_t sum, const void *data, size_t length);

/* Returns the value for the header, as it stands on the wire; or 0, if that was included and is right. */
uint16_t checksum_finish(uint32_t sum);

/* A timer whose function runs in a soft interrupt, and so may use the rest of the network code. */
struct net_timer {
	struct timer timer;
	struct list due_link;
	void (*expire)(struct net_timer *timer);
};

void net_timer_init(struct net_timer *timer, void (*expire)(struct net_timer *));
void net_timer_start(struct net_timer *timer, uint32_t milliseconds);
void net_timer_cancel(struct net_timer *timer);
bool net_timer_is_running(const struct net_timer *timer);
