/*
 * UHCI, Intel's and VIA's host controller. Each millisecond, a frame, it follows a pointer from the frame
 * list. All of ours lead to one queue head (QH), on which a transfer is a chain of transfer descriptors
 * (TDs), one for each packet:
 *
 *     frame list -> QH -> last QH
 *                   |        |
 *                   TD    an inactive TD, which Intel's PIIX chips need at the end
 *                   |
 *                   TD ...
 *
 * The controller marks a TD as done, and then moves the QH's element pointer past it. The pointer stays where
 * it is after an error or a short packet.
 */
#include "drivers/usb/host.h"
#include "kern/core/wait.h"

#define PORTS_BAR 4
#define PCI_LEGACY 0xc0
#define LEGACY_OFF 0x8f00 /* ends the BIOS's keyboard emulation, and clears its pending traps */
#define LEGACY_PCI_INTERRUPT 0x2000

#define COMMAND 0
#define COMMAND_RUN 0x01
#define COMMAND_RESET 0x02
#define COMMAND_CONFIGURED 0x40
#define COMMAND_64_BYTE_PACKETS 0x80
#define STATUS 2
#define STATUS_EVENTS 0x1f
#define STATUS_HALTED 0x20
#define INTERRUPT_ENABLE 4
#define INTERRUPT_ON_ANY_END 0x0d /* error, completion or short packet */
#define FRAME_NUMBER 6
#define FRAME_LIST 8
#define FIRST_PORT 16

#define PORT_CONNECTED 0x001
#define PORT_CONNECT_CHANGE 0x002
#define PORT_ENABLED 0x004
#define PORT_ENABLE_CHANGE 0x008
#define PORT_ALWAYS_SET 0x080
#define PORT_LOW_SPEED 0x100
#define PORT_RESET 0x200
#define MOST_PORTS 7
#define AFTER_RESET_US 10

#define FRAMES 1024
#define LINK_TERMINATE 1
#define LINK_QH 2
#define LINK_DEPTH_FIRST 4 /* run the next TD in this frame too */
#define LINK_FLAGS 15u

#define TD_STOP_IF_SHORT (1 << 29)
#define TD_THREE_TRIES (3 << 27)
#define TD_INTERRUPT (1 << 24)
#define TD_ACTIVE (1 << 23)
#define TD_STALLED (1 << 22) /* also set when it gives up for another reason */
#define TD_BUS_ERRORS (1 << 21 | 1 << 20 | 1 << 18 | 1 << 17)
#define TD_TRIES_LEFT (3 << 27)
#define TD_BABBLE (1 << 20)
#define LENGTH_MASK 0x7ff /* lengths are stored less one */

#define TOKEN_ADDRESS_SHIFT 8
#define TOKEN_ENDPOINT_SHIFT 15
#define TOKEN_TOGGLE_SHIFT 19
#define TOKEN_LENGTH_SHIFT 21
#define UNUSED_ADDRESS 127

struct td {
	volatile uint32_t link, status, token, memory;
} __attribute__((aligned(16)));

struct qh {
	volatile uint32_t next, element;
} __attribute__((aligned(16)));

struct schedule {
	struct qh qh, last_qh;
	struct td inactive_td, tds[MOST_PACKETS];
	unsigned td_count;
};

static uint16_t read_register(const struct host *host, unsigned offset)
{
	return inw(host->base_port + offset);
}

static void write_register(const struct host *host, unsigned offset, uint16_t value)
{
	outw(host->base_port + offset, value);
}

static uint32_t read_port(const struct host *host, unsigned port)
{
	return read_register(host, FIRST_PORT + 2 * port);
}

static void write_port(const struct host *host, unsigned port, uint32_t value)
{
	write_register(host, FIRST_PORT + 2 * port, value);
}

static uint32_t make_token(enum token token, unsigned address, unsigned endpoint, bool toggle,
                           unsigned length)
{
	return token | address << TOKEN_ADDRESS_SHIFT | endpoint << TOKEN_ENDPOINT_SHIFT |
	       toggle << TOKEN_TOGGLE_SHIFT | (length - 1) << TOKEN_LENGTH_SHIFT;
}

