/*
 * Reading and changing directories. Reading copes with any damage, because under -n nothing gets repaired.
 * Changes are made to mended directories only, in an order that is safe against a power cut.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "user/bin/fsck/fsck.h"

#define ADDRESSES_PER_SECTOR (UFS_SECTOR_SIZE / sizeof(uint32_t))

/* Entry `index` of an indirect block; 0 if there is no such block. */
static uint32_t indirect_entry(uint32_t address, uint32_t index)
{
	uint32_t sector[ADDRESSES_PER_SECTOR];

	if (!ufs_is_data(super, address, super->fragments_per_block))
		return 0;
	device_read(&device,
	            ufs_address_to_byte(super, address) + index / ADDRESSES_PER_SECTOR * sizeof(sector),
	            sector, sizeof(sector));
	return sector[index % ADDRESSES_PER_SECTOR];
}

/* Directories stay below 2 GB, which two levels of indirection cover at any block size. */
uint32_t directory_block(const struct ufs_inode *inode, uint32_t index)
{
	uint32_t fan = super->addresses_per_block, beyond = index - UFS_DIRECT, address;

	if (index < UFS_DIRECT)
		address = inode->direct[index];
	else if (beyond < fan)
		address = indirect_entry(inode->indirect[0], beyond);
	else
		address = indirect_entry(indirect_entry(inode->indirect[1], beyond / fan - 1), beyond % fan);
	return ufs_is_data(super, address, ufs_block_fragments(super, inode->size, index)) ? address : 0;
}

uint32_t directory_sound_size(const struct ufs_inode *inode)
{
	uint32_t limit = MIN(ufs_address_to_byte(super, super->fragments), 2047 * MB);
	uint32_t size = ROUND_UP(MIN(inode->size, limit), UFS_CHUNK);

	for (uint32_t offset = 0; offset < size; offset += super->block_size)
		if (!directory_block(inode, offset >> super->block_shift))
			return offset;
	return size;
}

static uint64_t chunk_position(const struct ufs_inode *inode, uint32_t offset)
{
	return ufs_address_to_byte(super, directory_block(inode, offset >> super->block_shift)) +
	       offset % super->block_size;
}

uint64_t chunk_read(const struct ufs_inode *inode, uint32_t offset, union chunk *chunk)
{
	uint64_t position = chunk_position(inode, offset);

	device_read(&device, position, chunk, sizeof(*chunk));
	return position;
}

struct ufs_entry *chunk_next(union chunk *chunk, const struct ufs_entry *entry)
{
	uint32_t offset = entry ? (const uint8_t *)entry - chunk->bytes + entry->length : 0;

	if (offset + sizeof(*entry) > UFS_CHUNK)
		return NULL;

	/* A bad inode number is the caller's business: it does not hide the entries that follow. */
	struct ufs_entry *next = (void *)(chunk->bytes + offset), shape = *next;

	if (shape.inode)
		shape.inode = UFS_ROOT_INODE;
	return ufs_check_entry(super, &shape, offset) ? NULL : next;
}

static bool has_name(const struct ufs_entry *entry, const char *name)
{
	return entry->inode && entry->name_length == strlen(name) &&
	       !memcmp(entry->name, name, entry->name_length);
}

bool entry_is_dots(const struct ufs_entry *entry)
{
	return entry->inode && entry->name[0] == '.' && (has_name(entry, ".") || has_name(entry, ".."));
}

uint32_t chunk_lookup(union chunk *chunk, const char *name)
{
	for (const struct ufs_entry *entry = NULL; (entry = chunk_next(chunk, entry));)
		if (has_name(entry, name))
			return entry->inode;
	return 0;
}

uint32_t directory_lookup(uint32_t number, uint32_t size, const char *name)
{
	struct ufs_inode inode = inode_read(number);
	union chunk chunk;
	uint32_t found = 0;

	for (uint32_t offset = 0; offset < size && !found; offset += UFS_CHUNK) {
		chunk_read(&inode, offset, &chunk);
		found = chunk_lookup(&chunk, name);
	}
	return found;
}

void chunk_clear(union chunk *chunk)
{
	memset(chunk, 0, sizeof(*chunk));
	((struct ufs_entry *)chunk)->length = UFS_CHUNK;
}

bool chunk_add(union chunk *chunk, const char *name, uint32_t inode)
{
	uint32_t name_length = strlen(name);

	for (struct ufs_entry *entry = NULL; (entry = chunk_next(chunk, entry));) {
		uint32_t taken = entry->inode ? ufs_entry_size(entry->name_length) : 0,
		         slack = entry->length - taken;

		if (slack >= ufs_entry_size(name_length)) {
			struct ufs_entry *added = (void *)((uint8_t *)entry + taken);

			entry->length = taken;
			added->length = slack;
			ufs_fill_entry(added, inode, type_of(inode), name, name_length);
			return true;
		}
	}
	return false;
}

