/* Moving frames to and from the Pro/100. */
#include "drivers/net/pro100.h"
#include "kern/core/kstat.h"

COUNTER(send_errors, "pro100.send_errors", "frames that the card could not send");
COUNTER(receive_errors, "pro100.receive_errors", "frames that arrived damaged");
COUNTER(receiver_stops, "pro100.receiver_stops", "times that the receiver ran out of descriptors");

static void fill_transmit_block(struct pro100_block *block, const void *frame, size_t length)
{
	block->buffers = NO_POINTER;
	block->count = length | COUNT_END_OF_FRAME;
	block->threshold = THRESHOLD_WHOLE_FRAME;
	block->buffer_count = 0;
	memcpy(block->frame, frame, length);
}

/* Makes a descriptor ready for a frame, as the last that the receiver may fill. */
static void clear_descriptor(struct pro100_block *descriptor)
{
	descriptor->buffers = NO_POINTER;
	descriptor->count = 0;
	descriptor->room = RECEIVE_ROOM;
	descriptor->command = BLOCK_END;
	descriptor->status = 0;
}

/* The descriptor must be complete. */
static void deliver(struct pro100 *chip, const struct pro100_block *descriptor)
{
	hardware_barrier();
	size_t length = descriptor->count & COUNT_LENGTH;

	if ((descriptor->status & BLOCK_OK) && length >= sizeof(struct ethernet_header) &&
	    length <= RECEIVE_ROOM)
		interface_receive(&chip->card.interface, descriptor->frame, length);
	else
		receive_errors++;
}

#ifdef SOLVED_PRO100
/*
 * Each unit has a ring whose links never change; only the mark that stops the chip moves round. The newest
 * command block has BLOCK_SUSPEND, and the last free descriptor has BLOCK_END. To give the chip more, we set
 * the mark in the new place first and then clear the old, so that at every moment there is one to stop at.
 */
#define SEND_BLOCKS 16
#define RECEIVE_DESCRIPTORS 48 /* a whole TCP window */
#define STUCK_SECONDS 3

struct pro100_frames {
	struct pro100_block *blocks[SEND_BLOCKS], *descriptors[RECEIVE_DESCRIPTORS];
	uint32_t queued, finished; /* blocks since the start; the ring holds those between */
	bool cu_is_started;
	uint32_t finished_at_check;
	unsigned stuck_seconds;

	unsigned next_descriptor;
	volatile bool receiver_is_suspect; /* set by the interrupt handler too */
};

/* Returns whether there was anything to acknowledge. The work is done afterwards, so no cause can be lost. */
static bool acknowledge(struct pro100 *chip)
{
	uint8_t causes = pro100_read(chip, PRO100_CAUSES);

	if (causes == 0 || causes == CAUSES_CARD_GONE)
		return false;
	pro100_write(chip, PRO100_CAUSES, causes);
	if (causes & CAUSE_RU_STOPPED)
		chip->frames->receiver_is_suspect = true;
	return true;
}

static void handle_interrupt(struct interrupt_handler *handler)
{
	struct pro100 *chip = container_of(handler, struct pro100, card.handler);

	if (acknowledge(chip)) { /* otherwise it is from another device on the line */
		pro100_write(chip, PRO100_MASK, MASK_ALL);
		card_note_interrupt(&chip->card);
	}
}

static bool allocate_ring(struct pro100_block **ring, unsigned size)
{
	for (unsigned i = 0; i < size; i += 2) {
		if (!ring[i] && !(ring[i] = hardware_dma_page()))
			return false;
		ring[i + 1] = ring[i] + 1;
	}
	for (unsigned i = 0; i < size; i++)
		ring[i]->link = hardware_dma_address(ring[(i + 1) % size]);
	return true;
}

int pro100_frames_create(struct pro100 *chip)
{
	/*
	 * The set-up block uses half of its page. What a failed attempt has allocated is kept for the next.
	 */
	struct pro100_frames *frames = (struct pro100_frames *)(chip->setup + 1);

	if (!allocate_ring(frames->blocks, SEND_BLOCKS) ||
	    !allocate_ring(frames->descriptors, RECEIVE_DESCRIPTORS))
		return -ENOMEM;
	chip->frames = frames;
	card_attach_interrupt(&chip->card, handle_interrupt);
	return 0;
}

void pro100_frames_start(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;

	frames->queued = frames->finished = frames->finished_at_check = frames->stuck_seconds = 0;
	frames->cu_is_started = frames->receiver_is_suspect = false;
	frames->next_descriptor = 0;
	for (unsigned i = 0; i < RECEIVE_DESCRIPTORS; i++) {
		clear_descriptor(frames->descriptors[i]);
		if (i > 0)
			frames->descriptors[i - 1]->command = 0;
	}
	pro100_command(chip, COMMAND_RU_START, hardware_dma_address(frames->descriptors[0]));
}

static void reclaim_blocks(struct pro100_frames *frames)
{
	for (; frames->finished != frames->queued; frames->finished++) {
		uint16_t status = frames->blocks[frames->finished % SEND_BLOCKS]->status;

		if (!(status & BLOCK_COMPLETE))
			return;
		send_errors += !(status & BLOCK_OK);
	}
}

/*
 * Returns null if the ring is full. One block is always spared: on resuming, the chip reads again the one it
 * stopped on.
 */
static struct pro100_block *free_block(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;

	reclaim_blocks(frames);
	return frames->queued - frames->finished < SEND_BLOCKS - 1 && !chip->has_failed
	               ? frames->blocks[frames->queued % SEND_BLOCKS]
	               : NULL;
}

