/*
 * Timekeeping. The time is the ticks that have been counted, plus how far the interval timer (PIT) has got
 * towards the next one. Reading the PIT takes four slow port accesses. So where the processor has a
 * time-stamp counter (TSC), we read the PIT at most once a tick, note the TSC at that moment (the anchor),
 * and count cycles from there. The TSC is never trusted for longer than that, because some change speed or
 * stop.
 */
#include "kern/core/clock.h"

#include "arch/x86/pit.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/random.h"
#include "kern/core/task.h"
#include "kern/core/timer.h"

/* Microseconds in one count of the PIT, as a fraction of 2^32. */
#define PIT_SCALE ((uint32_t)(((uint64_t)MICROSECONDS_PER_SECOND << 32) / PIT_FREQUENCY))
#define TICK_LENGTH ((uint64_t)PIT_PERIOD * PIT_SCALE) /* whole microseconds in the upper half */

#define CALIBRATION_COUNTS (PIT_PERIOD / 2)
#define LONGEST_SKIP 1800
#define FALLBACK_DATE 946684800 /* 1 January 2000 */

volatile uint32_t clock_ticks;
uint32_t clock_tsc_khz;
struct timestamp clock_coarse_date;

KSTAT(clock_ticks, .kind = KSTAT_COUNTER, .name = "clock.ticks", .description = "clock interrupts");
COUNTER(pit_reads, "clock.pit_reads", "times that the timer chip was read for the time");
KSTAT(clock_tsc_khz, .kind = KSTAT_GAUGE, .name = "clock.tsc_khz",
      .description = "speed of the time-stamp counter, or 0 if there is none");

/* All in microseconds, and guarded by masking interrupts. */
static uint64_t tick_time;     /* of the last tick */
static uint32_t tick_fraction; /* of a microsecond, carried from tick to tick */
static uint64_t latest;        /* the last answer of clock_now() */
static uint64_t boot_date;

static uint32_t tsc_scale; /* like PIT_SCALE; 0 without a counter */
static struct {
	bool valid;
	uint64_t time;
	uint32_t tsc;
} anchor;

/* Fixed-point multiplication: `fraction` is in units of 2^-32. */
static uint32_t scale(uint32_t counts, uint32_t fraction)
{
	return (uint64_t)counts * fraction >> 32;
}

/* Returns the time, and makes it the anchor. */
static RARELY_CALLED uint64_t read_pit(void)
{
	pit_reads++;
	anchor.time = tick_time + scale(pit_elapsed(), PIT_SCALE);
	if (tsc_scale) {
		anchor.tsc = tsc_read();
		anchor.valid = true;
	}
	return anchor.time;
}

uint64_t clock_now(void)
{
	uint32_t saved = interrupts_save();
	uint64_t now;

	if (anchor.valid) {
		uint32_t since = scale(tsc_read() - anchor.tsc, tsc_scale);

		now = anchor.time + MIN(since, MICROSECONDS_PER_TICK);
	} else {
		now = read_pit();
	}
	if (now < latest) /* the TSC had run a little ahead of the PIT */
		now = latest;
	latest = now;
	interrupts_restore(saved);
	return now;
}

void clock_distrust_tsc(void)
{
	anchor.valid = false;
}

uint64_t clock_date(void)
{
	return clock_now() + boot_date;
}

void clock_set_date(uint64_t microseconds)
{
	uint32_t saved = interrupts_save();

	boot_date = microseconds - clock_now();
	clock_coarse_date = timestamp_from_microseconds(microseconds);
	interrupts_restore(saved);
}

static void skip_ahead(void);

KNOB_WITH_HOOK(skip_seconds, "clock.skip", 0, 0, LONGEST_SKIP,
               "for tests of long runs: the clock jumps this many seconds ahead, with no ticks", skip_ahead);
KNOB_WITH_HOOK(skip_microseconds, "clock.skip_us", 0, 0, MICROSECONDS_PER_SECOND, "the same, in microseconds",
               skip_ahead);

static RARELY_CALLED void skip_ahead(void)
{
	uint32_t saved = interrupts_save();

	tick_time += (uint64_t)skip_seconds * MICROSECONDS_PER_SECOND + skip_microseconds;
	skip_seconds = skip_microseconds = 0;
	anchor.valid = false;
	interrupts_restore(saved);
}

/* The clock's interrupt handler. */
static void clock_tick(MAYBE_UNUSED struct interrupt_handler *handler)
{
	uint64_t length = TICK_LENGTH + tick_fraction;

	clock_ticks++;
	tick_time += length >> 32;
	tick_fraction = length;
	anchor.valid = false;
	clock_coarse_date = timestamp_from_microseconds(MAX(tick_time, latest) + boot_date);

	scheduler_tick();
	timers_run(tick_time);
}

static uint32_t measure_tsc_khz(void)
{
	uint32_t before = tsc_read();
	uint32_t counts = pit_spin(CALIBRATION_COUNTS);

	return (uint64_t)(tsc_read() - before) * PIT_FREQUENCY / counts / 1000;
}

static void calibrate_tsc(void)
{
	/* The firmware can steal time from any one run, so take the median of three. */
	uint32_t a = measure_tsc_khz(), b = measure_tsc_khz(), c = measure_tsc_khz();
	uint32_t low = MIN(a, b), high = MAX(a, b);

	clock_tsc_khz = c < low ? low : MIN(c, high);
	if (clock_tsc_khz > 1000)
		tsc_scale = (1000ull << 32) / clock_tsc_khz;
	random_stir(a ^ b << 11 ^ c << 22);
	random_stir(tsc_read());
}

void clock_init(void)
{
	static struct interrupt_handler handler = { .handle = clock_tick };
	uint32_t seconds;

	log_printf("clock: probing\n");
	if (cpu.has_tsc)
		calibrate_tsc();
	if (!rtc_read(&seconds)) {
		log_printf("clock: the battery clock gives no date; set one with `date`\n");
		seconds = FALLBACK_DATE;
	}
	random_stir(seconds);
	timers_init();
	clock_set_date((uint64_t)seconds * MICROSECONDS_PER_SECOND);
	interrupt_attach(PIT_IRQ, &handler);
}
