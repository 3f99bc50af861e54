/*
 * What fsck remembers about a volume. It has to fit beside the kernel in 4 MB, so inodes are summed up in
 * three bytes each, in slices that exist only where inodes are in use, and are read again when more is
 * needed.
 */
#include <stdlib.h>
#include <string.h>

#include "user/bin/fsck/fsck.h"

#define SLICE_INODES 1024
#define INODES_PER_SECTOR (UFS_SECTOR_SIZE / sizeof(struct ufs_inode))

uint8_t *used_fragments;
struct directory *directories;
uint32_t directory_count;

static uint32_t directory_capacity;
static struct inode_state **slices;
static uint32_t slice_count;

uint8_t *map_create(void)
{
	return allocate(super->fragments / 8 + 1, 1);
}

/* The fragments lie in one block, and so their bits in one byte. */
static uint8_t map_mask(uint32_t address, uint32_t count)
{
	return ((1u << count) - 1) << address % 8;
}

bool map_any(const uint8_t *map, uint32_t address, uint32_t count)
{
	return map[address / 8] & map_mask(address, count);
}

void map_set(uint8_t *map, uint32_t address, uint32_t count, bool value)
{
	if (value)
		map[address / 8] |= map_mask(address, count);
	else
		map[address / 8] &= ~map_mask(address, count);
}

static void reserve(uint32_t start, uint32_t end)
{
	for (uint32_t address = start; address < end; address++)
		map_set(used_fragments, address, 1, true);
}

void tables_reset(void)
{
	for (uint32_t i = 0; i < slice_count; i++)
		free(slices[i]);
	free(slices);
	free(used_fragments);
	slice_count = ufs_inode_count(super) / SLICE_INODES + 1;
	slices = allocate(slice_count, sizeof(*slices));
	directory_count = 0;

	used_fragments = map_create();
	reserve(0, super->spare_offset);
	for (uint32_t group = 0; group < super->groups; group++) {
		uint32_t start = ufs_group_start(super, group);

		reserve(start + super->spare_offset, start + super->data_offset);
	}
	reserve(super->summary_address,
	        super->summary_address + (super->summary_size >> super->fragment_shift));
}

uint32_t fragments_allocate(uint32_t count)
{
	static uint32_t rotor;

	for (uint32_t tried = 0; tried < super->fragments; tried++) {
		uint32_t within = rotor & (super->fragments_per_block - 1);

		if (within + count <= super->fragments_per_block && rotor + count <= super->fragments &&
		    !map_any(used_fragments, rotor, count)) {
			map_set(used_fragments, rotor, count, true);
			return rotor;
		}
		if (++rotor == super->fragments)
			rotor = 0;
	}
	return 0;
}

struct inode_state *state_of(uint32_t number)
{
	struct inode_state **slice = &slices[number / SLICE_INODES];

	if (!*slice)
		*slice = allocate(SLICE_INODES, sizeof(**slice));
	return &(*slice)[number % SLICE_INODES];
}

enum ufs_type type_of(uint32_t number)
{
	return slices[number / SLICE_INODES] ? state_of(number)->type : 0;
}

void count_link(uint32_t number)
{
	struct inode_state *state = state_of(number);

	if (state->surplus > LOWEST_SURPLUS)
		state->surplus--;
}

uint32_t next_inode(uint32_t number)
{
	while (++number < ufs_inode_count(super)) {
		const struct inode_state *slice = slices[number / SLICE_INODES];

		if (!slice)
			number |= SLICE_INODES - 1;
		else if (slice[number % SLICE_INODES].type || slice[number % SLICE_INODES].troubled)
			return number;
	}
	return 0;
}

/* Where a directory is, or belongs, in the sorted table. */
static uint32_t directory_place(uint32_t number)
{
	uint32_t low = 0, high = directory_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (directories[middle].inode < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct directory *directory_find(uint32_t number)
{
	uint32_t place = directory_place(number);

	return place < directory_count && directories[place].inode == number ? &directories[place] : NULL;
}

struct directory *directory_remember(uint32_t number)
{
	if (directory_count == directory_capacity) {
		directory_capacity += directory_capacity / 2 + 64;
		directories = realloc(directories, directory_capacity * sizeof(*directories));
		if (!directories)
			give_up(STATUS_CANNOT_CHECK, "not enough memory for %u directories", directory_count);
	}

	uint32_t place = directory_place(number);

	memmove(&directories[place + 1], &directories[place],
	        (directory_count++ - place) * sizeof(*directories));
	directories[place] = (struct directory){ .inode = number };
	return &directories[place];
}

void directory_forget(uint32_t number)
{
	uint32_t place = directory_place(number);

	memmove(&directories[place], &directories[place + 1],
	        (--directory_count - place) * sizeof(*directories));
}

/* The passes go through the inodes in order, so it pays to keep the last block of them. */
static struct ufs_inode *inode_block(uint32_t number)
{
	static struct ufs_inode inodes[UFS_MAX_BLOCK / sizeof(struct ufs_inode)];
	static uint32_t loaded;
	uint32_t address = ufs_inode_block(super, number);

	if (address != loaded)
		device_read(&device, ufs_address_to_byte(super, address), inodes, super->block_size);
	loaded = address;
	return inodes;
}

struct ufs_inode inode_read(uint32_t number)
{
	return inode_block(number)[number % super->inodes_per_block];
}

void inode_write(uint32_t number, const struct ufs_inode *inode)
{
	struct ufs_inode *inodes = inode_block(number);
	uint32_t index = number % super->inodes_per_block, first = ROUND_DOWN(index, INODES_PER_SECTOR);

	inodes[index] = *inode;
	write_through(ufs_address_to_byte(super, ufs_inode_block(super, number)) + first * sizeof(*inode),
	              &inodes[first], UFS_SECTOR_SIZE);
}
