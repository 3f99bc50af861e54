/*
 * Carries out one ATA command, as a state machine that never sleeps. The data moves by programmed I/O (PIO),
 * where the processor copies it through a port, or by DMA.
 *
 *     PIO: drive ready -> registers -> (first block of a write) -> interrupt -> block -> interrupt ...
 *     DMA: drive ready -> PRD table -> registers -> start the bus master -> interrupt -> stop it
 *
 * Each step reads the drive's status and acts on that alone, whether an interrupt or the timer made us look.
 * So a spurious interrupt does no harm, and the timer makes up for a lost one. Every phase has a deadline.
 *
 * PIO moves 16 bits at a time with interrupts masked. The faulty CMD640 controller needs that wherever
 * drivers/pci/pci.c cannot find it, as on the VESA local bus.
 */
#include "drivers/ide/drive.h"

#define SPIN_LIMIT_US 1000

void channel_reset(struct channel *channel, uint8_t control)
{
	outb(channel->control_port, control | CONTROL_RESET);
	hardware_delay(ATA_RESET_PULSE_US);
	outb(channel->control_port, control);
	hardware_delay(ATA_RESET_SETTLE_US);
	channel->needs_reset = false;
}

void drive_select(const struct drive *drive, uint8_t bits)
{
	channel_write(drive->channel, ATA_DEVICE,
	              DEVICE_ALWAYS | (drive->is_slave ? DEVICE_SLAVE : 0) | bits);
	hardware_delay(ATA_SETTLE_US);
}

/*
 * Returns the status, having spun a little if the drive is busy. This is for the waits that end with no
 * interrupt. They are nearly always far shorter than a tick, so leaving them to the timer would be slow.
 */
static uint8_t poll_status(const struct channel *channel)
{
	for (int spent = 0; spent < SPIN_LIMIT_US && inb(channel->control_port) & STATUS_BUSY; spent++)
		hardware_delay(1);
	return channel_read(channel, ATA_STATUS);
}

/* Copies the sectors that one interrupt stands for. They may lie in several segments. */
static void move_block(struct command *command)
{
	uint16_t port = command->drive->channel->base_port + ATA_DATA;
	unsigned left = MIN(command->sectors_left, command->sectors_per_block);

	command->sectors_left -= left;
	while (left > 0) {
		unsigned sectors = left;
		void *memory = command->sample ? command->sample : disk_cursor_take(&command->data, &sectors);

		if (command->writing)
			outsw(port, memory, sectors * ATA_SECTOR_WORDS);
		else
			insw(port, memory, sectors * ATA_SECTOR_WORDS);
		left -= sectors;
	}
	hardware_delay(ATA_SETTLE_US);
	command->phase = PHASE_INTERRUPT;
	command->milliseconds_left = command->timeout_ms;
}

/* The drive has a command that uses no DMA. It is still at work, has finished, or wants a block moved. */
static enum outcome serve_pio(struct command *command, uint8_t status)
{
	struct channel *channel = command->drive->channel;
	bool wants_data = status & STATUS_DATA_REQUEST;

	if (status & STATUS_BUSY)
		return OUTCOME_WAITING;
	if (status & STATUS_FAULT || (wants_data && (status & STATUS_ERROR || command->sectors_left == 0))) {
		channel->needs_reset = true; /* it is in no state to take another command */
		return OUTCOME_FAILED;
	}
	if (status & STATUS_ERROR)
		return channel_read(channel, ATA_ERROR) & ERROR_ABORTED ? OUTCOME_REFUSED : OUTCOME_FAILED;
	if (!wants_data)
		return command->sectors_left == 0 ? OUTCOME_DONE : OUTCOME_WAITING;

	move_block(command);
	/* A read ends with its last block. A write has not succeeded until the drive says so. */
	return !command->writing && command->sectors_left == 0 ? OUTCOME_DONE : OUTCOME_WAITING;
}

/* Gives the drive the command, once it is ready for one. After a reset, being ready is all that we want. */
static enum outcome issue(struct command *command)
{
	const struct channel *channel = command->drive->channel;

	drive_select(command->drive, command->address >> DEVICE_SHIFT);
	if ((poll_status(channel) & (STATUS_BUSY | STATUS_READY | STATUS_DATA_REQUEST)) != STATUS_READY)
		return OUTCOME_WAITING;
	if (command->phase == PHASE_RESET)
		return OUTCOME_DONE;

	if (command->by_dma)
		dma_load(command);
	channel_write(channel, ATA_FEATURES, command->features);
	channel_write(channel, ATA_COUNT, command->count);
	channel_write(channel, ATA_ADDRESS_LOW, command->address);
	channel_write(channel, ATA_ADDRESS_MIDDLE, command->address >> 8);
	channel_write(channel, ATA_ADDRESS_HIGH, command->address >> 16);
	channel_write(channel, ATA_COMMAND, command->code);
	hardware_delay(ATA_SETTLE_US);
	if (command->by_dma)
		outb(channel->dma_port + DMA_COMMAND, DMA_START | (command->writing ? 0 : DMA_TO_MEMORY));

	/* The drive asks for the first block of a PIO write without an interrupt. */
	command->phase = command->writing && !command->by_dma ? PHASE_FIRST_BLOCK : PHASE_INTERRUPT;
	command->milliseconds_left = command->timeout_ms;
	return command->phase == PHASE_FIRST_BLOCK ? serve_pio(command, poll_status(channel))
	                                           : OUTCOME_WAITING;
}

/* A reset selects the master, and the slave cannot be selected until the master is no longer busy. */
static RARELY_CALLED enum outcome await_reset(struct command *command)
{
	uint8_t status = channel_read(command->drive->channel, ATA_STATUS);

	return status & STATUS_BUSY && status != STATUS_FLOATING ? OUTCOME_WAITING : issue(command);
}

enum outcome command_advance(struct command *command)
{
	const struct channel *channel = command->drive->channel;

	if (command->phase == PHASE_RESET)
		return await_reset(command);
	if (command->phase == PHASE_READY)
		return issue(command);
	if (!command->by_dma)
		return serve_pio(command, channel_read(channel, ATA_STATUS));
	return !dma_has_ended(channel) ? OUTCOME_WAITING : dma_stop(channel) ? OUTCOME_DONE : OUTCOME_FAILED;
}
