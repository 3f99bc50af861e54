/* What the parts of the IDE driver share. ide.c explains how they fit together. */
#pragma once

#include "drivers/hardware.h"
#include "drivers/ide/ata.h"
#include "kern/io/disk.h"

#define IDE_MODEL_LENGTH 40

/* A cable, with a master and a slave on it. */
struct channel {
	uint16_t base_port, control_port;
	uint16_t dma_port; /* of its bus master; 0 if it has none */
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
	bool hung;          /* not even a reset made it ready */
	bool bios_used_dma; /* the BIOS has set the controller's timings for it */
	bool dma_failed;    /* once is enough: it stays with PIO */

	/* What the drive says of itself. */
	char model[IDE_MODEL_LENGTH + 1];
	uint32_t sectors;
	uint32_t chs_sectors; /* how many of them have a CHS address */
	unsigned heads, sectors_per_track;
	unsigned max_multiple;
	bool has_lba, promises_flush, has_dma, has_dma_mode;

	/* What we have told it. A reset of its channel undoes that. */
	struct drive_settings {
		unsigned resets; /* the channel's count when these were true */
		bool geometry_set, cache_set;
		unsigned multiple; /* sectors per interrupt */
		enum { DMA_UNTRIED, DMA_SAMPLE_READ, DMA_PROVEN } trial;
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
	void *sample; /* for the trial of DMA: one sector goes here, in place of `data` */
	bool by_dma;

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

/* Whether the drive has something to report. It is not disturbed by the question. */
bool command_needs_attention(const struct command *command);

/* Pulses the reset line, and leaves the control register at `control`. The drives are then busy a while. */
void channel_reset(struct channel *channel, uint8_t control);

/* Sets the device register. `bits` go with the choice of master or slave. */
void drive_select(const struct drive *drive, uint8_t bits);

/* Resets the channel and fills in both drives. One that is not a usable disk is left with no sectors. */
void channel_probe(struct channel *channel, struct drive drives[2]);

/* Returns the first port of the bus master for channel 0 or 1, having let it use the bus; or 0. */
uint16_t bus_master_find(unsigned channel);

/* The rest is dma.c's. This takes charge of the bus master at `port`, if that is not 0. */
void dma_init(struct channel *channel, struct drive drives[2], uint16_t port);

/* The first comes before the drive is given the command, and the second after. */
void dma_load(struct command *command);
void dma_start(const struct command *command);

bool dma_has_ended(const struct channel *channel);
bool dma_stop(const struct channel *channel); /* returns whether the engine had moved everything */

/* Where a sector is read to for the trial: by PIO, and then by DMA. They must come out the same. */
void *dma_sample(bool by_dma);
bool dma_samples_agree(void);

/* Returns the command's next `*sectors` of memory, reduced to what is contiguous. */
static inline void *command_take_memory(struct command *command, unsigned *sectors)
{
	return command->sample ? command->sample : disk_cursor_take(&command->data, sectors);
}

static inline uint8_t channel_read(const struct channel *channel, unsigned offset)
{
	return hardware_read(channel->base_port + offset);
}

static inline void channel_write(const struct channel *channel, unsigned offset, uint8_t value)
{
	hardware_write(channel->base_port + offset, value);
}
