/* Registering a card, counting its interrupts, and the timer that polls it. See card.h. */
#include "drivers/net/card.h"

#include "kern/core/kstat.h"
#include "kern/core/log.h"

#define CHECK_MS 1000
#define POLL_MS 10
#define INTERRUPTS_TO_REGAIN_TRUST 256 /* in a row, with no frame found between them by polling */

COUNTER(interrupts, "net.interrupts", "interrupts from network cards");
COUNTER(polled_frames, "net.found_by_polling",
        "times that frames were found which no interrupt had announced");

static void set_timer(struct card *card)
{
	timer_start(&card->timer, card->interrupts_needed ? 0 /* the next tick */ : CHECK_MS);
}

static void on_timer(struct timer *timer)
{
	struct card *card = container_of(timer, struct card, timer);

	card->waited_ms += card->interrupts_needed ? POLL_MS : CHECK_MS;
	if (card->waited_ms >= CHECK_MS) {
		card->waited_ms = 0;
		card->check_is_due = true;
	}
	interface_schedule(&card->interface);
	set_timer(card);
}

void card_register(struct card *card)
{
	const struct interface *interface = &card->interface;
	const uint8_t *mac = interface->mac;

	card->interrupts_needed = 1;
	timer_init(&card->timer, on_timer);
	interface_register(&card->interface);
	log_printf("%s: %s, port %#x, irq %u, %02x:%02x:%02x:%02x:%02x:%02x\n", interface->name,
	           interface->model, card->base, card->irq, mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]);
}

static void on_interrupt(struct interrupt_handler *handler)
{
	handler->misses++; /* unless the driver calls card_note_interrupt() */
	container_of(handler, struct card, handler)->handle(handler);
}

void card_attach_interrupt(struct card *card, void (*handle)(struct interrupt_handler *handler))
{
	card->handle = handle;
	card->handler.handle = on_interrupt;
	if (card->irq)
		hardware_attach(card->irq, &card->handler);
}

void card_note_interrupt(struct card *card)
{
	interrupts++;
	card->handler.misses = 0;
	card->announced++;
	if (card->interrupts_needed > 0)
		card->interrupts_needed--;
	interface_schedule(&card->interface);
}

void card_distrust_line(struct card *card)
{
	polled_frames++;
	card->interrupts_needed = INTERRUPTS_TO_REGAIN_TRUST;
	set_timer(card);
}

void card_start_timer(struct card *card)
{
	card->announced++; /* a card starts out masked, so its first frames may well come unannounced */
	set_timer(card);
}

void card_stop_timer(struct card *card)
{
	timer_cancel(&card->timer);
}
