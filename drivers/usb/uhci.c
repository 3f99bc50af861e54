/*
 * Intel's and VIA's controller. Each millisecond, a frame, it follows a pointer from the frame list. All of
 * ours lead to one queue, on which a transfer is a chain of descriptors, one for each packet:
 *
 *     frame list -> queue -> last queue
 *                     |          |
 *                  packet     a packet that is never sent, which the PIIX needs
 *                     |
 *                  packet ...
 *
 * The controller marks a packet as done, and then moves the queue's pointer past it. It stays put after an
 * error or a short packet.
 */
#include "drivers/usb/host.h"
#include "kern/core/wait.h"

#define PORTS_BASE_INDEX 4
#define PCI_LEGACY 0xc0
#define LEGACY_OFF 0x8f00 /* no more traps into the BIOS, and those pending forgotten */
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
#define PORT_ALWAYS 0x080
#define PORT_IS_SLOW 0x100
#define PORT_RESET 0x200
#define MOST_PORTS 7
#define AFTER_RESET_US 10

#define FRAMES 1024
#define LINK_END 1
#define LINK_QUEUE 2
#define LINK_DEPTH_FIRST 4 /* go on in this frame */
#define LINK_FLAGS 15u

#define PACKET_STOP_IF_SHORT (1 << 29)
#define PACKET_THREE_TRIES (3 << 27)
#define PACKET_INTERRUPT (1 << 24)
#define PACKET_ACTIVE (1 << 23)
#define PACKET_STALLED (1 << 22) /* also set when it gives up for another reason */
#define PACKET_BUS_ERRORS (1 << 21 | 1 << 20 | 1 << 18 | 1 << 17)
#define PACKET_TRIES_LEFT (3 << 27)
#define PACKET_BABBLE (1 << 20)
#define LENGTH_MASK 0x7ff /* lengths are stored less one */

#define TOKEN_ADDRESS_SHIFT 8
#define TOKEN_ENDPOINT_SHIFT 15
#define TOKEN_TOGGLE_SHIFT 19
#define TOKEN_LENGTH_SHIFT 21
#define NOBODY 127

struct packet {
	volatile uint32_t link, status, token, memory;
} __attribute__((aligned(16)));

struct queue {
	volatile uint32_t next, first;
} __attribute__((aligned(16)));

struct schedule {
	struct queue queue, last_queue;
	struct packet never_sent, packets[MOST_PACKETS];
	unsigned packet_count;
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

static void write_port(const struct host *host, unsigned port, uint16_t value)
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
	schedule->never_sent.link = LINK_END;
	schedule->never_sent.token = make_token(TOKEN_IN, NOBODY, 0, false, 0);
	schedule->last_queue.next = LINK_END;
	schedule->last_queue.first = hardware_dma_address(&schedule->never_sent);
	schedule->queue.next = hardware_dma_address(&schedule->last_queue) | LINK_QUEUE;
	schedule->queue.first = LINK_END;
	for (unsigned i = 0; i < FRAMES; i++)
		frames[i] = hardware_dma_address(&schedule->queue) | LINK_QUEUE;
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

	return (status & PORT_ALWAYS) && status != UINT16_MAX;
}