static void append_block(struct pro100 *chip, struct pro100_block *block, uint16_t command)
{
	struct pro100_frames *frames = chip->frames;
	struct pro100_block *previous = frames->blocks[(frames->queued++ - 1) % SEND_BLOCKS];

	block->status = 0;
	block->command = command | BLOCK_SUSPEND;
	hardware_barrier();
	if (!frames->cu_is_started) {
		frames->cu_is_started = true;
		pro100_command(chip, COMMAND_CU_START, hardware_dma_address(block));
		return;
	}
	previous->command &= ~BLOCK_SUSPEND; /* 16 bits: the chip may be writing the status beside it */

	/*
	 * Resuming an active CU is harmless, while asking first would be a race. Some chips hang if a resume
	 * comes just as they stop, unless an empty command has gone before it.
	 */
	if (pro100_command(chip, COMMAND_NOTHING, 0) && pro100_await_acceptance(chip)) {
		hardware_delay(1);
		pro100_command(chip, COMMAND_CU_RESUME, 0);
	}
}

bool pro100_transmit(struct interface *interface, const void *frame, size_t length)
{
	struct pro100_block *block = free_block(pro100_of(interface));

	if (block) {
		fill_transmit_block(block, frame, length);
		append_block(pro100_of(interface), block, BLOCK_TRANSMIT);
	}
	return block != NULL;
}

void pro100_set_multicast(struct pro100 *chip)
{
	struct pro100_block *block = free_block(chip);

	if (block) {
		block->parameters[0] = block->parameters[1] = 0;
		append_block(chip, block, BLOCK_SET_MULTICAST);
	}
}

static bool frame_is_waiting(const struct pro100_frames *frames)
{
	return frames->descriptors[frames->next_descriptor]->status & BLOCK_COMPLETE;
}

static void take_frame(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;
	unsigned index = frames->next_descriptor;

	deliver(chip, frames->descriptors[index]);
	clear_descriptor(frames->descriptors[index]);
	hardware_barrier();
	frames->descriptors[(index + RECEIVE_DESCRIPTORS - 1) % RECEIVE_DESCRIPTORS]->command = 0;
	frames->next_descriptor = (index + 1) % RECEIVE_DESCRIPTORS;
}

/*
 * The chip may have read a BLOCK_END just before we cleared it, so it can stop anywhere. It must go on at the
 * first descriptor that it has not filled, which is ours only once we have taken all that it filled before it
 * stopped.
 */
static bool revive_receiver(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;

	frames->receiver_is_suspect = false;
	if (!pro100_await_acceptance(chip) || (pro100_read(chip, PRO100_STATE) & STATE_RU) == STATE_RU_READY)
		return true;
	if (frame_is_waiting(frames)) {
		frames->receiver_is_suspect = true;
		return false;
	}
	receiver_stops++;
	pro100_command(chip, COMMAND_RU_START,
	               hardware_dma_address(frames->descriptors[frames->next_descriptor]));
	return true;
}

bool pro100_move_frames(struct pro100 *chip, unsigned budget)
{
	struct pro100_frames *frames = chip->frames;

	acknowledge(chip);
	reclaim_blocks(frames);
	for (; frame_is_waiting(frames); budget--) {
		if (budget == 0)
			return false;
		take_frame(chip);
	}
	if (frames->receiver_is_suspect && !revive_receiver(chip))
		return false;
	if (chip->card.irq)
		pro100_write(chip, PRO100_MASK, 0);
	return true;
}

bool pro100_check_frames(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;

	reclaim_blocks(frames);
	bool is_stuck = frames->finished != frames->queued && frames->finished == frames->finished_at_check;
	frames->stuck_seconds = is_stuck && chip->card.interface.has_link ? frames->stuck_seconds + 1 : 0;
	frames->finished_at_check = frames->finished;
	frames->receiver_is_suspect = true;
	return frames->stuck_seconds < STUCK_SECONDS;
}
#else
/*
 * The simplest driver that works. It sends one frame at a time, and spins until that has gone. It has room to
 * receive one, and takes no interrupts, so it finds that one only at the next clock tick.
 */
struct pro100_frames {
	struct pro100_block block, descriptor;
};

int pro100_frames_create(struct pro100 *chip)
{
	chip->frames = hardware_dma_page();
	return chip->frames ? 0 : -ENOMEM;
}

void pro100_frames_start(struct pro100 *chip)
{
	struct pro100_block *descriptor = &chip->frames->descriptor;

	clear_descriptor(descriptor);
	descriptor->link = hardware_dma_address(descriptor);
	pro100_command(chip, COMMAND_RU_START, hardware_dma_address(descriptor));
}

bool pro100_transmit(struct interface *interface, const void *frame, size_t length)
{
	struct pro100 *chip = pro100_of(interface);

	if (chip->has_failed)
		return false;
	fill_transmit_block(&chip->frames->block, frame, length);
	send_errors += !pro100_run(chip, &chip->frames->block, BLOCK_TRANSMIT);
	return true;
}

void pro100_set_multicast(struct pro100 *chip)
{
	chip->setup->parameters[0] = chip->setup->parameters[1] = 0;
	pro100_run(chip, chip->setup, BLOCK_SET_MULTICAST);
}

bool pro100_move_frames(struct pro100 *chip, unsigned budget)
{
	const struct pro100_block *descriptor = &chip->frames->descriptor;

	(void)budget;
	if ((descriptor->status & BLOCK_COMPLETE) &&
	    (pro100_read(chip, PRO100_STATE) & STATE_RU) != STATE_RU_READY) {
		deliver(chip, descriptor);
		receiver_stops++;
		pro100_frames_start(chip);
	}
	return true;
}

bool pro100_check_frames(struct pro100 *chip)
{
	return !chip->has_failed;
}
#endif
