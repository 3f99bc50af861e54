/*
 * The serial port: an 8250, a 16450, or a 16550A with its 16-byte FIFOs.
 *
 * All output passes through one queue, which keeps it in order. Normally interrupts empty the queue; a kernel
 * message is pushed out by polling, so that it arrives even if the machine stops straight afterwards.
 *
 * When the terminal has no room for input we leave it in the chip and lower RTS, to hold the sender back. We
 * never wait for CTS or a carrier ourselves: most cables have three wires.
 *
 * What is plugged in may well be a mouse. It sends at 1200 baud, so each of its zero bits lasts as long as
 * ten of our bytes and arrives as a break, and the end of one can look like a valid byte. So after any error
 * we drop all input until the line has been quiet for a while. Only a break that came alone was sent by a
 * person, and asks for a dump of the processes.
 */
#include "drivers/console/serial.h"

#include "drivers/console/console.h"
#include "drivers/console/size.h"
#include "drivers/hardware.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/observe/observe.h"
#include "kern/tty/tty.h"

#define COM1 0x3F8
#define COM1_IRQ 4

#define DATA (COM1 + 0)
#define DIVISOR_LOW (COM1 + 0)
#define DIVISOR_HIGH (COM1 + 1)
#define DIVISOR_115200 1

#define INTERRUPT_ENABLE (COM1 + 1)
#define ENABLE_RECEIVE 0x01
#define ENABLE_TRANSMIT 0x02
#define ENABLE_LINE_STATUS 0x04 /* so that a break is noticed even while input is paused */
#define ENABLE_ALL 0x0F

#define INTERRUPT_CAUSE (COM1 + 2)
#define CAUSE_NONE 0x01
#define CAUSE_FIFO_WORKS 0xC0 /* the first 16550 sets only one of these bits, and its FIFO is faulty */

#define FIFO_CONTROL (COM1 + 2)
#define FIFO_ON 0x01 /* and interrupt at the first byte, which leaves the most time to answer */
#define FIFO_SIZE 16

#define LINE_CONTROL (COM1 + 3)
#define LINE_8N1 0x03
#define LINE_SHOW_DIVISOR 0x80

#define MODEM_CONTROL (COM1 + 4)
#define MODEM_DTR 0x01
#define MODEM_RTS 0x02
#define MODEM_CONNECT_IRQ 0x08
#define MODEM_LOOPBACK 0x10

#define LINE_STATUS (COM1 + 5)
#define STATUS_RECEIVED 0x01
#define STATUS_OVERRUN 0x02
#define STATUS_PARITY_ERROR 0x04
#define STATUS_FRAMING_ERROR 0x08
#define STATUS_BREAK 0x10
#define STATUS_MAY_SEND 0x20
#define STATUS_ALL_SENT 0x40

#define QUEUE_SIZE 1024
#define MAX_SERVICE_ROUNDS 256
#define POLL_US 10
#define POLL_LIMIT_US 1000000
#define WATCHDOG_MS 100
#define POLLING_MS 10
#define STALL_LIMIT_MS 30000
#define QUIET_MS 20 /* a mouse takes 8 ms over a byte */
#define MAX_DUMPS 3 /* until Return shows that there is a person, and not just noise */

/* Bochs ignores RTS, but holds input back for a receiver that has no FIFO. */
KNOB(use_fifo, "serial.fifo", 1, 0, 1, "use the FIFOs of COM1, if it has them; read at boot");
COUNTER(overruns, "serial.overruns", "times that input was lost because COM1 was not read in time");
COUNTER(line_errors, "serial.errors", "breaks, framing errors and parity errors on COM1, as from a mouse");

const char *serial_kind = "none";

static bool present;
static unsigned burst_size = 1; /* bytes that the transmitter takes at once */
static struct tty *terminal;
static uint8_t early_input[2 * FIFO_SIZE]; /* what came before there was a terminal */
static unsigned early_count;
static bool input_paused;
static uint8_t enabled_interrupts;

static bool noisy; /* from an error until the line is quiet */
static unsigned breaks_in_noise, dumps_since_return;
static struct timer quiet;

static uint8_t queue[QUEUE_SIZE];
static unsigned queue_in, queue_out; /* both only grow */

/* A transmitter that has stopped must not stop the screen too: output is dropped until it moves again. */
static bool stalled;
static unsigned idle_milliseconds;
static struct timer watchdog;

