/*
 * Sending and receiving with an NE2000. The card has one selector for its register pages and one remote DMA
 * engine, and the interrupt handler must not find either in use. So each use is a critical section.
 */
#include "drivers/net/ne2000.h"

#include "kern/core/kstat.h"

#define RING_PAGES (NE_END_RING_PAGE - NE_FIRST_RING_PAGE)
#define LONGEST_FRAME 1518
#define MOST_FRAME_PAGES 7 /* some cards leave a page empty after a frame */
#define STATUS_ERRORS 0x0e
#define STATUS_INTACT 0x01
#define STOPPING_US 2000 /* for a frame on the wire; there is no sure sign that the card has stopped */
#define STUCK_SECONDS 2
#define POLL_US 10

/* What the card puts before each frame in the ring. */
struct ring_header {
	uint8_t status, next_page;
	uint16_t count; /* with this header */
};

COUNTER(send_errors, "ne2000.send_errors", "frames that the card could not send");
COUNTER(receive_errors, "ne2000.receive_errors", "frames that arrived damaged");
COUNTER(overflows, "ne2000.overflows", "times that the card's ring was full");
COUNTER(restarts, "ne2000.restarts", "times that the card was reset because it stopped or made no sense");

static struct ne2000 *chip_of(struct interface *interface)
{
	return container_of(interface, struct ne2000, card.interface);
}

static bool await_cause(const struct ne2000 *chip, uint8_t cause)
{
	for (unsigned waited = 0; waited < NE_WAIT_US; waited += POLL_US) {
		if (ne_read(chip, NE_CAUSES) & cause)
			return true;
		hardware_delay(POLL_US);
	}
	return false;
}

bool ne2000_reset(const struct ne2000 *chip, uint8_t data_mode)
{
	uint32_t saved = hardware_mask();

	outb(chip->card.base + NE_RESET, inb(chip->card.base + NE_RESET));
	hardware_delay(1);
	bool answers = await_cause(chip, NE_WAS_RESET);

	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_STOP);
	ne_write(chip, NE_DATA_MODE, data_mode);
	ne_write_pair(chip, NE_REMOTE_COUNT, 0);
	ne_write(chip, NE_MASK, 0);
	ne_write(chip, NE_CAUSES, NE_ALL_CAUSES);
	ne_write(chip, NE_RECEIVE_MODE, NE_STORE_NOTHING);
	ne_write(chip, NE_SEND_MODE, NE_LOOP_BACK);
	hardware_unmask(saved);
	return answers;
}

void ne2000_begin_remote(const struct ne2000 *chip, uint8_t direction, uint16_t address, uint16_t count)
{
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_START);
	ne_write(chip, NE_CAUSES, NE_REMOTE_DONE);
	ne_write_pair(chip, NE_REMOTE_COUNT, count);
	ne_write_pair(chip, NE_REMOTE_ADDRESS, address);
	ne_write(chip, NE_COMMAND, direction | NE_START);
}

/* `to` must have room for an even number of bytes. */
static void read_memory(const struct ne2000 *chip, uint16_t address, void *to, size_t length)
{
	uint32_t saved = hardware_mask();

	ne2000_begin_remote(chip, NE_REMOTE_READ, address, ROUND_UP(length, 2));
	insw(chip->card.base + NE_DATA, to, (length + 1) / 2);
	hardware_unmask(saved);
}

static bool write_memory(const struct ne2000 *chip, uint16_t address, const uint8_t *from, size_t length)
{
	uint32_t saved = hardware_mask();

	ne2000_begin_remote(chip, NE_REMOTE_WRITE, address, ROUND_UP(length, 2));
	outsw(chip->card.base + NE_DATA, from, length / 2);
	if (length % 2)
		outw(chip->card.base + NE_DATA, from[length - 1]);
	bool done = await_cause(chip, NE_REMOTE_DONE);
	hardware_unmask(saved);
	return done;
}

/* Tells the card that we are done with all before this page. */
static void advance_to(struct ne2000 *chip, uint8_t page)
{
	chip->next_page = page;
	ne_write(chip, NE_BOUNDARY, (page == NE_FIRST_RING_PAGE ? NE_END_RING_PAGE : page) - 1);
}

