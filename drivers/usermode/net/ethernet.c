/*
 * The channel to the Pro/100 driver's process. It is a proxy: to the network stack, this file is the driver.
 *
 * The interfaces, with their addresses and connections, are the kernel's, and outlive the process. So do the
 * rings, and a frame that one incarnation has not taken is there for the next. Frames that were in the card
 * are lost, as they may be on any cable.
 */
#include "drivers/usermode/driver.h"
#include "drivers/usermode/net/protocol.h"
#include "drivers/usermode/usermode.h"
#include "kern/core/clock.h"
#include "kern/core/log.h"

extern const struct program_header pro100_program;

KNOB(wanted, "driver.user_pro100", 0, 0, 1, "at boot: run the Pro/100 driver as a process");
COUNTER(reissued, "driver.reissued_frames",
        "frames that waited for a driver's next incarnation to send them");

static struct driver pro100;

static struct unit {
	struct interface interface; /* has no `ops` until the driver has found the card */
	const struct pci_device *device;
	struct card_message *message;
	struct page *pages[RINGS][RING_PAGES];

	/* The kernel's own copies of the ring counts. The process's are checked against these. */
	uint32_t queued, sent, received, delivered;
	uint32_t moved_at;     /* in ticks: when the outward ring was last seen empty or moving */
	uint32_t sent_by_then; /* `sent`, at that time */
} units[PRO100_MOST_CARDS];
static unsigned unit_count;

static struct unit *unit_of(struct interface *interface)
{
	return container_of(interface, struct unit, interface);
}

static struct slot *slot_of(const struct unit *unit, enum ring ring, uint32_t number)
{
	struct slot *slots = page_data(unit->pages[ring][number % RING_SLOTS / SLOTS_PER_PAGE]);

	return &slots[number % SLOTS_PER_PAGE];
}

/* Moves a count forward to what the process claims, which must not lie beyond `limit`. */
static void accept_count(uint32_t *count, uint32_t claim, uint32_t limit)
{
	if (claim - *count <= limit - *count)
		*count = claim;
	else
		driver_kill(&pro100, "it miscounted its frames");
}

static void accept_sent(struct unit *unit)
{
	accept_count(&unit->sent, unit->message->sent, unit->queued);
}

/* Nothing here can wait for the process. If it cannot start the card, the link stays down. */
static int start(struct interface *interface)
{
	unit_of(interface)->message->is_up = true;
	driver_notify(&pro100);
	return 0;
}

static void stop(struct interface *interface)
{
	unit_of(interface)->message->is_up = false;
	driver_notify(&pro100);
}

static bool transmit(struct interface *interface, const void *frame, size_t length)
{
	struct unit *unit = unit_of(interface);
	struct slot *slot = slot_of(unit, OUTWARD, unit->queued);

	accept_sent(unit);
	if (unit->queued - unit->sent == RING_SLOTS) {
		unit->message->kernel_wants_room = true;
		return false;
	}
	slot->length = length;
	memcpy(slot->frame, frame, length);
	unit->message->queued = ++unit->queued;
	driver_notify(&pro100);
	return true;
}

/* A frame is handled where it lies. The process cannot change it meanwhile, since it cannot run. */
static bool service(struct interface *interface, unsigned budget)
{
	struct unit *unit = unit_of(interface);
	struct card_message *message = unit->message;

	accept_count(&unit->received, message->received, unit->delivered + RING_SLOTS);
	for (; budget > 0 && unit->delivered != unit->received; budget--) {
		const struct slot *slot = slot_of(unit, INWARD, unit->delivered++);

		if (slot->length <= RECEIVE_ROOM)
			interface_receive(interface, slot->frame, slot->length);
		else
			driver_kill(&pro100, "it received too long a frame");
	}
	message->delivered = unit->delivered;
	message->kernel_wants_room = false; /* the stack offers its queue again after this */
	if (message->is_behind)
		driver_notify(&pro100);
	return unit->delivered == unit->received;
}