/* Some BIOSes leave COM1 without its interrupt line. The watchdog then runs at every tick, for good. */
static bool has_interrupted, polling;

/* Reading the register clears its errors, so every read must come here, with interrupts masked. */
static uint8_t read_status(void)
{
	uint8_t status = hardware_read(LINE_STATUS);

	if (status & STATUS_OVERRUN)
		overruns++;
	if (status & (STATUS_PARITY_ERROR | STATUS_FRAMING_ERROR | STATUS_BREAK)) {
		line_errors++;
		noisy = true;
		if (terminal && status & STATUS_BREAK)
			breaks_in_noise++;
		if (terminal)
			timer_start(&quiet, QUIET_MS);
	}
	return status;
}

static void update_interrupts(void)
{
	uint8_t wanted = ENABLE_LINE_STATUS | (input_paused ? 0 : ENABLE_RECEIVE) |
	                 (queue_in != queue_out ? ENABLE_TRANSMIT : 0);

	if (terminal && wanted != enabled_interrupts) {
		enabled_interrupts = wanted;
		hardware_write(INTERRUPT_ENABLE, wanted);
	}
}

static void transmit(void)
{
	if (queue_in == queue_out || !(read_status() & STATUS_MAY_SEND))
		return;
	for (unsigned sent = 0; sent < burst_size && queue_out != queue_in; sent++)
		hardware_write(DATA, queue[queue_out++ % QUEUE_SIZE]);
	stalled = false;
	idle_milliseconds = 0;
	/* Waking a writer for every few bytes would cost more than sending them. */
	if (terminal && queue_in - queue_out <= QUEUE_SIZE / 4)
		tty_output_progressed(terminal);
}

static void pause_input(bool paused)
{
	input_paused = paused;
	hardware_write(MODEM_CONTROL, MODEM_DTR | MODEM_CONNECT_IRQ | (paused ? 0 : MODEM_RTS));
}

static void take_byte(void)
{
	uint8_t byte = hardware_read(DATA);

	if (size_receive(byte))
		return;
	if (byte == '\r')
		dumps_since_return = 0;
	tty_input(terminal, byte);
}

static void receive(void)
{
	for (int taken = 0; taken < MAX_SERVICE_ROUNDS && read_status() & STATUS_RECEIVED; taken++) {
		if (noisy)
			hardware_read(DATA);
		else if (input_paused)
			break;
		else if (tty_wants_input(terminal))
			take_byte();
		else
			pause_input(true);
	}
}

static void end_noise(struct timer *timer)
{
	uint32_t errors_before = line_errors;

	(void)timer;
	receive(); /* the chip may hold more of it */
	if (line_errors != errors_before)
		return;
	if (breaks_in_noise == 1 && dumps_since_return < MAX_DUMPS) {
		dumps_since_return++;
		processes_dump();
	}
	/* Unless the printing met another error, which has started the timer again. */
	noisy = line_errors != errors_before;
	breaks_in_noise = 0;
}

/* The interrupt is an edge: there will be no other until every cause of this one has been dealt with. */
static void serve(struct interrupt_handler *handler)
{
	int rounds = 0;

	has_interrupted |= handler != NULL;
	do {
		receive();
		transmit();
		update_interrupts();
	} while (!(hardware_read(INTERRUPT_CAUSE) & CAUSE_NONE) && ++rounds < MAX_SERVICE_ROUNDS);
}

static void keep_watch(void)
{
	if (terminal && (polling || queue_in != queue_out) && !timer_is_pending(&watchdog))
		timer_start(&watchdog, polling ? POLLING_MS : WATCHDOG_MS);
}

/* Runs while output is queued. Makes up for a lost interrupt, and notices a stall. */
static void watch(struct timer *timer)
{
	(void)timer;
	if (queue_in != queue_out)
		idle_milliseconds += polling ? POLLING_MS : WATCHDOG_MS;
	polling = !has_interrupted && (polling || queue_in != queue_out);
	serve(NULL);
	if (idle_milliseconds >= STALL_LIMIT_MS && queue_in != queue_out) {
		stalled = true;
		tty_output_progressed(terminal);
	}
	keep_watch();
}

/* Polls until no more than `limit` bytes are queued. Returns false if the port has stalled. */
static bool poll_down_to(unsigned limit)
{
	unsigned waited = 0;

	while (queue_in - queue_out > limit) {
		uint32_t state = hardware_mask();
		unsigned before = queue_out;

		transmit();
		waited = queue_out == before ? waited + POLL_US : 0;
		if (waited >= POLL_LIMIT_US)
			stalled = true;
		hardware_unmask(state);
		if (stalled)
			return false;
		if (waited > 0)
			hardware_delay(POLL_US);
	}
	return true;
}

