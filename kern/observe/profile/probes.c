/*
 * The exact profile. In a kernel built with PROFILE=1, every function calls a probe when it starts and when
 * it returns (kern/observe/profile/probe.asm). The probes move a position up and down the call tree, and the
 * time between one probe and the next goes to the node at that position.
 *
 * A probe reads the clock both first and last, so whatever it does in between is charged to nobody. What
 * lies outside the two readings is the same for every probe; it is measured at the start, and subtracted.
 */
#include "kern/observe/profile/internal.h"

#ifdef PROFILE
#include "arch/x86/pit.h"
#include "kern/core/clock.h"
#include "kern/core/task.h"
#include "kern/observe/profile/probe.h"

#define CALIBRATION_ROUNDS 8
#define PIT_JITTER 2 /* counts by which a reading may seem to come before the previous one */

static struct probe_position position;
static struct probe_position interrupted; /* one is enough, since handlers run with interrupts masked */
static uint32_t last_reading;

static inline uint32_t read_clock(void)
{
	return cpu.has_tsc ? tsc_read() : pit_phase();
}

/* The PIT starts again at every tick; but the tick's own handler has probes, so no interval is longer. */
static inline uint32_t counts_until(uint32_t reading)
{
	if (cpu.has_tsc)
		return reading - last_reading;

	uint32_t counts = (reading + PIT_PERIOD - last_reading) % PIT_PERIOD;
	return counts < PIT_PERIOD - PIT_JITTER ? counts : 0;
}

static void move_to(struct call_node *node)
{
	position.node = node;
	position.unrecorded = 0;
}

static void enter(const struct probe_site *site)
{
	if (probe_starts_interrupt(site)) {
		interrupted = position;
		move_to(tree_root(PLACE_INTERRUPT));
	}

	struct call_node *child = position.unrecorded ? NULL : tree_child(position.node, site->address - 1);
	if (child) {
		child->calls++;
		position.node = child;
	} else {
		position.unrecorded++;
	}
}

static void leave(void)
{
	/* At a root, it is a function that was called before profiling began. */
	if (position.unrecorded)
		position.unrecorded--;
	else if (position.node->place >= PLACE_COUNT)
		position.node = position.node->parent;
	if (position.node->place == PLACE_INTERRUPT && !position.unrecorded)
		position = interrupted;
}

/* Apart from probe_hit(), so that the compiler cannot move any of it outside the two readings. */
static __attribute__((noipa)) void account(const struct probe_site *site, uint32_t reading)
{
	struct call_node *node = position.node;

	node->self += counts_until(reading);
	node->intervals++;
	if (site->kind == PROBE_ENTER)
		enter(site);
	else if (site->kind == PROBE_LEAVE)
		leave();
	else if (site->kind == PROBE_SUSPEND) {
		*site->kept = position;
		move_to(tree_root(PLACE_USER)); /* right for a new process, which has nothing to resume */
	} else if (site->kept->run == position.run)
		position = *site->kept;
	else
		move_to(tree_root_of_task());
}

void probe_hit(const struct probe_site *site)
{
	account(site, read_clock());
	last_reading = read_clock();
}

static void arm(void)
{
	uint32_t saved = interrupts_save();

	tree_clear();
	position.run++;
	move_to(tree_root_of_task());
	last_reading = read_clock();
	probes_armed = true;
	interrupts_restore(saved);
}

/* Profiles a function with no instructions. The least of several rounds is the least disturbed. */
static uint32_t measure_probe_cost(void)
{
	uint64_t least = UINT32_MAX;

	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		arm();
		for (int i = 0; i < COST_PARTS; i++)
			probe_nothing();
		probes_armed = false;

		const struct call_node *node = position.node->first_child;
		least = MIN(least, node->self * COST_PARTS / node->intervals);
	}
	return least;
}

int probes_start(struct profile_scale *scale)
{
	*scale = (struct profile_scale){
		.mode = "exact",
		.unit = cpu.has_tsc ? "cycles" : "counts",
		.rate = cpu.has_tsc ? clock_tsc_khz * 1000ull : PIT_FREQUENCY,
		.probe_cost = measure_probe_cost(),
	};
	arm();
	return 0;
}

void probes_stop(void)
{
	probes_armed = false;
}
#else
int probes_start(struct profile_scale *scale)
{
	(void)scale;
	return -ENOSYS;
}

void probes_stop(void)
{
}
#endif
