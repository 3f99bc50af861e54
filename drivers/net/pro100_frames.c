/* Moving frames to and from the Pro/100, by DMA. pro100.h explains command blocks and RFDs. */
#include "drivers/net/pro100.h"
#include "kern/core/kstat.h"

COUNTER(send_errors, "pro100.send_errors", "frames that the card could not send");
COUNTER(receive_errors, "pro100.receive_errors", "frames that arrived damaged");
COUNTER(receiver_stops, "pro100.receiver_stops", "times that the receiver ran out of RFDs");

static void fill_transmit_block(struct pro100_block *block, const void *frame, size_t length)
{
	block->buffers = NO_POINTER;
	block->count = length | COUNT_END_OF_FRAME;
	block->threshold = THRESHOLD_WHOLE_FRAME;
	block->buffer_count = 0;
	memcpy(block->frame, frame, length);
}

/* Makes a receive frame descriptor (RFD) empty, and marks it as the last that the receive unit may fill. */
static void clear_rfd(struct pro100_block *rfd)
{
	rfd->buffers = NO_POINTER;
	rfd->count = 0;
	rfd->room = RECEIVE_ROOM;
	rfd->command = BLOCK_END;
	rfd->status = 0;
}

/* Hands the frame in a completed RFD to the network stack, unless it is damaged. */
static void deliver(struct pro100 *chip, const struct pro100_block *rfd)
{
	hardware_barrier();
	size_t length = rfd->count & COUNT_LENGTH;

	if ((rfd->status & BLOCK_OK) && length >= sizeof(struct ethernet_header) && length <= RECEIVE_ROOM)
		interface_receive(&chip->card.interface, rfd->frame, length);
	else
		receive_errors++;
}

#ifdef SOLVED_PRO100
/*
 * Each unit has a DMA ring whose links never change; only the mark that stops the chip moves round. The
 * newest command block has BLOCK_SUSPEND, and the last free RFD has BLOCK_END. The chip takes no locks, so to
 * give it more we set the mark in the new place first and then clear the old. Then it always has one to stop
 * at.
 */
#define SEND_BLOCKS 16
#define RECEIVE_RFDS 48 /* a whole TCP window */
#define STUCK_SECONDS 3

struct pro100_frames {
	struct pro100_block *blocks[SEND_BLOCKS], *rfds[RECEIVE_RFDS];
	uint32_t queued, finished; /* counts of blocks since the reset; the ring holds those between */
	bool cu_is_started;
	uint32_t finished_at_check;
	unsigned stuck_seconds;

	unsigned next_rfd;
	volatile bool check_receiver; /* it may have stopped; the interrupt handler sets this too */
};

/*
 * Clears the card's interrupt causes, and returns whether it had any. This must come before the work that
 * they stand for. Done afterwards, it could clear a cause that came meanwhile, whose work would be left
 * undone.
 */
static bool acknowledge(struct pro100 *chip)
{
	uint8_t causes = pro100_read(chip, PRO100_CAUSES);

	if (causes == 0 || causes == CAUSES_CARD_GONE)
		return false;
	pro100_write(chip, PRO100_CAUSES, causes);
	if (causes & CAUSE_RU_STOPPED)
		chip->frames->check_receiver = true;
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
	 * Our state goes in the unused half of the set-up block's page. Pages cannot be freed, so those that
	 * a failed call has allocated stay there for the next call.
	 */
	struct pro100_frames *frames = (struct pro100_frames *)(chip->setup + 1);

	if (!allocate_ring(frames->blocks, SEND_BLOCKS) || !allocate_ring(frames->rfds, RECEIVE_RFDS))
		return -ENOMEM;
	chip->frames = frames;
	card_attach_interrupt(&chip->card, handle_interrupt);
	return 0;
}

void pro100_frames_start(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;

	frames->queued = frames->finished = frames->finished_at_check = frames->stuck_seconds = 0;
	frames->cu_is_started = frames->check_receiver = false;
	frames->next_rfd = 0;
	for (unsigned i = 0; i < RECEIVE_RFDS; i++) {
		clear_rfd(frames->rfds[i]);
		if (i > 0)
			frames->rfds[i - 1]->command = 0;
	}
	pro100_command(chip, COMMAND_RU_START, hardware_dma_address(frames->rfds[0]));
}

/* Takes back the command blocks that the chip has completed, oldest first. */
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
 * Returns the next command block to fill; or null, if the ring is full. One block is always left unused,
 * because on resuming the chip reads again the block that it stopped on.
 */
static struct pro100_block *free_block(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;

	reclaim_blocks(frames);
	return frames->queued - frames->finished < SEND_BLOCKS - 1 && !chip->has_failed
	               ? frames->blocks[frames->queued % SEND_BLOCKS]
	               : NULL;
}

/* Gives a filled block to the CU as the new end of its list. */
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
	return frames->rfds[frames->next_rfd]->status & BLOCK_COMPLETE;
}

/* Delivers the next frame, and gives its RFD back to the RU as the new end of its ring. */
static void take_frame(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;
	unsigned index = frames->next_rfd;

	deliver(chip, frames->rfds[index]);
	clear_rfd(frames->rfds[index]);
	hardware_barrier();
	frames->rfds[(index + RECEIVE_RFDS - 1) % RECEIVE_RFDS]->command = 0;
	frames->next_rfd = (index + 1) % RECEIVE_RFDS;
}

/*
 * Starts the RU again if it has stopped. It may have read a BLOCK_END just before we cleared it, so it can
 * stop anywhere. It must go on at the first RFD that it has not filled. That is next_rfd only if no frame is
 * waiting; if one is, this returns false, so that the frame is taken first.
 */
static bool restart_receiver(struct pro100 *chip)
{
	struct pro100_frames *frames = chip->frames;

	frames->check_receiver = false;
	if (!pro100_await_acceptance(chip) || (pro100_read(chip, PRO100_STATE) & STATE_RU) == STATE_RU_READY)
		return true;
	if (frame_is_waiting(frames)) {
		frames->check_receiver = true;
		return false;
	}
	receiver_stops++;
	pro100_command(chip, COMMAND_RU_START, hardware_dma_address(frames->rfds[frames->next_rfd]));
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
	if (frames->check_receiver && !restart_receiver(chip))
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
	frames->check_receiver = true;
	return frames->stuck_seconds < STUCK_SECONDS;
}
#else
/*
 * The simplest driver that works. It sends one frame at a time, and spins until that has gone. It has room to
 * receive one, and takes no interrupts, so it finds that one only at the next clock tick.
 */
struct pro100_frames {
	struct pro100_block block, rfd;
};

int pro100_frames_create(struct pro100 *chip)
{
	chip->frames = hardware_dma_page();
	return chip->frames ? 0 : -ENOMEM;
}

void pro100_frames_start(struct pro100 *chip)
{
	struct pro100_block *rfd = &chip->frames->rfd;

	clear_rfd(rfd);
	rfd->link = hardware_dma_address(rfd);
	pro100_command(chip, COMMAND_RU_START, hardware_dma_address(rfd));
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
	const struct pro100_block *rfd = &chip->frames->rfd;

	(void)budget;
	if ((rfd->status & BLOCK_COMPLETE) &&
	    (pro100_read(chip, PRO100_STATE) & STATE_RU) != STATE_RU_READY) {
		deliver(chip, rfd);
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