void serial_put(uint8_t byte)
{
	if (present && poll_down_to(QUEUE_SIZE - 1))
		queue[queue_in++ % QUEUE_SIZE] = byte;
}

void serial_start(void)
{
	uint32_t state = hardware_mask();

	/* Some chips do not interrupt for a transmitter that is idle already, so we send the first bytes. */
	transmit();
	update_interrupts();
	keep_watch();
	hardware_unmask(state);
}

static bool has_sent_all(void)
{
	uint32_t state = hardware_mask();
	bool all_sent = read_status() & STATUS_ALL_SENT;

	hardware_unmask(state);
	return all_sent;
}

void serial_drain(void)
{
	if (!present || !poll_down_to(0))
		return;
	for (unsigned waited = 0; waited < POLL_LIMIT_US && !has_sent_all(); waited += POLL_US)
		hardware_delay(POLL_US);
}

size_t serial_room(struct tty *tty)
{
	(void)tty;
	return stalled ? QUEUE_SIZE : QUEUE_SIZE - (queue_in - queue_out);
}

bool serial_is_drained(struct tty *tty)
{
	(void)tty;
	return stalled || queue_in == queue_out;
}

void serial_discard_output(struct tty *tty)
{
	uint32_t state = hardware_mask();

	(void)tty;
	queue_out = queue_in;
	hardware_unmask(state);
}

void serial_resume_input(struct tty *tty)
{
	uint32_t state = hardware_mask();

	(void)tty;
	if (input_paused) {
		pause_input(false);
		serve(NULL);
	}
	hardware_unmask(state);
}

/* A bus with nothing on it can echo the last byte written, so the delay puts another there first. */
static bool register_holds(uint8_t value)
{
	hardware_write(INTERRUPT_ENABLE, value);
	hardware_delay(1);
	return (hardware_read(INTERRUPT_ENABLE) & ENABLE_ALL) == value;
}

/* Only while the transmitter is idle, and before input has a terminal to go to. */
static void set_fifo(bool on)
{
	/* A change empties the receiver, so first shut the line out and rescue what was typed during boot. */
	hardware_write(MODEM_CONTROL, MODEM_LOOPBACK);
	while (early_count < sizeof(early_input) && read_status() & STATUS_RECEIVED)
		early_input[early_count++] = hardware_read(DATA);
	hardware_write(FIFO_CONTROL, on ? FIFO_ON : 0);
	hardware_write(MODEM_CONTROL, MODEM_DTR);
	burst_size = on ? FIFO_SIZE : 1;
}

void serial_early_init(void)
{
	hardware_write(LINE_CONTROL, LINE_8N1);
	present = register_holds(ENABLE_ALL) && register_holds(0);
	if (!present)
		return;
	serial_drain(); /* the boot loader's last words */
	hardware_write(LINE_CONTROL, LINE_SHOW_DIVISOR | LINE_8N1);
	hardware_write(DIVISOR_LOW, DIVISOR_115200);
	hardware_write(DIVISOR_HIGH, 0);
	hardware_write(LINE_CONTROL, LINE_8N1);
	hardware_write(MODEM_CONTROL, MODEM_DTR);
}

void serial_init(struct tty *tty)
{
	static struct interrupt_handler handler = { .handle = serve };
	uint32_t state;

	log_printf("com1: ");
	if (!present) {
		log_printf("none\n");
		return;
	}
	state = hardware_mask();
	set_fifo(use_fifo);
	if ((hardware_read(INTERRUPT_CAUSE) & CAUSE_FIFO_WORKS) != CAUSE_FIFO_WORKS)
		set_fifo(false);
	terminal = tty;
	for (unsigned i = 0; i < early_count && !noisy; i++)
		tty_input(tty, early_input[i]);
	timer_init(&watchdog, watch);
	timer_init(&quiet, end_noise);
	if (noisy)
		timer_start(&quiet, QUIET_MS);
	hardware_attach(COM1_IRQ, &handler);
	pause_input(false);
	serve(NULL);
	hardware_unmask(state);
	serial_kind = burst_size > 1 ? "115200 8N1, 16-byte FIFO" : "115200 8N1, no FIFO";
	log_printf("%s\n", serial_kind);
}