static bool restart(struct ne2000 *chip)
{
	chip->is_sending = false;
	chip->has_failed = !ne2000_reset(chip, NE_WORD_TRANSFERS);
	if (chip->has_failed)
		return false;

	uint32_t saved = hardware_mask();
	ne_write(chip, NE_SEND_PAGE, NE_SEND_BUFFER);
	ne_write(chip, NE_RING_START, NE_FIRST_RING_PAGE);
	ne_write(chip, NE_RING_STOP, NE_END_RING_PAGE);
	advance_to(chip, NE_FIRST_RING_PAGE);
	ne_write(chip, NE_COMMAND, NE_PAGE_1 | NE_REMOTE_NONE | NE_STOP);
	for (unsigned i = 0; i < MAC_LENGTH; i++)
		ne_write(chip, NE_ADDRESS + i, chip->card.interface.mac[i]);
	for (unsigned i = 0; i < 8; i++)
		ne_write(chip, NE_MULTICAST + i, 0);
	ne_write(chip, NE_CURRENT, NE_FIRST_RING_PAGE);
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_STOP);
	ne_write(chip, NE_CAUSES, NE_ALL_CAUSES);
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_START);
	ne_write(chip, NE_SEND_MODE, NE_SEND_NORMALLY);
	ne_write(chip, NE_RECEIVE_MODE, NE_ACCEPT_BROADCAST);
	hardware_unmask(saved);
	return true;
}

/*
 * An ISA line is edge-triggered: it interrupts only as it rises. Masking the card lowers the line, so any
 * cause that is still set when the card is unmasked raises it again, and none is lost.
 */
static void handle_interrupt(struct interrupt_handler *handler)
{
	struct ne2000 *chip = container_of(handler, struct ne2000, card.handler);

	if (ne_read(chip, NE_CAUSES) & NE_INTERRUPTS) {
		ne_write(chip, NE_MASK, 0);
		card_note_interrupt(&chip->card);
	}
}

static int start(struct interface *interface)
{
	struct ne2000 *chip = chip_of(interface);

	if (!restart(chip))
		return -EIO;
	if (!chip->card.handler.handle)
		card_attach_interrupt(&chip->card, handle_interrupt);
	card_start_timer(&chip->card);
	return 0;
}

static void stop(struct interface *interface)
{
	card_stop_timer(&chip_of(interface)->card);
	ne2000_reset(chip_of(interface), NE_WORD_TRANSFERS);
}

static void note_sent(struct ne2000 *chip, uint8_t causes)
{
	if (causes & (NE_SENT | NE_SEND_ERROR)) {
		ne_write(chip, NE_CAUSES, NE_SENT | NE_SEND_ERROR);
		send_errors += (causes & NE_SEND_ERROR) != 0;
		chip->is_sending = false;
	}
}

static bool transmit(struct interface *interface, const void *frame, size_t length)
{
	struct ne2000 *chip = chip_of(interface);

	if (chip->is_sending || chip->has_failed)
		return false;
	if (!write_memory(chip, NE_SEND_BUFFER * NE_PAGE_SIZE, frame, length)) {
		chip->has_failed = true;
		return false;
	}
	ne_write_pair(chip, NE_SEND_LENGTH, length);
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_SEND | NE_START);
	chip->is_sending = true;
	chip->sending_seconds = 0;
	return true;
}

static uint8_t current_page(const struct ne2000 *chip)
{
	uint32_t saved = hardware_mask();

	ne_write(chip, NE_COMMAND, NE_PAGE_1 | NE_REMOTE_NONE | NE_START);
	uint8_t page = ne_read(chip, NE_CURRENT);
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_START);
	hardware_unmask(saved);
	return page;
}

/* Whether the header leads to the next frame. Following a wrong one would deliver old frames again. */
static bool can_follow(const struct ne2000 *chip, const struct ring_header *header)
{
	unsigned pages = (header->next_page + RING_PAGES - chip->next_page) % RING_PAGES;
	unsigned high = header->count / NE_PAGE_SIZE, low = header->count % NE_PAGE_SIZE;

	if (header->next_page < NE_FIRST_RING_PAGE || header->next_page >= NE_END_RING_PAGE || pages == 0 ||
	    pages > MOST_FRAME_PAGES)
		return false;

	/* Old chips sometimes copy the count's low byte to its high byte. That costs only the one frame. */
	if (high == low && high >= MOST_FRAME_PAGES - 1)
		return true;
	return pages >= high + (low != 0) && pages <= high + 2;
}