static void build_schedule(struct schedule *schedule, uint32_t *frames)
{
	schedule->inactive_td.link = LINK_TERMINATE;
	schedule->inactive_td.token = make_token(TOKEN_IN, UNUSED_ADDRESS, 0, false, 0);
	schedule->last_qh.next = LINK_TERMINATE;
	schedule->last_qh.element = hardware_dma_address(&schedule->inactive_td);
	schedule->qh.next = hardware_dma_address(&schedule->last_qh) | LINK_QH;
	schedule->qh.element = LINK_TERMINATE;
	for (unsigned i = 0; i < FRAMES; i++)
		frames[i] = hardware_dma_address(&schedule->qh) | LINK_QH;
	hardware_barrier();
}

static void stop(struct host *host)
{
	write_register(host, INTERRUPT_ENABLE, 0);
	write_register(host, COMMAND, 0);
	SPIN_UNTIL(read_register(host, STATUS) & STATUS_HALTED, FRAME_LIMIT_US);
}

/* No register says how many ports there are. Nearly always it is two. */
static bool port_exists(const struct host *host, unsigned port)
{
	uint16_t status = read_port(host, port);

	return (status & PORT_ALWAYS_SET) && status != UINT16_MAX;
}

static const char *start(struct host *host)
{
	uint32_t *frames = hardware_dma_page();

	host->base_port = pci_port_base(host->pci, PORTS_BAR);
	if (!host->base_port)
		return "the BIOS gave it no ports";
	if (!frames)
		return "out of memory";
	pci_write(host->pci, PCI_LEGACY, 2, LEGACY_OFF);
	pci_enable(host->pci, PCI_COMMAND_PORTS);
	stop(host);
	write_register(host, COMMAND, COMMAND_RESET);
	if (!SPIN_UNTIL(!(read_register(host, COMMAND) & COMMAND_RESET), FRAME_LIMIT_US))
		return "it does not come out of reset";

	build_schedule(host->schedule, frames);
	pci_enable(host->pci, PCI_COMMAND_MASTER);
	outl(host->base_port + FRAME_LIST, hardware_dma_address(frames));
	write_register(host, FRAME_NUMBER, 0);
	write_register(host, COMMAND, COMMAND_RUN | COMMAND_CONFIGURED | COMMAND_64_BYTE_PACKETS);

	/* A port that the BIOS left enabled could hold a device with an address that we will give out. */
	while (host->port_count < MOST_PORTS && port_exists(host, host->port_count))
		write_port(host, host->port_count++, 0);
	return NULL;
}

static void enable_interrupt(struct host *host)
{
	pci_write(host->pci, PCI_LEGACY, 2, LEGACY_PCI_INTERRUPT);
	write_register(host, INTERRUPT_ENABLE, INTERRUPT_ON_ANY_END);
}

static bool acknowledge(struct host *host)
{
	uint16_t events = read_register(host, STATUS) & STATUS_EVENTS;

	if (events)
		write_register(host, STATUS, events);
	return events;
}

/* It may take several tries, while the port finds out again that something is connected. */
static bool try_to_enable(const struct host *host, unsigned port)
{
	write_port(host, port, PORT_CONNECT_CHANGE | PORT_ENABLE_CHANGE | PORT_ENABLED);
	hardware_delay(AFTER_RESET_US);
	return (read_port(host, port) & (PORT_ENABLED | PORT_CONNECT_CHANGE)) == PORT_ENABLED;
}

static bool reset_port(struct host *host, unsigned port)
{
	write_port(host, port, PORT_RESET);
	sleep_ms(PORT_RESET_MS);
	write_port(host, port, 0);
	hardware_delay(AFTER_RESET_US);
	return SPIN_UNTIL(try_to_enable(host, port), FRAME_LIMIT_US);
}

