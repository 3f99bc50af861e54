/*
 * A pretend PC, in which a real network driver runs on the host against a fake card. Its clock is virtual and
 * its chances come from a seed, so every run repeats. Whenever the driver touches a port or memory, a little
 * time passes, the card may take a step, and an interrupt may come.
 *
 *   machine.c   the processor, the bus and the kernel's services
 *   stack.c     the network stack and the far end of the cable, which check every frame
 */
#pragma once

#include "drivers/hardware.h"
#include "drivers/pci/pci.h"
#include "kern/net/inet/interface.h"

/* Times are in nanoseconds. */
#define MICROSECOND 1000ull
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

#define CARD_PORT 0x300
#define CARD_IRQ 10
#define BUDGET 16
#define FRAME_ROOM 2048

extern struct machine {
	uint64_t now;
	bool in_handler;
	bool edge_triggered, line_is_cut;
	bool neighbour_interrupts; /* another device on the line, until the handlers have run */
	bool memory_was_written;   /* by the driver, where a card can reach; the card clears this */
	uint16_t pci_command;
	unsigned interrupts, pages, page_limit;
} machine;

/* Ends the run, naming the rule that was broken and what happened instead. */
NORETURN void fail(const char *rule, const char *pattern, ...) PRINTF_LIKE(2);
#define require(holds, rule, ...) ((holds) ? (void)0 : fail(rule, __VA_ARGS__))

uint32_t random_below(uint32_t limit);
volatile uint32_t *kstat_named(const char *name);
void *dma_memory(uint32_t address, size_t length);

void spend(uint64_t time);   /* in the kernel: interrupts come, but soft interrupts wait */
void run_for(uint64_t time); /* idle: soft interrupts run too */
void enter_driver(void);     /* starts the clock that catches a driver which never returns */

struct scenario {
	const char *name;
	void (*run)(void);
};

/* For main(): runs the scenario that the command line names, with its seed. */
int run_scenario(const struct scenario *scenarios, size_t count, int argc, char **argv);

/* What a fake card provides. */
uint32_t fake_read(unsigned offset, unsigned size);
void fake_write(unsigned offset, unsigned size, uint32_t value);
void fake_step(void);
bool fake_interrupts(void);
void fake_describe(void); /* prints its state, for a failure's report */

/* stack.c. Frames are numbered in each direction, and a frame's length and bytes follow from its number. */
extern const uint8_t card_address[MAC_LENGTH];
extern struct stack {
	struct interface *interface;
	bool answers;                    /* sends a frame from within each interface_receive() */
	uint64_t frame_cost;             /* of handling one that was received */
	unsigned wanted, accepted, sent; /* by the stack; by the driver; by the card */
	unsigned stored, delivered;      /* intact frames: by the card; by the driver */
	unsigned services, schedules;    /* calls of ops->service, and of interface_schedule() */
	unsigned beyond_budget;          /* frames that one call may deliver all the same */
	uint64_t longest_transmit;
} stack;

void bring_up(void);
void bring_down(void);
void send_frames(unsigned count);
bool run_soft_interrupt(void);

/* Runs for up to `time`, within which all frames must have been sent and delivered. */
void settle(uint64_t time);

size_t next_arrival(uint8_t *frame); /* for the card, which adds to stack.stored if it keeps this intact */
void frame_left(const uint8_t *frame, size_t length);
void forget_frames(void); /* a reset loses those that the card held */
