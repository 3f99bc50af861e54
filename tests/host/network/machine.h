/*
 * The real network stack on the host, with a virtual clock and one card. The card's cable is a mirror: a
 * packet for THERE comes back as if from there, so both ends of a connection are in the one stack.
 */
#pragma once

#include "kern/core/kstat.h"
#include "kern/net/inet/arp.h"
#include "kern/net/inet/tcp.h"
#include "kern/net/inet/udp.h"
#include "kern/net/net.h"

#define HERE 0x0a000001
#define THERE 0x0a000002 /* it answers ARP; no other neighbour does */
#define SECONDS(count) ((uint64_t)(count)*1000000)

#define check(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
NORETURN void fail(const char *file, int line, const char *condition);

/* Chances, in hundredths. */
extern struct cable {
	unsigned loss, reordering, duplication, memory_failure;
	void (*tap)(const uint8_t *frame, size_t length); /* sees each frame as it arrives */
	uint32_t delay_us;                                /* added to each frame's journey */
} cable;

extern uint64_t now;
extern uint32_t pages_in_use, most_pages_in_use, objects_in_use;
extern uint32_t pages_elsewhere; /* that programs have taken */

void machine_start(uint32_t seed, uint32_t pages);
uint32_t random_below(uint32_t limit);
uint32_t kstat(const char *name);

/* Advances to the next arrival or tick, and lets the stack deal with it. */
void step(void);
void wait_for(uint64_t microseconds);
void inject(const void *frame, size_t length);

/* Lets every timer run out, and checks that nothing is left. */
void check_for_leaks(void);

/*
 * A socket that never blocks. `waiter` says whether a program that was blocked on it would have been woken.
 */
struct end {
	struct file file;
	struct socket *socket;
	struct waiter waiter;
};

bool end_open(struct end *end, const struct protocol *protocol);
int end_bind(struct end *end, uint16_t port);
int end_connect(struct end *end, struct endpoint remote);
int end_send_to(struct end *end, const void *data, size_t length, struct endpoint remote);
int end_accept(struct end *end, struct end *listener);
void end_listen(struct end *end, uint16_t port);
void end_shut_down(struct end *end);
void end_close(struct end *end);
void end_sleep(struct end *end);
bool end_is_awake(const struct end *end);

void fuzz(uint32_t frames);

/* The host's C library, whose own headers would clash with abi/. */
int printf(const char *pattern, ...) PRINTF_LIKE(1);
NORETURN void exit(int status);
void *malloc(size_t size);
void free(void *memory);
int atoi(const char *text);