static uint32_t frame_number(const struct host *host)
{
	return read_register(host, FRAME_NUMBER);
}

static void submit(struct host *host, const struct transfer *transfer)
{
	struct schedule *schedule = host->schedule;
	unsigned count = 0, offset = 0;

	do {
		struct td *td = &schedule->tds[count];
		unsigned length = MIN(transfer->length - offset, transfer->packet_size);
		bool is_last = offset + length == transfer->length;

		td->link = is_last ? LINK_TERMINATE : hardware_dma_address(td + 1) | LINK_DEPTH_FIRST;
		td->token = make_token(transfer->token, transfer->address, transfer->endpoint,
		                       transfer->toggle ^ count % 2, length);
		td->memory = transfer->memory + offset;
		td->status = TD_ACTIVE | TD_THREE_TRIES | (is_last ? TD_INTERRUPT : 0) |
		             (transfer->token == TOKEN_IN ? TD_STOP_IF_SHORT : 0);
		offset += length;
		count++;
	} while (offset < transfer->length);
	schedule->td_count = count;
	hardware_barrier();
	schedule->qh.element = hardware_dma_address(schedule->tds);
}

/* The controller should move the QH past a finished TD. A PIIX sometimes fails to, and then we do it. */
static void advance_qh(const struct host *host, const struct td *td)
{
	struct qh *qh = &((struct schedule *)host->schedule)->qh;
	uint32_t address = hardware_dma_address(td);

	if ((qh->element & ~LINK_FLAGS) != address)
		return;
	host_await_frame(host);
	if ((qh->element & ~LINK_FLAGS) == address)
		qh->element = td->link;
}

/*
 * Tells a bus error (-EIO) from a STALL (-EPIPE). The error bits also record tries that failed before a later
 * one got an answer, so they count only if no tries are left.
 */
static int classify_failure(uint32_t status)
{
	bool gave_up = (status & TD_BUS_ERRORS) && !(status & TD_TRIES_LEFT);

	return gave_up || (status & TD_BABBLE) ? -EIO : -EPIPE;
}

static int poll(struct host *host, const struct transfer *transfer)
{
	const struct schedule *schedule = host->schedule;
	unsigned moved = 0;

	for (unsigned i = 0; i < schedule->td_count; i++) {
		uint32_t status = schedule->tds[i].status;
		unsigned length = (status + 1) & LENGTH_MASK;

		if (status & TD_ACTIVE)
			return -EINPROGRESS;
		if (status & (TD_STALLED | TD_BABBLE) || !(status & TD_TRIES_LEFT))
			return classify_failure(status);
		moved += length;
		if (length < transfer->packet_size && moved < transfer->length)
			break;
		advance_qh(host, &schedule->tds[i]);
	}
	return moved;
}

/*
 * Deactivates the TDs and empties the QH. The controller may be in the middle of a TD, and then write back
 * either its status or the QH's pointer. So the QH is emptied again once the frame has ended.
 */
static void cancel(struct host *host)
{
	struct schedule *schedule = host->schedule;

	for (unsigned i = 0; i < schedule->td_count; i++)
		schedule->tds[i].status &= ~TD_ACTIVE;
	schedule->qh.element = LINK_TERMINATE;
	host_await_frame(host);
	schedule->qh.element = LINK_TERMINATE;
}

const struct host_ops uhci_ops = {
	.name = "UHCI",
	.start = start,
	.stop = stop,
	.enable_interrupt = enable_interrupt,
	.acknowledge = acknowledge,
	.read_port = read_port,
	.write_port = write_port,
	.port_bits = { .connected = PORT_CONNECTED,
	               .changed = PORT_CONNECT_CHANGE,
	               .low_speed = PORT_LOW_SPEED,
	               .clear_change = PORT_CONNECT_CHANGE | PORT_ENABLE_CHANGE,
	               .disable = 0 },
	.reset_port = reset_port,
	.frame_number = frame_number,
	.submit = submit,
	.poll = poll,
	.cancel = cancel,
};
