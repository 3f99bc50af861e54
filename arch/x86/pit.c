/* The programmable interval timer (PIT). Channel 0 counts down from PIT_PERIOD to 1, interrupts, and starts
 * again. */
#include "arch/x86/pit.h"

#include "arch/x86/cpu.h"
#include "arch/x86/pic.h"
#include "arch/x86/port.h"

#define CHANNEL_0 0x40
#define COMMAND 0x43
#define LATCH 0x00
#define RATE_GENERATOR 0x34 /* the BIOS's mode runs through its count twice, so it cannot tell the time */

#define LATE_COUNTS 2 /* QEMU interrupts a count after it reloads */
#define STEADY_ATTEMPTS 3
#define STEADY_COUNTS 128
#define MOST_IDLE_READINGS 1000

void pit_program(uint8_t mode, uint32_t period)
{
	outb(COMMAND, mode);
	port_pause();
	outb(CHANNEL_0, period & 0xff);
	port_pause();
	outb(CHANNEL_0, period >> 8 & 0xff);
}

void pit_start(void)
{
	pit_program(RATE_GENERATOR, PIT_PERIOD);
}

inline uint32_t pit_phase(void)
{
	outb(COMMAND, LATCH);
	uint32_t count = inb(CHANNEL_0);
	count |= inb(CHANNEL_0) << 8;

	if (count > PIT_PERIOD) { /* some VIA chips forget their setting */
		pit_start();
		count = PIT_PERIOD;
	}
	return PIT_PERIOD - count;
}

uint32_t pit_elapsed(void)
{
	uint32_t phase = pit_phase();

	/* A period has only just begun, and its request may be yet to come. */
	for (int i = 0; phase < LATE_COUNTS && i < MOST_IDLE_READINGS; i++)
		phase = pit_phase();
	if (!pic_is_requesting(PIT_IRQ))
		return phase;

	/* A period has ended, before that reading or after it. The request may also come a moment early. */
	phase = pit_phase();
	return phase < PIT_PERIOD - PIT_PERIOD / 16 ? PIT_PERIOD + phase : phase;
}

static uint32_t counts_between(uint32_t earlier, uint32_t later)
{
	return (later + PIT_PERIOD - earlier) % PIT_PERIOD;
}

/*
 * A chipset that latches the two bytes apart can be out by 256, so a reading must agree with the one before.
 */
static uint32_t steady_phase(void)
{
	uint32_t saved = interrupts_save(), phase = pit_phase();

	for (int attempt = 0; attempt < STEADY_ATTEMPTS; attempt++) {
		uint32_t before = phase;

		phase = pit_phase();
		if (counts_between(before, phase) < STEADY_COUNTS)
			break;
	}
	interrupts_restore(saved);
	return phase;
}

uint32_t pit_spin(uint32_t counts)
{
	uint32_t passed = 0, idle_readings = 0;

	for (uint32_t before = steady_phase(), now; passed < counts; before = now) {
		now = steady_phase();
		uint32_t step = counts_between(before, now);

		/* If the timer has stopped, count readings instead: each takes longer than one count. */
		idle_readings = step == 0 ? idle_readings + 1 : 0;
		if (idle_readings > MOST_IDLE_READINGS)
			passed++;
		else if (step < PIT_PERIOD / 2) /* a larger step is a bad reading, which went backwards */
			passed += step;
	}
	return passed;
}

void delay_us(uint32_t microseconds)
{
	/* A microsecond is just under 1.2 counts, and the first count may be all but over. */
	pit_spin(microseconds + microseconds / 5 + 2);
}
