/*
 * OHCI, the host controller of most makers other than Intel and VIA. It cuts a buffer into packets by itself,
 * so one transfer descriptor (TD) covers a whole transfer.
 *
 * It walks two lists of endpoint descriptors (EDs), for control and for bulk transfers. Each of our lists has
 * a single ED, which is rewritten for every transfer and skipped in between. An ED's queue of TDs runs from
 * `head` up to, but not including, `tail`; the controller moves `head` on when it has finished with a TD.
 */
#include "drivers/usb/host.h"
#include "drivers/usb/mmio.h"
#include "kern/core/wait.h"

#define VENDOR_ALI 0x10b9
#define DEVICE_M5237 0x5237

#define CONTROL 0x04
#define CONTROL_BOTH_LISTS 0x030
#define CONTROL_OPERATIONAL 0x080 /* without it the bus is held in reset */
#define CONTROL_OWNED_BY_BIOS 0x100
#define CONTROL_WAKE_UP_WIRED 0x200
#define COMMAND 0x08
#define COMMAND_RESET 0x1
#define COMMAND_CONTROL_FILLED 0x2
#define COMMAND_BULK_FILLED 0x4
#define COMMAND_ASK_OWNERSHIP 0x8
#define EVENTS 0x0c
#define INTERRUPT_ENABLE 0x10
#define INTERRUPT_DISABLE 0x14
#define EVENT_DONE 0x00000002
#define EVENT_OWNERSHIP 0x40000000
#define INTERRUPT_MASTER 0x80000000
#define HCCA 0x18
#define CONTROL_LIST 0x20
#define BULK_LIST 0x28
#define FRAME_INTERVAL 0x34
#define INTERVAL_MASK 0x3fff /* in bit times; the BIOS may have tuned it to the board's crystal */
#define INTERVAL_NOMINAL 11999
#define INTERVAL_OVERHEAD 210
#define INTERVAL_LARGEST_MASK 0x7fff0000
#define INTERVAL_LARGEST_SHIFT 16
#define INTERVAL_TOGGLE 0x80000000 /* must change with the interval; a reset clears it */
#define FRAME_NUMBER 0x3c
#define PERIODIC_START 0x40
#define HUB_DESCRIPTION 0x48
#define HUB_PORT_COUNT 0x0f
#define HUB_POWER_DELAY_SHIFT 24 /* in units of 2 ms */
#define HUB_STATUS 0x50
#define HUB_POWER_ON 0x10000
#define FIRST_PORT 0x54

#define PORT_CONNECTED 0x000001 /* when read */
#define PORT_DISABLE 0x000001   /* when written */
#define PORT_ENABLED 0x000002
#define PORT_RESET 0x000010
#define PORT_POWER 0x000100
#define PORT_LOW_SPEED 0x000200
#define PORT_CONNECT_CHANGE 0x010000
#define PORT_RESET_DONE 0x100000
#define RESET_PULSE_MS 10
#define RESET_LIMIT_US 50000

#define ED_NUMBER_SHIFT 7
#define ED_SKIP (1 << 14)
#define ED_PACKET_SHIFT 16
#define HEAD_FLAGS 15u

#define TD_MAY_BE_SHORT (1 << 18)
#define TD_SETUP (0 << 19)
#define TD_OUT (1 << 19)
#define TD_IN (2 << 19)
#define TD_TOGGLE_0 (2 << 24)
#define TD_TOGGLE_1 (3 << 24)
#define TD_CONDITION_SHIFT 28
#define CONDITION_GOOD 0
#define CONDITION_STALL 4
#define CONDITION_UNTOUCHED 14u /* or 15 */

struct ed {
	volatile uint32_t control, tail, head, next;
};

struct td {
	volatile uint32_t control;
	volatile uint32_t memory; /* advances, and is 0 when all has moved */
	volatile uint32_t next, last_byte;
};

struct schedule {
	uint8_t hcca[256]; /* the host controller communications area, which only it uses */
	struct ed control, bulk;
	struct td td, dummy_tail;
};

static uint32_t read_register(const struct host *host, unsigned offset)
{
	return hardware_read_memory(host->registers + offset);
}

static void write_register(const struct host *host, unsigned offset, uint32_t value)
{
	hardware_write_memory(host->registers + offset, value);
}

static uint32_t read_port(const struct host *host, unsigned port)
{
	return read_register(host, FIRST_PORT + 4 * port);
}