static const char *start(struct host *host)
{
	uint32_t *frames = hardware_dma_page();

	host->base_port = pci_port_base(host->pci, PORTS_BASE_INDEX);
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

static void port_forget_change(struct host *host, unsigned port)
{
	write_port(host, port, PORT_CONNECT_CHANGE | PORT_ENABLE_CHANGE);
}

/* It may take several tries, while the port finds out again that something is connected. */
static bool try_to_enable(const struct host *host, unsigned port)
{
	write_port(host, port, PORT_CONNECT_CHANGE | PORT_ENABLE_CHANGE | PORT_ENABLED);
	hardware_delay(AFTER_RESET_US);
	return (read_port(host, port) & (PORT_ENABLED | PORT_CONNECT_CHANGE)) == PORT_ENABLED;
}

static bool port_reset(struct host *host, unsigned port)
{
	write_port(host, port, PORT_RESET);
	sleep_ms(PORT_RESET_MS);
	write_port(host, port, 0);
	hardware_delay(AFTER_RESET_US);
	return SPIN_UNTIL(try_to_enable(host, port), FRAME_LIMIT_US);
}

static void port_disable(struct host *host, unsigned port)
{
	write_port(host, port, 0);
}

static uint32_t frame_number(const struct host *host)
{
	return read_register(host, FRAME_NUMBER);
}

static void begin(struct host *host, const struct transfer *transfer)
{
	struct schedule *schedule = host->schedule;
	unsigned count = 0, offset = 0;

	do {
		struct packet *packet = &schedule->packets[count];
		unsigned length = MIN(transfer->length - offset, transfer->packet_size);
		bool is_last = offset + length == transfer->length;

		packet->link = is_last ? LINK_END : hardware_dma_address(packet + 1) | LINK_DEPTH_FIRST;
		packet->token = make_token(transfer->token, transfer->address, transfer->endpoint,
		                           transfer->toggle ^ count % 2, length);
		packet->memory = transfer->memory + offset;
		packet->status = PACKET_ACTIVE | PACKET_THREE_TRIES | (is_last ? PACKET_INTERRUPT : 0) |
		                 (transfer->token == TOKEN_IN ? PACKET_STOP_IF_SHORT : 0);
		offset += length;
		count++;
	} while (offset < transfer->length);
	schedule->packet_count = count;
	hardware_barrier();
	schedule->queue.first = hardware_dma_address(schedule->packets);
}

/* The queue is about to move past a finished packet; except that the PIIX sometimes forgets to. */
static void see_queue_past(const struct host *host, const struct packet *packet)
{
	struct queue *queue = &((struct schedule *)host->schedule)->queue;
	uint32_t address = hardware_dma_address(packet);

	if ((queue->first & ~LINK_FLAGS) != address)
		return;
	host_await_frame(host);
	if ((queue->first & ~LINK_FLAGS) == address)
		queue->first = packet->link;
}

/* The error bits also record tries that failed before one got through, so they alone mean nothing. */
static int classify_failure(uint32_t status)
{
	bool gave_up = (status & PACKET_BUS_ERRORS) && !(status & PACKET_TRIES_LEFT);

	return gave_up || (status & PACKET_BABBLE) ? -EIO : -EPIPE;
}

static int result(struct host *host, const struct transfer *transfer)
{
	const struct schedule *schedule = host->schedule;
	unsigned moved = 0;

	for (unsigned i = 0; i < schedule->packet_count; i++) {
		uint32_t status = schedule->packets[i].status;
		unsigned length = (status + 1) & LENGTH_MASK;

		if (status & PACKET_ACTIVE)
			return -EINPROGRESS;
		if (status & (PACKET_STALLED | PACKET_BABBLE) || !(status & PACKET_TRIES_LEFT))
			return classify_failure(status);
		moved += length;
		if (length < transfer->packet_size && moved < transfer->length)
			break;
		see_queue_past(host, &schedule->packets[i]);
	}
	return moved;
}

/* A packet that is under way may yet undo one of the first two steps, but not both. */
static void abandon(struct host *host)
{
	struct schedule *schedule = host->schedule;

	for (unsigned i = 0; i < schedule->packet_count; i++)
		schedule->packets[i].status &= ~PACKET_ACTIVE;
	schedule->queue.first = LINK_END;
	host_await_frame(host);
	schedule->queue.first = LINK_END;
}

const struct host_ops uhci_ops = {
	.name = "UHCI",
	.start = start,
	.stop = stop,
	.enable_interrupt = enable_interrupt,
	.acknowledge = acknowledge,
	.port_status = read_port,
	.port_bits = { PORT_CONNECTED, PORT_CONNECT_CHANGE, PORT_IS_SLOW },
	.port_forget_change = port_forget_change,
	.port_reset = port_reset,
	.port_disable = port_disable,
	.frame_number = frame_number,
	.begin = begin,
	.result = result,
	.abandon = abandon,
};
