/* The NE2000's driver on the fake card. An odd seed gives an ISA card, and an even one a PCI card. */
#include <stdlib.h>

#include "card.h"
#include "drivers/net/card.h"

#define PROMPTLY (10 * MILLISECOND)
#define RING_PAGES 58

static unsigned resets_allowed;

static void start(void)
{
	pci_devices[0] = (struct pci_device){ .vendor = 0x10ec, .device = 0x8029, .irq = CARD_IRQ };
	pci_device_count = !card.is_isa;
	machine.edge_triggered = card.is_isa;
	stack.beyond_budget = RING_PAGES; /* after an overflow, the whole ring is drained */
	ne2000_init();
	bring_up();
	resets_allowed = card.resets;
}

static void finish(uint64_t time)
{
	while (card.arrivals)
		run_for(10 * MICROSECOND);
	settle(time);
	run_for(3 * MILLISECOND);
	require(card.resets == resets_allowed, "the card is reset just when it has failed",
	        "%u resets, not %u", card.resets, resets_allowed);
}

static void exchange_a_few(void)
{
	unsigned dropped = card.dropped;

	card.arrivals = 1 + random_below(5);
	card.arrival_gap = 1 + random_below(400 * MICROSECOND); /* so that some come while one is handled */
	send_frames(random_below(4));
	finish(PROMPTLY);
	require(card.dropped == dropped, "the card receives whenever its ring has room", "it dropped %u",
	        card.dropped - dropped);
}

static void traffic(void)
{
	start();
	for (int round = 0; round < 300; round++) {
		machine.neighbour_interrupts = !card.is_isa;
		exchange_a_few();
	}
	require(*kstat_named("net.found_by_polling") == 0, "a line that works is not doubted", "it was");

	unsigned before = stack.schedules;
	machine.neighbour_interrupts = true;
	spend(MICROSECOND);
	require(stack.schedules == before, "another device's interrupt is left alone", "it was not");
}

static void dead_line(void)
{
	machine.line_is_cut = true;
	start();
	card.arrivals = 3;
	send_frames(3);
	finish(8 * PROMPTLY);
}

/* The card is wired to some other line. Now and then a device on ours interrupts as the card has a frame. */
static void wrong_line(void)
{
	machine.line_is_cut = true;
	start();
	for (int round = 0; round < 20; round++) {
		unsigned heard = *kstat_named("net.interrupts");

		while (*kstat_named("net.interrupts") == heard) {
			for (card.arrivals = 1; card.arrivals;)
				run_for(10 * MICROSECOND);
			machine.neighbour_interrupts = true;
			finish(2 * PROMPTLY);
		}
		for (int frame = 0; frame < 2; frame++) {
			run_for(3 * PROMPTLY);
			card.arrivals = 1;
			finish(round == 0 && frame == 0 ? SECOND + PROMPTLY : 2 * PROMPTLY);
		}
	}

	machine.line_is_cut = false;
	for (int round = 0; round < 300; round++)
		exchange_a_few();
	run_for(3 * PROMPTLY);
	unsigned before = stack.services;
	run_for(SECOND);
	require(stack.services - before <= 2, "a line that has proved itself ends the polling", "%u polls",
	        stack.services - before);
}

static void errors(void)
{
	start();
	card.damage_percent = 70;
	for (int round = 0; round < 400; round++)
		exchange_a_few();
	require(*kstat_named("ne2000.send_errors") == card.damaged_out, "frames that were lost are counted",
	        "%u of %u", *kstat_named("ne2000.send_errors"), card.damaged_out);
	require(!((card.counters[0] | card.counters[1] | card.counters[2]) & 0x80),
	        "the card's counters are read when they fill", "they were not");
}

static void overflow(void)
{
	start();
	for (int round = 0; round < 40; round++) {
		stack.answers = random_below(2);
		card.cable_is_busy = round % 2;
		send_frames(random_below(3));
		card.arrival_gap = 1 + random_below(100 * MICROSECOND);
		for (card.arrivals = 100; card.arrivals;)
			spend(10 * MICROSECOND);
		run_for(PROMPTLY);
		card.cable_is_busy = false;
		finish(10 * PROMPTLY);
		stack.answers = false;
		exchange_a_few();
	}
	require(card.overflows == 40 && card.abandoned > 0, "this scenario overflows the ring in mid-send",
	        "%u overflows, %u frames abandoned", card.overflows, card.abandoned);
}

static void junk_headers(void)
{
	start();
	for (int round = 0; round < 150; round++) {
		enum junk junk = card.junk = JUNK_COUNT + round % 3;

		while (card.junk) {
			card.arrivals = 1;
			run_for(PROMPTLY);
		}
		resets_allowed += junk != JUNK_COUNT;
		exchange_a_few();
	}
}

static void watchdog(void)
{
	start();
	run_for(3 * SECOND);
	for (int round = 0; round < 2; round++) {
		*(round ? &card.remote_is_hung : &card.sender_is_hung) = true;
		send_frames(2);
		run_for(3 * SECOND);
		resets_allowed++;
		exchange_a_few();
	}
	bring_down();
	bring_up();
	resets_allowed = card.resets;
	exchange_a_few();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "traffic", traffic },       { "dead-line", dead_line },       { "errors", errors },
		{ "overflow", overflow },     { "junk-headers", junk_headers }, { "watchdog", watchdog },
		{ "wrong-line", wrong_line },
	};

	card.is_isa = atoi(argv[argc - 1]) % 2;
	return run_scenario(scenarios, ARRAY_SIZE(scenarios), argc, argv);
}
