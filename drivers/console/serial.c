/*
 * COM1, at 115200 baud, 8N1. Its UART is an 8250, a 16450, or a 16550A with 16-byte FIFOs. With none, output
 * vanishes.
 *
 * All output passes through the terminal's ring buffer, which keeps it in order. Normally the transmit
 * interrupt empties the ring; a kernel message is pushed out by polling.
 *
 * When the terminal has no room for input we leave it in the UART and lower RTS, which asks the sender to
 * wait (hardware flow control). We never wait for CTS or a carrier ourselves: most cables have three wires.
 *
 * What is plugged in may well be a mouse. It sends at 1200 baud, so each of its zero bits lasts as long as
 * ten of our bytes and arrives as a break, and the end of one can look like a valid byte. So after any error
 * we drop all input until the line has been quiet for a while. Only a break that came alone was sent by a
 * person, and asks for a dump of the processes.
 */
#include "drivers/console/internal.h"

#define COM1 0x3F8
#define COM1_IRQ 4

#define DATA (COM1 + 0)
#define DIVISOR_LOW (COM1 + 0)
#define DIVISOR_HIGH (COM1 + 1)
#define DIVISOR_115200 1

#define INTERRUPT_ENABLE (COM1 + 1) /* IER */
#define ENABLE_RECEIVE 0x01
#define ENABLE_TRANSMIT 0x02
#define ENABLE_LINE_STATUS 0x04 /* so that a break is noticed even while input is paused */
#define ENABLE_ALL 0x0F

#define INTERRUPT_CAUSE (COM1 + 2) /* IIR */
#define CAUSE_NONE 0x01
#define CAUSE_FIFO_WORKS 0xC0 /* the first 16550 sets only one of these bits, and its FIFO is faulty */

#define FIFO_CONTROL (COM1 + 2) /* FCR */
#define FIFO_ON 0x01            /* and interrupt at the first byte, which leaves the most time to answer */
#define FIFO_SIZE 16

#define LINE_CONTROL (COM1 + 3) /* LCR */
#define LINE_8N1 0x03
#define LINE_SHOW_DIVISOR 0x80 /* DLAB */

#define MODEM_CONTROL (COM1 + 4) /* MCR */
#define MODEM_DTR 0x01
#define MODEM_RTS 0x02
#define MODEM_CONNECT_IRQ 0x08 /* OUT2 */
#define MODEM_LOOPBACK 0x10

#define LINE_STATUS (COM1 + 5) /* LSR */
#define STATUS_RECEIVED 0x01
#define STATUS_OVERRUN 0x02
#define STATUS_PARITY_ERROR 0x04
#define STATUS_FRAMING_ERROR 0x08
#define STATUS_BREAK 0x10
#define STATUS_MAY_SEND 0x20 /* THRE */
#define STATUS_ALL_SENT 0x40 /* TEMT */

#define MAX_SERVICE_ROUNDS 256
#define POLL_US 10
#define POLL_LIMIT_US 1000000
#define WATCHDOG_MS 10 /* one tick */
#define STALL_TICKS 3000
#define QUIET_TICKS 3 /* which span at least 20 ms; a mouse takes 8 ms over a byte */
#define MAX_DUMPS 3   /* until Return shows that there is a person, and not just noise */

/* Bochs ignores RTS, but holds input back for a receiver that has no FIFO. */
KNOB(use_fifo, "serial.fifo", 1, 0, 1, "use the FIFOs of COM1, if it has them; read at boot");
COUNTER(overruns, "serial.overruns", "times that input was lost because COM1 was not read in time");
COUNTER(line_errors, "serial.errors", "breaks, framing errors and parity errors on COM1, as from a mouse");

const char *serial_kind = "none";

static struct ring *const output = &console_tty.output;
static bool present;
static bool started;            /* by serial_init(); until then there are no interrupts and no timers */
static unsigned burst_size = 1; /* bytes that the transmitter takes at once */
static bool input_paused;
static uint8_t enabled_interrupts;

