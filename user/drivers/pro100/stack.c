/* The Pro/100 driver's process. To drivers/net/ this is the network stack; its other end is the rings. */
#include "drivers/usermode/net/protocol.h"
#include "user/drivers/process.h"

static struct unit {
	struct interface *interface;           /* null unless the driver has found this card */
	volatile struct card_message *message; /* the kernel may run between any two instructions */
	struct slot *rings[RINGS];
	bool is_wanted, is_started; /* these differ if starting it failed */
} units[PRO100_MOST_CARDS];

static struct unit *serving;

void interface_register(struct interface *interface)
{
	const struct card *card = container_of(interface, struct card, interface);
	unsigned index = 0;

	while (pci_port_base(&pci_devices[index], PRO100_PORTS_REGISTER) != card->base)
		index++;

	struct unit *unit = &units[index];
	struct card_message *message = (struct card_message *)MAILBOX->channel + index;

	unit->interface = interface;
	unit->message = message;
	for (enum ring ring = 0; ring < RINGS; ring++)
		unit->rings[ring] =
		        (struct slot *)DRIVER_ADDRESS(FIRST_LENT_PAGE + (index * RINGS + ring) * RING_PAGES);
	kernel_call(CALL_CARD_FOUND, index, (uintptr_t)interface->mac, 0);
	strlcpy(interface->name, message->name, sizeof interface->name);
}

void soft_interrupt_raise(struct soft_interrupt *soft)
{
	soft->pending = true;
}

void interface_receive(struct interface *interface, const void *frame, size_t length)
{
	struct slot *slot = &serving->rings[INWARD][serving->message->received % RING_SLOTS];

	interface->frames_in++;
	slot->length = length;
	memcpy(slot->frame, frame, length);
	hardware_barrier();
	serving->message->received++;
}

static void start_or_stop(struct unit *unit)
{
	struct interface *interface = unit->interface;

	if (unit->is_wanted == unit->message->is_up)
		return;
	unit->is_wanted = !unit->is_wanted;
	if (unit->is_started)
		interface->ops->stop(interface);
	unit->is_started = unit->is_wanted && interface->ops->start(interface) == 0;
	interface->soft.pending = unit->is_started;
	if (unit->is_wanted && !unit->is_started)
		interface->has_link = false;
}

/* Takes no more than the ring can hold. The rest stays in the card, which stays masked. */
static void receive(struct unit *unit)
{
	struct interface *interface = unit->interface;
	unsigned room = RING_SLOTS - (unit->message->received - unit->message->delivered);

	serving = unit;
	if (unit->is_started && interface->soft.pending && room > 0)
		interface->soft.pending = !interface->ops->service(interface, room);
	unit->message->is_behind = unit->is_started && interface->soft.pending;
}

/* If the card is full, we come back when it interrupts. If it is stopped, the frames are dropped. */
static void send(struct unit *unit)
{
	volatile struct card_message *message = unit->message;

	while (message->sent != message->queued) {
		const struct slot *slot = &unit->rings[OUTWARD][message->sent % RING_SLOTS];

		if (unit->is_started &&
		    !unit->interface->ops->transmit(unit->interface, slot->frame, slot->length))
			return;
		hardware_barrier();
		message->sent++;
	}
}

/*
 * Does one round of work. If there is more, the kernel notifies us again. So we go on waiting between rounds,
 * and the supervisor never takes a flood for a hang.
 */
static void serve(struct unit *unit)
{
	volatile struct card_message *message = unit->message;
	uint32_t received = message->received, sent = message->sent, had_link = message->has_link;

	start_or_stop(unit);
	receive(unit);
	message->has_link = unit->interface->has_link;
	if (message->received != received || message->is_behind || message->has_link != had_link)
		kernel_call(CALL_CARD_REPORT, unit - units, 0, 0);

	send(unit); /* including what the stack has just answered */
	if (message->sent != sent && message->kernel_wants_room)
		kernel_call(CALL_CARD_REPORT, unit - units, 0, 0);
}

void program_start(void)
{
	pro100_init();
}

void program_serve(void)
{
	for (struct unit *unit = units; unit < units + PRO100_MOST_CARDS; unit++)
		if (unit->interface)
			serve(unit);
}