/* Sets has_failed if the header is junk, since then there is no telling where the next frame is. */
static void take_frame(struct ne2000 *chip)
{
	static uint8_t frame[LONGEST_FRAME];
	uint16_t address = chip->next_page * NE_PAGE_SIZE;
	struct ring_header header;

	read_memory(chip, address, &header, sizeof header);
	if (!can_follow(chip, &header)) {
		chip->has_failed = true;
		return;
	}

	size_t length = header.count - sizeof header;
	bool is_good = (header.status & (STATUS_ERRORS | STATUS_INTACT)) == STATUS_INTACT &&
	               length >= ETHERNET_SHORTEST_FRAME && length <= sizeof frame;
	if (is_good) {
		size_t before_wrap = MIN(length, NE_END_RING_PAGE * NE_PAGE_SIZE - address - sizeof header);

		read_memory(chip, address + sizeof header, frame, before_wrap);
		if (before_wrap < length)
			read_memory(chip, NE_FIRST_RING_PAGE * NE_PAGE_SIZE, frame + before_wrap,
			            length - before_wrap);
	}
	advance_to(chip, header.next_page);
	if (is_good)
		interface_receive(&chip->card.interface, frame, length);
	else
		receive_errors++;
}

/* Returns whether the ring is now empty. */
static bool take_frames(struct ne2000 *chip, unsigned budget)
{
	for (; !chip->has_failed && chip->next_page != current_page(chip); budget--) {
		if (budget == 0)
			return false;
		take_frame(chip);
	}
	return true;
}

/* The receiver may stay dead after an overflow unless exactly these steps are taken. */
static void recover_from_overflow(struct ne2000 *chip)
{
	overflows++;
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_STOP);
	hardware_delay(STOPPING_US);
	ne_write_pair(chip, NE_REMOTE_COUNT, 0);
	note_sent(chip, ne_read(chip, NE_CAUSES));
	bool must_send_again = chip->is_sending;

	ne_write(chip, NE_SEND_MODE, NE_LOOP_BACK);
	ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_START);
	chip->is_sending = true; /* so that replies wait until the card is back on the cable */
	take_frames(chip, RING_PAGES);
	ne_write(chip, NE_CAUSES, NE_OVERFLOW);
	ne_write(chip, NE_SEND_MODE, NE_SEND_NORMALLY);
	chip->is_sending = must_send_again;
	if (must_send_again)
		ne_write(chip, NE_COMMAND, NE_REMOTE_NONE | NE_SEND | NE_START);
}

static void watchdog(struct ne2000 *chip)
{
	chip->card.check_is_due = false;
	note_sent(chip, ne_read(chip, NE_CAUSES));
	if (chip->has_failed || (chip->is_sending && ++chip->sending_seconds >= STUCK_SECONDS)) {
		restarts++;
		restart(chip);
	}
}

static bool serve(struct interface *interface, unsigned budget)
{
	struct ne2000 *chip = chip_of(interface);

	if (chip->card.check_is_due)
		watchdog(chip);
	if (chip->has_failed)
		return true;

	uint8_t causes = ne_read(chip, NE_CAUSES);
	ne_write(chip, NE_CAUSES, causes & (NE_RECEIVED | NE_RECEIVE_ERROR | NE_COUNTERS_FILLING));
	note_sent(chip, causes);
	receive_errors += (causes & NE_RECEIVE_ERROR) != 0;
	for (unsigned i = 0; (causes & NE_COUNTERS_FILLING) && i < 3; i++)
		ne_read(chip, NE_FIRST_COUNTER + i);
	if (causes & NE_OVERFLOW)
		recover_from_overflow(chip);

	if (!take_frames(chip, budget))
		return false;
	if (chip->has_failed)
		watchdog(chip);
	if (chip->card.irq && !chip->has_failed)
		ne_write(chip, NE_MASK, NE_INTERRUPTS);
	return true;
}

static bool service(struct interface *interface, unsigned budget)
{
	return card_service(interface, budget, serve);
}

const struct interface_ops ne2000_ops = { start, stop, transmit, service };