static void write_port(const struct host *host, unsigned port, uint32_t value)
{
	write_register(host, FIRST_PORT + 4 * port, value);
}

static void stop(struct host *host)
{
	write_register(host, INTERRUPT_DISABLE, UINT32_MAX);
	write_register(host, CONTROL, read_register(host, CONTROL) & CONTROL_WAKE_UP_WIRED);
	read_register(host, CONTROL); /* a PCI bridge may hold a (posted) write back until the next read */
}

/* The legacy hand-off. If the BIOS does not let go in time, we take the controller anyway. */
static void take_from_bios(struct host *host)
{
	if (read_register(host, CONTROL) & CONTROL_OWNED_BY_BIOS) {
		write_register(host, INTERRUPT_ENABLE, EVENT_OWNERSHIP);
		write_register(host, COMMAND, COMMAND_ASK_OWNERSHIP);
		SPIN_UNTIL(!(read_register(host, CONTROL) & CONTROL_OWNED_BY_BIOS), HAND_OFF_LIMIT_US);
	}
	stop(host);
	sleep_ms(PORT_RESET_MS);
}

/* Reading that register of an ALi M5237 can hang the whole PC. */
static bool may_read_interval(const struct host *host)
{
	return host->pci->vendor != VENDOR_ALI || host->pci->device != DEVICE_M5237;
}

/* Returns whether the controller has kept the values. If not, no packet would ever fit in a frame. */
static bool set_interval(const struct host *host, uint32_t interval)
{
	uint32_t largest_packet = (interval - INTERVAL_OVERHEAD) * 6 / 7; /* 1 bit in 7 may be stuffing */

	write_register(host, FRAME_INTERVAL,
	               INTERVAL_TOGGLE | largest_packet << INTERVAL_LARGEST_SHIFT | interval);
	write_register(host, PERIODIC_START, interval * 9 / 10);
	if (may_read_interval(host) && !(read_register(host, FRAME_INTERVAL) & INTERVAL_LARGEST_MASK))
		return false;
	return read_register(host, PERIODIC_START) != 0;
}

static void run_schedule(const struct host *host)
{
	struct schedule *schedule = host->schedule;

	schedule->control.control = schedule->bulk.control = ED_SKIP;
	write_register(host, HCCA, hardware_dma_address(schedule->hcca));
	write_register(host, CONTROL_LIST, hardware_dma_address(&schedule->control));
	write_register(host, BULK_LIST, hardware_dma_address(&schedule->bulk));
	write_register(host, CONTROL,
	               (read_register(host, CONTROL) & CONTROL_WAKE_UP_WIRED) | CONTROL_OPERATIONAL |
	                       CONTROL_BOTH_LISTS);
}

/*
 * Resets the controller and runs it. Interrupts must be masked: a reset suspends the bus, and after 2 ms of
 * that the devices go to sleep. Some chips, by SiS and OPTi, take no frame interval while it is suspended. So
 * the second attempt holds the bus in reset instead. Returns like start().
 */
static const char *reset_and_run(struct host *host, uint32_t interval)
{
	for (int attempt = 1; attempt <= 2; attempt++) {
		write_register(host, COMMAND, COMMAND_RESET);
		if (!SPIN_UNTIL(!(read_register(host, COMMAND) & COMMAND_RESET), FRAME_LIMIT_US))
			return "it does not come out of reset";
		if (attempt == 2)
			stop(host);
		if (set_interval(host, interval)) {
			run_schedule(host);
			return NULL;
		}
	}
	return "it does not keep its frame interval";
}

/* A board switches its ports' power all together, one by one, or not at all. This covers each case. */
static void power_ports(struct host *host)
{
	uint32_t description = read_register(host, HUB_DESCRIPTION);

	host->port_count = description & HUB_PORT_COUNT;
	write_register(host, HUB_STATUS, HUB_POWER_ON);
	for (unsigned port = 0; port < host->port_count; port++)
		write_port(host, port, PORT_POWER | PORT_DISABLE);
	sleep_ms(2 * (description >> HUB_POWER_DELAY_SHIFT));
}

static const char *start(struct host *host)
{
	const char *problem = host_map_registers(host->pci, &host->registers);

	if (problem)
		return problem;
	take_from_bios(host);
	pci_enable(host->pci, PCI_COMMAND_MASTER);

	uint32_t interval = may_read_interval(host) ? read_register(host, FRAME_INTERVAL) & INTERVAL_MASK : 0;
	uint32_t saved = hardware_mask();
	problem = reset_and_run(host, interval > INTERVAL_OVERHEAD ? interval : INTERVAL_NOMINAL);
	hardware_unmask(saved);
	if (!problem)
		power_ports(host);
	return problem;
}