static bool take_card(struct unit *unit, const uint8_t *mac)
{
	static const struct interface_ops ops = { start, stop, transmit, service };
	struct interface *interface = &unit->interface;

	if (pro100.state != DRIVER_STARTING || !mac)
		return false;
	if (!interface->ops) {
		interface->ops = &ops;
		interface->model = PRO100_MODEL;
		memcpy(interface->mac, mac, MAC_LENGTH);
		interface_register(interface);
	}
	strlcpy(unit->message->name, interface->name, sizeof unit->message->name);
	return true;
}

static bool take_report(struct unit *unit)
{
	if (!unit->interface.ops)
		return false;
	unit->interface.has_link = unit->message->has_link;
	interface_schedule(&unit->interface);
	return true;
}

static int call(struct driver *driver, uint32_t number, const uint32_t arguments[3])
{
	struct unit *unit = arguments[0] < unit_count ? &units[arguments[0]] : NULL;
	bool is_valid = false;

	if (unit && number == CALL_CARD_REPORT)
		is_valid = take_report(unit);
	else if (unit && number == CALL_CARD_FOUND)
		is_valid = take_card(unit, driver_memory(driver, arguments[1], MAC_LENGTH));
	if (!is_valid)
		driver_kill(driver, "what it said made no sense");
	return 0;
}

/* The mailbox has just been emptied, so this also tells the new incarnation where the last one left off. */
static void grant(struct driver *driver)
{
	for (struct unit *unit = units; unit < units + unit_count; unit++) {
		uint16_t base = pci_port_base(unit->device, PRO100_PORTS_REGISTER);

		driver_grant_device(driver, unit->device);
		if (base)
			driver_grant_ports(driver, base, PRO100_PORT_COUNT);
		if (unit->device->irq != PCI_NO_IRQ)
			driver_grant_interrupt(driver, unit->device->irq);

		*unit->message = (struct card_message){ .is_up = unit->interface.is_up,
			                                .queued = unit->queued,
			                                .sent = unit->sent,
			                                .received = unit->received,
			                                .delivered = unit->delivered,
			                                .kernel_wants_room = true };
		reissued += unit->queued - unit->sent;
		unit->moved_at = clock_ticks;
	}
}

static void ready(struct driver *driver)
{
	(void)driver;
}

/* Without a link, frames may rightly wait for ever. */
static uint32_t owed_ms(const struct driver *driver)
{
	uint32_t ticks = 0;

	(void)driver;
	for (struct unit *unit = units; unit < units + unit_count; unit++) {
		accept_sent(unit);
		if (unit->sent == unit->queued || unit->sent != unit->sent_by_then ||
		    !unit->interface.has_link) {
			unit->moved_at = clock_ticks;
			unit->sent_by_then = unit->sent;
		}
		ticks = MAX(ticks, clock_ticks - unit->moved_at);
	}
	return ticks * (MICROSECONDS_PER_TICK / 1000);
}

static void lost(struct driver *driver)
{
	(void)driver;
	for (struct unit *unit = units; unit < units + unit_count; unit++) {
		accept_sent(unit);
		unit->interface.has_link = false;
	}
}

static struct driver pro100 = {
	.name = "pro100",
	.program = &pro100_program,
	.ops = &(const struct driver_ops){ grant, ready, call, owed_ms, lost },
};

static void lend_rings(struct unit *unit)
{
	for (enum ring ring = 0; ring < RINGS; ring++) {
		for (unsigned i = 0; i < RING_PAGES; i++) {
			struct page *page = unit->pages[ring][i] = page_alloc();

			if (!page)
				panic("no rings for %s: too little memory", pro100.name);
			memset(page_data(page), 0, PAGE_SIZE);

			uint32_t saved = interrupts_save();
			driver_lend(&pro100, page, ring == INWARD);
			interrupts_restore(saved);
		}
	}
}

bool user_pro100_init(void)
{
	for (unsigned i = 0; wanted && i < pci_device_count && unit_count < PRO100_MOST_CARDS; i++)
		if (is_pro100(&pci_devices[i]))
			units[unit_count++].device = &pci_devices[i];
	if (unit_count == 0)
		return false;

	driver_create(&pro100);
	for (unsigned i = 0; i < unit_count; i++) {
		units[i].message = (struct card_message *)pro100.mailbox->channel + i;
		lend_rings(&units[i]);
	}
	supervise(&pro100);
	return true;
}
