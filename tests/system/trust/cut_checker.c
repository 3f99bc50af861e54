/* Reads a repaired volume without the kernel's help, and holds it to the promises of promise.h. */
#include "tests/system/trust/cut_checker.h"

#include <stdio.h>
#include <string.h>

#include "tests/system/trust/promise.h"
#include "user/lib/ufs.h"

struct tally tally;
static const uint8_t *disk;
static const struct ufs_superblock *super;
static char complaint[2 * PROMISE_PATH];

static const void *at(uint32_t address)
{
	return disk + ufs_address_to_byte(super, address);
}

static const struct ufs_inode *inode_at(uint32_t number)
{
	return (const struct ufs_inode *)at(ufs_inode_block(super, number)) +
	       number % super->inodes_per_block;
}

/* Null for a hole. No file here needs the third tree. */
static const uint8_t *block_of(const struct ufs_inode *inode, uint32_t index)
{
	uint32_t fan_out = super->addresses_per_block, address;

	if (index < UFS_DIRECT) {
		address = inode->direct[index];
	} else {
		index -= UFS_DIRECT;
		address = inode->indirect[index >= fan_out];
		if (address && index >= fan_out)
			address = ((const uint32_t *)at(address))[index / fan_out - 1];
		if (address)
			address = ((const uint32_t *)at(address))[index % fan_out];
	}
	return address ? at(address) : NULL;
}

/* Sums a file's first `length` bytes, and counts those that were never written to that place in it. */
static uint32_t read_bytes(const struct ufs_inode *inode, uint32_t length, uint32_t *foreign)
{
	uint32_t sum = 0, strangers = 0;

	for (uint32_t start = 0; start < length; start += super->block_size) {
		const uint8_t *bytes = block_of(inode, start / super->block_size);
		uint32_t count = length - start < super->block_size ? length - start : super->block_size;

		if (!bytes)
			continue;
		for (uint32_t i = 0; i < count; i++) {
			sum += weigh(bytes[i], start + i);
			strangers += (bytes[i] != 0) &
			             ((bytes[i] & ~VERSION_BITS) != signature(inode->gid, start + i));
		}
	}
	*foreign = strangers;
	return sum;
}

static const struct ufs_inode *look_up(const struct ufs_inode *dir, const char *path)
{
	size_t length = strcspn(path, "/");

	for (uint32_t offset = 0; ufs_inode_type(dir) == UFS_DIRECTORY && offset < dir->size;) {
		const struct ufs_entry *entry = (const void *)(block_of(dir, offset / super->block_size) +
		                                               offset % super->block_size);

		if (entry->inode && entry->name_length == length && memcmp(entry->name, path, length) == 0)
			return path[length] ? look_up(inode_at(entry->inode), path + length + 1)
			                    : inode_at(entry->inode);
		offset += entry->length;
	}
	return NULL;
}

static const struct ufs_inode *find(const char *path, uint32_t file)
{
	const struct ufs_inode *inode = look_up(inode_at(UFS_ROOT_INODE), path);

	return inode && inode->gid == file ? inode : NULL;
}

static const char *check_promise(const struct promise *promise)
{
	const struct ufs_inode *inode = find(promise->name, promise->file);
	uint32_t foreign;

	tally.promises++;
	tally.renames += promise->new_name[0] != '\0';
	tally.directory_renames += promise->new_name[0] && promise->is_directory;
	if (!inode && promise->replacement && find(promise->name, promise->replacement))
		return NULL;
	if (!inode && promise->new_name[0])
		inode = find(promise->new_name, promise->file);
	if (promise->new_name_is_taken && !look_up(inode_at(UFS_ROOT_INODE), promise->new_name))
		return "was to replace a name that has gone";
	if (inode && promise->is_directory)
		inode = look_up(inode, INNER_NAME);
	if (!inode)
		return "has lost its name";
	if (inode->size < promise->length)
		return "is shorter than when it was synced";
	return read_bytes(inode, promise->length, &foreign) == promise->sum ? NULL : "has lost synced bytes";
}

static bool shows_foreign_data(const struct ufs_inode *inode)
{
	uint32_t foreign = 0;

	if (ufs_inode_type(inode) == UFS_REGULAR)
		read_bytes(inode, inode->size, &foreign);
	if (ufs_inode_type(inode) == UFS_SYMLINK && ufs_has_addresses(super, inode)) {
		for (uint32_t i = 0; i < inode->size; i++)
			foreign += !block_of(inode, 0)[i] || !strchr("0123456789/n", block_of(inode, 0)[i]);
	}
	return foreign > 0;
}

const char *check_volume(const uint8_t *volume, const uint8_t *table)
{
	disk = volume;
	super = (const void *)(volume + UFS_SUPERBLOCK_OFFSET);
	for (uint32_t number = UFS_ROOT_INODE; number < ufs_inode_count(super); number++) {
		if (shows_foreign_data(inode_at(number))) {
			snprintf(complaint, sizeof(complaint), "inode %u shows data that is not its own",
			         number);
			return complaint;
		}
	}
	for (int i = 0; i < PROMISES; i++) {
		const struct promise *promise = (const void *)(table + i * SECTOR);
		const char *problem = promise->file ? check_promise(promise) : NULL;

		if (problem) {
			snprintf(complaint, sizeof(complaint), "%s %s", promise->name, problem);
			return complaint;
		}
	}
	return NULL;
}
