/*
 * The bus master: an engine in a PCI IDE controller that moves a command's data while the processor does
 * something else. It follows a table of descriptors, each a stretch of physical memory.
 *
 *     pieces   | page 7 | page 8 | page 9 | page 3 |
 *     table    | 0x7000, 12 KB            | 0x3000, 4 KB, last |
 *
 * One table serves both channels, as only one command runs at a time.
 */
#include "drivers/ide/drive.h"
#include "kern/core/kstat.h"
#include "kern/lib/string.h"

#define DESCRIPTOR_LAST 0x8000
#define DESCRIPTOR_BOUNDARY 0x10000u /* the engine counts only in an address's low 16 bits */

struct descriptor {
	uint32_t address;
	uint16_t bytes; /* 0 should mean 64 KB, but not every chip agrees, so we stay below that */
	uint16_t flags;
};

/* In one page, so that neither the table nor a sample crosses a boundary. */
static struct shared {
	struct descriptor table[DISK_MAX_SEGMENTS];
	uint8_t pio_sample[SECTOR_SIZE], dma_sample[SECTOR_SIZE];
} * shared;

COUNTER(commands, "ide.dma_commands", "transfers by DMA");
COUNTER(descriptors, "ide.dma_descriptors", "stretches of physical memory in those transfers");

void dma_init(struct channel *channel, struct drive drives[2], uint16_t port)
{
	if (port && !shared)
		shared = hardware_dma_page();
	if (!port || !shared)
		return;

	uint8_t status = hardware_read(port + ENGINE_STATUS);

	drives[0].bios_used_dma = status & ENGINE_MASTER_SET_UP;
	drives[1].bios_used_dma = status & ENGINE_SLAVE_SET_UP;
	channel->dma_port = port;
}

static bool can_extend(const struct descriptor *descriptor, uint32_t address, unsigned bytes)
{
	return descriptor->address + descriptor->bytes == address && address % DESCRIPTOR_BOUNDARY != 0 &&
	       descriptor->bytes + bytes < DESCRIPTOR_BOUNDARY;
}

/* A piece lies within a page, so it never has to be split. */
static void fill_table(struct command *command)
{
	struct descriptor *table = shared->table;
	unsigned used = 0;

	while (command->sectors_left > 0) {
		unsigned sectors = command->sectors_left;
		uint32_t address = hardware_dma_address(command_take_memory(command, &sectors));
		unsigned bytes = sectors * SECTOR_SIZE;

		if (used > 0 && can_extend(&table[used - 1], address, bytes))
			table[used - 1].bytes += bytes;
		else
			table[used++] = (struct descriptor){ .address = address, .bytes = bytes };
		command->sectors_left -= sectors;
	}
	table[used - 1].flags = DESCRIPTOR_LAST;
	commands++;
	descriptors += used;
}

static void clear_events(uint16_t port)
{
	hardware_write(port + ENGINE_STATUS,
	               hardware_read(port + ENGINE_STATUS) | ENGINE_ERROR | ENGINE_INTERRUPT);
}

static uint8_t direction_bit(const struct command *command)
{
	return command->direction == DATA_IN ? ENGINE_TO_MEMORY : 0;
}

void dma_load(struct command *command)
{
	uint16_t port = command->drive->channel->dma_port;

	fill_table(command);
	hardware_barrier();
	hardware_write32(port + ENGINE_TABLE, hardware_dma_address(shared->table));
	hardware_write(port + ENGINE_COMMAND, direction_bit(command));
	clear_events(port); /* PIO's interrupts are noted there too */
}

void dma_start(const struct command *command)
{
	hardware_write(command->drive->channel->dma_port + ENGINE_COMMAND,
	               direction_bit(command) | ENGINE_START);
}

/* The drive's registers are left alone while the engine is using the cable. */
bool dma_has_ended(const struct channel *channel)
{
	uint8_t status = hardware_read(channel->dma_port + ENGINE_STATUS);

	if (status & (ENGINE_INTERRUPT | ENGINE_ERROR))
		return true;
	/* The table is used up. Either the drive is still writing, or its interrupt was lost. */
	return !(status & ENGINE_ACTIVE) &&
	       !(hardware_read(channel->control_port) & (STATUS_BUSY | STATUS_DATA_REQUEST));
}

bool dma_stop(const struct channel *channel)
{
	uint16_t port = channel->dma_port;
	uint8_t status = hardware_read(port + ENGINE_STATUS);

	hardware_write(port + ENGINE_COMMAND, hardware_read(port + ENGINE_COMMAND) & ~ENGINE_START);
	hardware_read(channel->control_port); /* gives the cable one cycle to return to PIO */
	clear_events(port);
	hardware_barrier();
	return !(status & (ENGINE_ACTIVE | ENGINE_ERROR));
}

void *dma_sample(bool by_dma)
{
	if (!by_dma)
		return shared->pio_sample;
	/* Every byte starts out wrong, so an engine that moves nothing cannot pass. */
	for (unsigned i = 0; i < SECTOR_SIZE; i++)
		shared->dma_sample[i] = ~shared->pio_sample[i];
	return shared->dma_sample;
}

bool dma_samples_agree(void)
{
	return memcmp(shared->pio_sample, shared->dma_sample, SECTOR_SIZE) == 0;
}