/* Enters a new block in a directory's single indirect block, which is as far as fsck grows one. */
static bool attach_indirectly(struct ufs_inode *inode, uint32_t index, uint32_t address, uint32_t *buffer)
{
	if (index >= super->addresses_per_block)
		return false;
	if (index == 0) {
		inode->indirect[0] = fragments_allocate(super->fragments_per_block);
		if (!inode->indirect[0])
			return false;
		inode->sectors += super->block_size / UFS_SECTOR_SIZE;
		memset(buffer, 0, super->block_size);
	} else {
		device_read(&device, ufs_address_to_byte(super, inode->indirect[0]), buffer,
		            super->block_size);
	}
	buffer[index] = address;
	write_through(ufs_address_to_byte(super, inode->indirect[0]), buffer, super->block_size);
	return true;
}

/*
 * Moves the last block (`had` fragments at `old`, or none) to a new run of `needs`, and notes it in *inode.
 */
static bool move_tail(struct ufs_inode *inode, uint32_t index, uint32_t old, uint32_t had, uint32_t needs)
{
	uint32_t address = fragments_allocate(needs);
	bool attached = true;

	if (!address)
		return false;

	uint32_t *buffer = allocate(1, super->block_size);

	device_read(&device, ufs_address_to_byte(super, old), buffer, had << super->fragment_shift);
	write_through(ufs_address_to_byte(super, address), buffer, needs << super->fragment_shift);
	inode->sectors += (needs - had) << super->sectors_per_fragment_shift;
	if (index < UFS_DIRECT)
		inode->direct[index] = address;
	else
		attached = attach_indirectly(inode, index - UFS_DIRECT, address, buffer);
	if (!attached)
		map_set(used_fragments, address, needs, false);
	free(buffer);
	return attached;
}

/* Appends a chunk, and then writes the inode. */
static bool grow(uint32_t number, struct ufs_inode *inode, const union chunk *chunk)
{
	uint32_t offset = inode->size, index = offset >> super->block_shift, old = 0, had = 0;
	uint32_t needs = ufs_block_fragments(super, offset + UFS_CHUNK, index);

	if (offset % super->block_size) {
		old = directory_block(inode, index);
		had = ufs_block_fragments(super, offset, index);
	}
	if (needs > had && !move_tail(inode, index, old, had, needs))
		return false;
	inode->size += UFS_CHUNK;
	write_through(chunk_position(inode, offset), chunk, sizeof(*chunk));
	inode_write(number, inode);
	if (needs > had)
		map_set(used_fragments, old, had, false);
	return true;
}

bool directory_add(uint32_t number, uint32_t *offset, const char *name, uint32_t inode)
{
	struct ufs_inode directory = inode_read(number);
	union chunk chunk;

	for (; *offset < directory.size; *offset += UFS_CHUNK) {
		uint64_t position = chunk_read(&directory, *offset, &chunk);

		if (chunk_add(&chunk, name, inode)) {
			write_through(position, &chunk, sizeof(chunk));
			return true;
		}
	}
	chunk_clear(&chunk);
	chunk_add(&chunk, name, inode);
	return grow(number, &directory, &chunk);
}

bool directory_create(uint32_t number, uint32_t parent, int permissions)
{
	uint32_t now = time(NULL);
	struct ufs_inode inode = {
		.mode = UFS_DIRECTORY << UFS_TYPE_SHIFT | permissions,
		.links = 2,
		.atime = now,
		.mtime = now,
		.ctime = now,
		.generation = inode_read(number).generation + 1,
	};
	union chunk chunk;

	ufs_fill_first_chunk(&chunk, number, parent);
	if (!grow(number, &inode, &chunk))
		return false;
	*state_of(number) = (struct inode_state){ .type = UFS_DIRECTORY, .surplus = inode.links };
	directory_remember(number)->dot_dot = parent;
	return true;
}

void directory_remove(uint32_t parent, uint32_t child, const char *name)
{
	struct ufs_inode inode = inode_read(parent);
	union chunk chunk;

	for (uint32_t offset = 0; offset < inode.size; offset += UFS_CHUNK) {
		uint64_t position = chunk_read(&inode, offset, &chunk);

		for (struct ufs_entry *entry, *before = NULL; (entry = chunk_next(&chunk, before));) {
			if (entry->inode != child || entry_is_dots(entry) ||
			    (name && !has_name(entry, name))) {
				before = entry;
				continue;
			}
			entry->inode = 0;
			if (before)
				before->length += entry->length;
			write_through(position, &chunk, sizeof(chunk));
		}
	}
}

void directory_unmark(uint32_t parent, const char *name)
{
	struct ufs_inode inode = inode_read(parent);
	union chunk chunk;

	for (uint32_t offset = 0; offset < inode.size; offset += UFS_CHUNK) {
		uint64_t position = chunk_read(&inode, offset, &chunk);

		for (struct ufs_entry *entry = NULL; (entry = chunk_next(&chunk, entry));) {
			if (has_name(entry, name)) {
				entry->type = UFS_DIRECTORY;
				write_through(position, &chunk, sizeof(chunk));
				return;
			}
		}
	}
}

uint32_t directory_dot_dot(uint32_t number)
{
	return directory_lookup(number, UFS_CHUNK, "..");
}

void directory_set_dot_dot(uint32_t number, uint32_t parent)
{
	struct ufs_inode inode = inode_read(number);
	union chunk chunk;
	uint64_t position = chunk_read(&inode, 0, &chunk);

	chunk_next(&chunk, chunk_next(&chunk, NULL))->inode = parent;
	write_through(position, &chunk, sizeof(chunk));
	directory_find(number)->dot_dot = parent;
}