/*
 * The watchdog runs at every tick while there is noise, or output is queued; it makes up for a lost
 * interrupt. If none has ever come, the BIOS has left COM1 without its line, and the watchdog goes on polling
 * for good.
 */
static struct timer watchdog;
static bool has_interrupted, polling;
static unsigned idle_ticks;  /* since the transmitter last took a byte */
static unsigned noisy_ticks; /* left until the line counts as quiet again; 0 if it does */
static unsigned breaks_in_noise, dumps_since_return;

static void start_watchdog(void)
{
	if (started && !timer_is_pending(&watchdog))
		timer_start(&watchdog, WATCHDOG_MS);
}

/* Reading the register clears its errors, so every read must come here, with interrupts masked. */
static uint8_t read_status(void)
{
	uint8_t status = inb(LINE_STATUS);

	if (status & STATUS_OVERRUN)
		overruns++;
	if (status & (STATUS_PARITY_ERROR | STATUS_FRAMING_ERROR | STATUS_BREAK)) {
		line_errors++;
		noisy_ticks = QUIET_TICKS;
		breaks_in_noise += started && status & STATUS_BREAK;
		start_watchdog();
	}
	return status;
}

/* Gives the transmitter what it will take. Returns whether it took anything. Interrupts must be masked. */
static bool transmit(void)
{
	if (ring_count(output) == 0 || !(read_status() & STATUS_MAY_SEND))
		return false;
	for (unsigned left = MIN(burst_size, ring_count(output)); left > 0; left--)
		outb(DATA, *ring_at(output, output->out++));
	console_tty.stalled = false;
	idle_ticks = 0;
	/* Waking a writer for every few bytes would cost more than sending them. */
	if (started && ring_count(output) <= output->size / 4)
		wake_all(&console_tty.changed);
	return true;
}

/* Sends what is queued, in the background. */
void serial_start(void)
{
	uint32_t saved = hardware_mask();

	/* Some UARTs do not interrupt for a transmitter that is idle already, so we send the first bytes. */
	transmit();

	bool busy = ring_count(output) > 0;
	uint8_t wanted =
	        ENABLE_LINE_STATUS | (input_paused ? 0 : ENABLE_RECEIVE) | (busy ? ENABLE_TRANSMIT : 0);
	if (started && wanted != enabled_interrupts)
		outb(INTERRUPT_ENABLE, enabled_interrupts = wanted);
	if (busy || polling || noisy_ticks)
		start_watchdog();
	hardware_unmask(saved);
}

static void pause_input(bool paused)
{
	input_paused = paused;
	outb(MODEM_CONTROL, MODEM_DTR | MODEM_CONNECT_IRQ | (paused ? 0 : MODEM_RTS));
}

/* Passes on what the receiver holds, for as long as the terminal wants it. Interrupts must be masked. */
static void receive(void)
{
	for (int taken = 0; taken < MAX_SERVICE_ROUNDS && read_status() & STATUS_RECEIVED; taken++) {
		if (noisy_ticks) {
			inb(DATA);
			continue;
		}
		if (input_paused || !tty_wants_input(&console_tty)) {
			pause_input(true);
			break;
		}

		uint8_t byte = inb(DATA);
		if (byte == '\r')
			dumps_since_return = 0;
		console_from_serial(byte);
	}
}

/*
 * The interrupt handler; others call it with null. The interrupt is edge-triggered, so there will be no other
 * until every cause of this one has been dealt with.
 */
static void serve(struct interrupt_handler *handler)
{
	int rounds = 0;

	has_interrupted |= handler != NULL;
	do {
		receive();
		serial_start();
	} while (!(inb(INTERRUPT_CAUSE) & CAUSE_NONE) && ++rounds < MAX_SERVICE_ROUNDS);
}

