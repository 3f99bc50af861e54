/*
 * The USB mass-storage driver, for sticks that are plugged straight into the PC when it boots.
 * From the top down:
 *
 *     usb.c            finds the sticks, and serves their requests
 *     scsi.c           turns a request into SCSI commands, sent by the Bulk-Only Transport
 *     device.c         enumerates a device, and makes control and bulk transfers
 *     host.c           waits for one transfer
 *     uhci.c, ohci.c   the two kinds of host controller for USB 1.1; ehci.c switches off those for USB 2
 *
 * A request takes many steps, and recovery many more. So unlike the IDE driver this one has a task of its
 * own, which takes them in order and sleeps in between. That task allocates no memory, so even a task that is
 * trying to free some may wait for it.
 */
#include "drivers/usb/usb.h"

#include "drivers/usb/stick.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/wait.h"
#include "kern/lib/format.h"
#include "kern/vm/stack.h"

#define STICK_MAJOR 8
#define MINORS_PER_STICK 16
#define MOST_STICKS 4
#define ENUMERATION_ATTEMPTS 3

#define SETTLE_MS 100 /* debouncing: a connection must be this old before it is used */
#define SEARCH_MS 500 /* a device takes a while to show itself to a new controller */
#define LONGEST_SEARCH_MS 3000

KNOB(enabled, "usb.enabled", 0, 0, 1,
     "at boot: drive USB sticks, after which a USB keyboard no longer works");

static struct stick sticks[MOST_STICKS];
static unsigned stick_count;
static struct wait_queue work = WAIT_QUEUE_INIT(work);

/*
 * Serves a request, if the stick has one. The queue needs interrupts masked; `unmasked` enables them again.
 */
static bool serve_one(struct stick *stick, uint32_t unmasked)
{
	struct disk_request *request = stick->generic.start ? disk_next_request(&stick->generic) : NULL;

	if (!request)
		return false;
	hardware_unmask(unmasked);
	int error = request->operation == DISK_FLUSH ? scsi_flush(stick) : scsi_transfer(stick, request);
	hardware_mask();
	disk_complete(request, error);
	return true;
}

/* The driver's task. The sticks take turns. */
static void serve(void)
{
	uint32_t unmasked = hardware_mask();

	for (;;) {
		bool busy = false;

		for (struct stick *stick = sticks; stick < sticks + stick_count; stick++)
			busy |= serve_one(stick, unmasked);
		if (!busy)
			wait_on(&work);
	}
}

static void start(MAYBE_UNUSED struct disk_drive *drive)
{
	wake_all(&work);
}

/* Returns null, or else why what is on the port cannot be used. Sleeps. */
static const char *start_stick(struct stick *stick)
{
	struct host *host = stick->host;
	const char *problem = NULL;

	for (int tried = 0; tried < ENUMERATION_ATTEMPTS; tried++) {
		host->ops->write_port(host, stick->port, host->ops->port_bits.clear_change);
		sleep_ms(SETTLE_MS);

		enum port_state state = host_port_state(host, stick->port);
		if (state == PORT_LOW_SPEED)
			return "a keyboard or a mouse";
		problem = state == PORT_FULL_SPEED ? device_enumerate(stick, stick_count + 1)
		                                   : "the connection is unsteady";
		if (!problem)
			return scsi_start(stick);
	}
	return problem;
}

static void probe_port(struct host *host, unsigned port)
{
	static uint8_t *scratch; /* one page serves all sticks, as only one is ever busy */
	struct stick *stick = &sticks[stick_count];

	log_printf("usb: probing port %u of %02x:%02x.%u\n", port + 1, host->pci->bus, host->pci->slot,
	           host->pci->function);
	if (!scratch)
		scratch = hardware_dma_page();
	*stick = (struct stick){ .host = host, .port = port, .scratch = scratch };
	snprintf(stick->name, sizeof stick->name, "sd%c", 'a' + stick_count);

	const char *problem = scratch ? start_stick(stick) : "out of memory";
	if (problem) {
		log_printf("usb: %s, ignored\n", problem);
		host->ops->write_port(host, port, host->ops->port_bits.disable);
	} else {
		stick_count++;
	}
}

static void probe_new_ports(struct host *host)
{
	for (unsigned port = 0; port < host->port_count && stick_count < MOST_STICKS; port++) {
		if (!(host->ports_tried & 1 << port) && host_port_state(host, port) != PORT_EMPTY) {
			host->ports_tried |= 1 << port;
			probe_port(host, port);
		}
	}
}

void usb_init(void)
{
	struct host *hosts;
	unsigned host_count = enabled ? hosts_start(&hosts) : 0;

	if (host_count == 0)
		return;
	for (unsigned waited = 0; waited < (stick_count ? SEARCH_MS : LONGEST_SEARCH_MS);
	     waited += SETTLE_MS) {
		sleep_ms(SETTLE_MS);
		for (unsigned i = 0; i < host_count; i++)
			probe_new_ports(&hosts[i]);
	}
	if (stick_count == 0) {
		log_printf("usb: no stick found\n");
		return;
	}

	kernel_task_start("usb", serve);
	for (unsigned i = 0; i < stick_count; i++) {
		sticks[i].generic.start = start;
		sticks[i].generic.model = sticks[i].model;
		disk_attach(&sticks[i].generic, sticks[i].name, makedev(STICK_MAJOR, i * MINORS_PER_STICK),
		            sticks[i].sectors);
	}
}
