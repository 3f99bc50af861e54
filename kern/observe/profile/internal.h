/* What the parts of the profiler share. */
#pragma once

#include "kern/lib/base.h"

/* A function, as reached by one chain of calls. */
struct call_node {
	uintptr_t place; /* an address in the function, or one of the following */
	struct call_node *parent, *first_child, *sibling;
	uint32_t calls;
	uint32_t intervals; /* between two probes, that make up `self` */
	uint64_t self;      /* samples, or counts of the probes' clock */
};

/* All but the last are roots, and say on whose behalf the functions under them ran. */
enum { PLACE_USER, PLACE_IDLE, PLACE_KERNEL_TASK, PLACE_INTERRUPT, PLACE_MASKED, PLACE_COUNT };

/* tree.c. Only opening and closing are unsafe in an interrupt. */
extern uint32_t tree_refusals; /* how often there was no room for a node */

int tree_open(unsigned most_pages);
void tree_close(void);
void tree_clear(void);
struct call_node *tree_root(unsigned place);
struct call_node *tree_root_of_task(void);

/* Finds or makes a child. Returns null if the tree is full. */
struct call_node *tree_child(struct call_node *parent, uintptr_t place);

/* Visits parents before their children, which are one deeper. */
void tree_visit(void (*visit)(const struct call_node *node, unsigned depth, void *context), void *context);

/* functions.c */
int functions_open(void);
void functions_close(void);

/* Returns the name of the function around `address`, and its start. */
const char *function_at(uintptr_t address, uintptr_t *start);

/* callers.c: fills `places` with the interrupted function and its callers, and returns how many. */
struct trap_frame;
unsigned callers_collect(const struct trap_frame *frame, uintptr_t *places, unsigned room);

/* periodic.c. The rate a second is a power of two. Call these with interrupts masked. */
#define RTC_IRQ 8
#define RTC_SLOWEST 2
#define RTC_FASTEST 8192

void rtc_start_interrupts(uint32_t rate);
void rtc_stop_interrupts(void);

/* Lets the next interrupt come. Returns whether a period had ended. */
bool rtc_acknowledge(void);

#define COST_PARTS 256

/* What the numbers in the tree mean. */
struct profile_scale {
	const char *mode, *unit;
	uint64_t rate;       /* units in a second */
	uint32_t probe_cost; /* that COST_PARTS intervals include */
};

/* sampler.c and probes.c: the two ways to fill the tree. */
int sampler_start(uint32_t rate, struct profile_scale *scale);
void sampler_stop(void);
int probes_start(struct profile_scale *scale);
void probes_stop(void);