static void watch(MAYBE_UNUSED struct timer *timer)
{
	uint32_t errors_before = line_errors;

	idle_ticks += ring_count(output) > 0;
	polling = !has_interrupted && (polling || ring_count(output) > 0);
	serve(NULL);

	/* A transmitter that has stopped must not stop the screen too, so writers no longer wait for it. */
	if (idle_ticks >= STALL_TICKS && ring_count(output) > 0) {
		console_tty.stalled = true;
		wake_all(&console_tty.changed);
	}
	if (noisy_ticks && line_errors == errors_before && --noisy_ticks == 0) {
		bool is_request = breaks_in_noise == 1 && dumps_since_return < MAX_DUMPS;

		breaks_in_noise = 0;
		dumps_since_return += is_request;
		if (is_request)
			processes_dump();
	}
}

/* Polls until at most `limit` bytes are queued and the status has the bits `wanted`, or the port stalls. */
static void poll_until(unsigned limit, uint8_t wanted)
{
	for (unsigned waited = 0;; waited += POLL_US) {
		uint32_t saved = hardware_mask();

		if (transmit())
			waited = 0;
		console_tty.stalled |= waited >= POLL_LIMIT_US;

		bool done = ring_count(output) <= limit && (read_status() & wanted) == wanted;
		hardware_unmask(saved);
		if (done || console_tty.stalled)
			return;
		hardware_delay(POLL_US);
	}
}

/* Queues a byte, first polling for room if there is none. Interrupts must be masked. */
void serial_put(uint8_t byte)
{
	if (ring_room(output) == 0)
		poll_until(output->size - 1, 0);
	if (present && ring_room(output) > 0)
		ring_put(output, byte);
}

/* Sends what is queued by polling, and returns when the last bit has left. */
void serial_drain(void)
{
	if (present)
		poll_until(0, STATUS_ALL_SENT);
}

void serial_resume_input(MAYBE_UNUSED struct tty *tty)
{
	uint32_t saved = hardware_mask();

	if (input_paused) {
		pause_input(false);
		serve(NULL);
	}
	hardware_unmask(saved);
}

/* A bus with nothing on it can echo the last byte written. The delay writes a different byte in between. */
static bool register_holds(uint8_t value)
{
	outb(INTERRUPT_ENABLE, value);
	hardware_delay(1);
	return (inb(INTERRUPT_ENABLE) & ENABLE_ALL) == value;
}

/* The transmitter must be idle. */
static void set_fifo(bool on)
{
	/* A change empties the receiver, so first shut the line out and rescue what was typed during boot. */
	outb(MODEM_CONTROL, MODEM_LOOPBACK);
	receive();
	outb(FIFO_CONTROL, on ? FIFO_ON : 0);
	outb(MODEM_CONTROL, MODEM_DTR);
	burst_size = on ? FIFO_SIZE : 1;
}

/* Finds the UART, and prepares it for polled output. */
void serial_early_init(void)
{
	outb(LINE_CONTROL, LINE_8N1);
	present = register_holds(ENABLE_ALL) && register_holds(0);
	if (!present)
		return;
	serial_drain(); /* the boot loader's last words */
	outb(LINE_CONTROL, LINE_SHOW_DIVISOR | LINE_8N1);
	outb(DIVISOR_LOW, DIVISOR_115200);
	outb(DIVISOR_HIGH, 0);
	outb(LINE_CONTROL, LINE_8N1);
	outb(MODEM_CONTROL, MODEM_DTR);
}

/* Turns on input and interrupts. */
void serial_init(void)
{
	static struct interrupt_handler handler = { .handle = serve };

	log_printf("com1: ");
	if (present) {
		uint32_t saved = hardware_mask();

		set_fifo(use_fifo);
		if ((inb(INTERRUPT_CAUSE) & CAUSE_FIFO_WORKS) != CAUSE_FIFO_WORKS)
			set_fifo(false);
		serial_kind = burst_size > 1 ? "115200 8N1, 16-byte FIFO" : "115200 8N1, no FIFO";
		timer_init(&watchdog, watch);
		started = true;
		if (noisy_ticks) /* what was rescued before the error was probably noise too */
			console_tty.received.out = console_tty.received.in;
		hardware_attach(COM1_IRQ, &handler);
		pause_input(false);
		serve(NULL);
		hardware_unmask(saved);
	}
	log_printf("%s\n", serial_kind);
}
