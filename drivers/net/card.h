/*
 * What the Ethernet drivers share: interrupts, with polling to fall back on. An interrupt handler only masks
 * its card and schedules the interface; all the work is done in ops->service. A timer schedules it too, once
 * a second, for the driver's watchdog.
 *
 * On an old PC a card's IRQ line may be unassigned or wrong. So the timer also polls the card at every clock
 * tick until an interrupt has been seen. One interrupt is no proof, since on a wrong line another device's
 * may come just as our card has a frame. So finding a frame that no interrupt announced brings the polling
 * back.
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
	unsigned interrupts_needed; /* before the line is trusted. While this is not 0, the timer polls */
	unsigned announced;         /* counts interrupts, and starts: the events that explain a frame */
	unsigned served;            /* what `announced` was when ops->service last finished all its work */
	bool check_is_due;          /* a second has passed; the driver clears this */
	unsigned waited_ms;
};

/* Makes it a network interface. The driver must have set `base`, `irq` and its part of `interface`. */
void card_register(struct card *card);

void card_attach_interrupt(struct card *card, void (*handle)(struct interrupt_handler *handler));

/* For the interrupt handler, once it knows that the interrupt is this card's. */
void card_note_interrupt(struct card *card);

/* A frame came without an interrupt, so go back to polling. */
void card_distrust_line(struct card *card);

/* A driver's ops->service calls this. It calls the driver's `serve`, and notices unannounced frames. */
static inline bool card_service(struct interface *interface, unsigned budget,
                                bool (*serve)(struct interface *interface, unsigned budget))
{
	struct card *card = container_of(interface, struct card, interface);
	unsigned announced = card->announced, frames = interface->frames_in;

	if (!serve(interface, budget))
		return false;
	if (card->announced == card->served && interface->frames_in != frames)
		card_distrust_line(card);
	card->served = announced;
	return true;
}

void card_start_timer(struct card *card);
void card_stop_timer(struct card *card);

void pro100_init(void);
void ne2000_init(void);
