/*
 * What the Ethernet drivers share. An interrupt handler only silences its card and schedules the interface;
 * all the work is done in ops->service. A timer schedules it too: once a second, for the driver to check on
 * the card; and at every tick until an interrupt has been seen, since the line may be unassigned or wrong.
 */
#pragma once

#include "drivers/hardware.h"
#include "kern/net/interface.h"

struct card {
	struct interface interface;
	uint16_t base; /* of its ports */
	uint8_t irq;   /* 0 if it has none */
	struct interrupt_handler handler;
	void (*handle)(struct interrupt_handler *handler); /* the driver's */
	struct timer timer;
	bool has_interrupted;
	bool check_is_due; /* a second has passed; the driver clears this */
	unsigned waited_ms;
};

/* The driver has set the interface's part, `base` and `irq`. */
void card_register(struct card *card);

void card_attach_interrupt(struct card *card, void (*handle)(struct interrupt_handler *handler));

/* For the interrupt handler, once it knows that the interrupt is this card's. */
void card_note_interrupt(struct card *card);

void card_start_timer(struct card *card);
void card_stop_timer(struct card *card);

void pro100_init(void);
void ne2000_init(void);
