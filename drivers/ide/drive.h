/* What the three parts of the IDE driver share. ide.c explains how they fit together. */
#pragma once

#include "drivers/hardware.h"
#include "drivers/ide/ata.h"
#include "kern/io/disk.h"

#define IDE_MODEL_LENGTH 40

/* A cable, with a master and a slave on it. */
struct channel {
	uint16_t base_port, control_port;
	uint8_t irq;
	struct interrupt_handler handler;
	bool needs_reset; /* a command was left unfinished */
	unsigned resets;
};

struct drive {
	struct disk_drive generic;
	const char *name;
	dev_t number;
	struct channel *channel;
	bool is_slave;
	bool hung; /* not even a reset made it ready */

	/* What the drive says of itself. */
	char model[IDE_MODEL_LENGTH + 1];
	uint32_t sectors;
	uint32_t chs_sectors; /* how many of them have a CHS address */
	unsigned heads, sectors_per_track;
	unsigned max_multiple;
	bool has_lba, promises_flush;

	/* What we have told it. A reset of its channel undoes that. */
	struct drive_settings {
		unsigned resets; /* the channel's count when these were true */
		bool geometry_set, cache_set;
		unsigned multiple; /* sectors per interrupt */
	} settings;
};

/* What a command waits for. */
enum phase { PHASE_READY, PHASE_FIRST_BLOCK, PHASE_INTERRUPT, PHASE_RESET };

/* One ATA command, and how far it has come. Waiting out a reset counts as one. */
struct command {
	struct drive *drive;
	uint8_t code, features, count, address[3], device; /* the registers */
	enum { NO_DATA, DATA_IN, DATA_OUT } direction;
	unsigned sectors_left, sectors_per_block;
	struct disk_cursor data;

	enum phase phase;
	int milliseconds_left; /* of this phase */
};

enum outcome {
	OUTCOME_WAITING,
	OUTCOME_DONE,
	OUTCOME_REFUSED, /* the drive aborted the command */
	OUTCOME_FAILED,  /* it reported some other error */
	OUTCOME_TIMED_OUT,
	OUTCOME_HUNG, /* it stays busy after a reset */
};

/* Takes the command as far as the drive allows. Never sleeps; interrupts must be masked. */
enum outcome command_advance(struct command *command);

/* Pulses the reset line, and leaves the control register at `control`. The drives then are busy for a while.
 */
void channel_reset(struct channel *channel, uint8_t control);

/* Sets the device register. `bits` go with the choice of master or slave. */
void drive_select(const struct drive *drive, uint8_t bits);

/* Resets the channel and fills in both drives. One that is not a usable disk is left with no sectors. */
void channel_probe(struct channel *channel, struct drive drives[2]);

static inline uint8_t channel_read(const struct channel *channel, unsigned offset)
{
	return hardware_read(channel->base_port + offset);
}

static inline void channel_write(const struct channel *channel, unsigned offset, uint8_t value)
{
	hardware_write(channel->base_port + offset, value);
}