static void enable_interrupt(struct host *host)
{
	write_register(host, INTERRUPT_ENABLE, INTERRUPT_MASTER | EVENT_DONE);
}

static bool acknowledge(struct host *host)
{
	if (!(read_register(host, EVENTS) & EVENT_DONE))
		return false;
	write_register(host, EVENTS, EVENT_DONE);
	read_register(host, EVENTS); /* flushes the write, as in stop() */
	return true;
}

/* The controller ends a reset after 10 ms, but USB asks for 50. Several in quick succession count as one. */
static bool reset_port(struct host *host, unsigned port)
{
	for (int pulse = 0; pulse < PORT_RESET_MS / RESET_PULSE_MS; pulse++) {
		write_port(host, port, PORT_RESET);
		if (!SPIN_UNTIL(read_port(host, port) & PORT_RESET_DONE, RESET_LIMIT_US))
			return false;
		write_port(host, port, PORT_RESET_DONE | PORT_CONNECT_CHANGE);
	}
	return read_port(host, port) & PORT_ENABLED;
}

static struct ed *ed_for(struct schedule *schedule, const struct transfer *transfer)
{
	return transfer->endpoint == 0 ? &schedule->control : &schedule->bulk;
}

static uint32_t frame_number(const struct host *host)
{
	return read_register(host, FRAME_NUMBER);
}

static void submit(struct host *host, const struct transfer *transfer)
{
	struct schedule *schedule = host->schedule;
	struct ed *ed = ed_for(schedule, transfer);
	struct td *td = &schedule->td;
	uint32_t direction = transfer->token == TOKEN_SETUP ? TD_SETUP
	                     : transfer->token == TOKEN_OUT ? TD_OUT
	                                                    : TD_IN | TD_MAY_BE_SHORT;

	td->control = CONDITION_UNTOUCHED << TD_CONDITION_SHIFT | direction |
	              (transfer->toggle ? TD_TOGGLE_1 : TD_TOGGLE_0);
	td->memory = transfer->length ? transfer->memory : 0;
	td->last_byte = transfer->length ? transfer->memory + transfer->length - 1 : 0;
	td->next = ed->tail = hardware_dma_address(&schedule->dummy_tail);
	ed->head = hardware_dma_address(td);
	hardware_barrier();
	ed->control = transfer->address | transfer->endpoint << ED_NUMBER_SHIFT |
	              transfer->packet_size << ED_PACKET_SHIFT;
	write_register(host, COMMAND, transfer->endpoint == 0 ? COMMAND_CONTROL_FILLED : COMMAND_BULK_FILLED);
}

static int poll(struct host *host, const struct transfer *transfer)
{
	struct schedule *schedule = host->schedule;
	struct ed *ed = ed_for(schedule, transfer);
	const struct td *td = &schedule->td;

	if ((ed->head & ~HEAD_FLAGS) != ed->tail)
		return -EINPROGRESS;

	unsigned condition = td->control >> TD_CONDITION_SHIFT;
	if (condition >= CONDITION_UNTOUCHED) /* some chips move the head first */
		return -EINPROGRESS;
	ed->control |= ED_SKIP;
	if (condition != CONDITION_GOOD)
		return condition == CONDITION_STALL ? -EPIPE : -EIO;
	return td->memory ? td->memory - transfer->memory : transfer->length;
}

static void cancel(struct host *host)
{
	struct schedule *schedule = host->schedule;

	schedule->control.control |= ED_SKIP;
	schedule->bulk.control |= ED_SKIP;
	host_await_frame(host);
}

const struct host_ops ohci_ops = {
	.name = "OHCI",
	.start = start,
	.stop = stop,
	.enable_interrupt = enable_interrupt,
	.acknowledge = acknowledge,
	.read_port = read_port,
	.write_port = write_port,
	.port_bits = { .connected = PORT_CONNECTED,
	               .changed = PORT_CONNECT_CHANGE,
	               .low_speed = PORT_LOW_SPEED,
	               .clear_change = PORT_CONNECT_CHANGE,
	               .disable = PORT_DISABLE },
	.reset_port = reset_port,
	.frame_number = frame_number,
	.submit = submit,
	.poll = poll,
	.cancel = cancel,
};
