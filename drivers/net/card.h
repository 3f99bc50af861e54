/*
 * What the Ethernet drivers share. An interrupt handler only silences its card and schedules the interface;
 * all the work is done in ops->service. A timer schedules it too: once a second, for the driver to check on
 * the card; and at every tick until an interrupt has been seen, since the line may be unassigned or wrong.
 *
 * One interrupt is no proof: on a wrong line, another device's may come just as our card has something to
 * say. So a frame that was found without an interrupt brings the polling back.
 */
#pragma once

#include "drivers/hardware.h"
#include "kern/net/inet/interface.h"

struct card {
	struct interface interface;
	uint16_t base; /* of its ports */
	uint8_t irq;   /* 0 if it has none */
	struct interrupt_handler handler;
	void (*handle)(struct interrupt_handler *handler); /* the driver's */
	struct timer timer;
	unsigned doubts; /* interrupts yet to come before we believe in the line */
	unsigned calls,
	        answered;  /* for ops->service, the timer's aside; and those that it has caught up with */
	bool check_is_due; /* a second has passed; the driver clears this */
	unsigned waited_ms;
};

/* The driver has set the interface's part, `base` and `irq`. */
void card_register(struct card *card);

void card_attach_interrupt(struct card *card, void (*handle)(struct interrupt_handler *handler));

/* For the interrupt handler, once it knows that the interrupt is this card's. */
void card_note_interrupt(struct card *card);

/* The line has let a frame pass without an interrupt. */
void card_doubt_line(struct card *card);

/* A driver's ops->service is this, around its own `serve`. */
static inline bool card_service(struct interface *interface, unsigned budget,
                                bool (*serve)(struct interface *interface, unsigned budget))
{
	struct card *card = container_of(interface, struct card, interface);
	unsigned calls = card->calls, frames = interface->frames_in;

	if (!serve(interface, budget))
		return false;
	if (card->calls == card->answered && interface->frames_in != frames)
		card_doubt_line(card);
	card->answered = calls;
	return true;
}

void card_start_timer(struct card *card);
void card_stop_timer(struct card *card);

void pro100_init(void);
void ne2000_init(void);
