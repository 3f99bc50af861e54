/*
 * Pass 2: the entries of every directory.
 *
 * Each chunk's good entries are copied to a fresh chunk, which replaces it if anything was wrong. An entry
 * that is dropped loses only a name: pass 3 finds the file, and gives it another in lost+found.
 */
#include <stdlib.h>
#include <string.h>

#include "user/bin/fsck/fsck.h"

/*
 * To find a name that stands twice, each is entered in a hash table. A slot holds only the top of the hash
 * and the number of the chunk, which is read again to confirm a match.
 */
#define MAX_SLOTS 65536u
#define CHUNK_BITS 0x3ffffu
#define TAG_PRESENT 0x80000000u
#define FNV_BASIS 2166136261u
#define FNV_PRIME 16777619u

struct scan {
	struct directory *directory;
	struct ufs_inode inode;
	uint32_t offset;   /* of the chunk at hand */
	union chunk fresh; /* its good entries so far */
	bool damaged;
	uint32_t *slots;
	uint32_t slot_count, slots_used;
};

static uint32_t hash_name(const char *name)
{
	uint32_t hash = FNV_BASIS;

	while (*name)
		hash = (hash ^ (uint8_t)*name++) * FNV_PRIME;
	return hash;
}

static bool chunk_has(struct scan *scan, uint32_t offset, const char *name)
{
	union chunk earlier;

	if (offset == scan->offset)
		return chunk_lookup(&scan->fresh, name);
	chunk_read(&scan->inode, offset, &earlier);
	return chunk_lookup(&earlier, name);
}

/* Returns whether the name was seen before, and remembers it while there is room. */
static bool seen_before(struct scan *scan, const char *name)
{
	uint32_t hash = hash_name(name), tag = (hash | TAG_PRESENT) & ~CHUNK_BITS,
	         slot = hash % scan->slot_count;

	for (; scan->slots[slot]; slot = (slot + 1) % scan->slot_count)
		if ((scan->slots[slot] & ~CHUNK_BITS) == tag &&
		    chunk_has(scan, (scan->slots[slot] & CHUNK_BITS) * UFS_CHUNK, name))
			return true;
	if (scan->slots_used < scan->slot_count / 4 * 3 && scan->offset / UFS_CHUNK <= CHUNK_BITS) {
		scan->slots[slot] = tag | scan->offset / UFS_CHUNK;
		scan->slots_used++;
	}
	return false;
}

/* A directory may have only one name. Of two, the one that its ".." confirms is kept. */
static bool may_adopt(const struct scan *scan, const struct directory *child)
{
	uint32_t self = scan->directory->inode;

	if (child->inode == UFS_ROOT_INODE || child->inode == self || child->parent == self)
		return false;
	if (!child->parent)
		return true;
	if (directory_dot_dot(child->inode) != self)
		return false;
	if (problem(SERIOUS, "remove it", "directory %u: has a second name for directory %u", child->parent,
	            child->inode))
		directory_remove(child->parent, child->inode, NULL);
	return true;
}

/* Why an entry must go, or NULL. */
static const char *entry_fault(struct scan *scan, const struct ufs_entry *entry)
{
	if (memchr(entry->name, '\0', entry->name_length + 1) != entry->name + entry->name_length ||
	    strchr(entry->name, '/'))
		return "is not a valid name";
	if (entry_is_dots(entry))
		return "is out of place";
	if (entry->inode >= ufs_inode_count(super))
		return "has a bad inode number";
	if (!type_of(entry->inode))
		return "names a free inode";
	if (type_of(entry->inode) == UFS_DIRECTORY && !directory_find(entry->inode))
		return "names a directory of size 0";
	return seen_before(scan, entry->name) ? "stands twice" : NULL;
}

static void report_entry(struct scan *scan, const struct ufs_entry *entry, const char *fault,
                         const char *remedy)
{
	problem(SERIOUS, remedy, "directory %u: \"%s\" (inode %u) %s", scan->directory->inode,
	        printable_name(entry), entry->inode, fault);
	scan->damaged = true;
}

static void check_entry(struct scan *scan, const struct ufs_entry *entry)
{
	const char *fault = entry_fault(scan, entry);
	bool is_leaving = !fault && rename_claims(scan->directory->inode, entry);

	if (!fault && !is_leaving && type_of(entry->inode) == UFS_DIRECTORY &&
	    !may_adopt(scan, directory_find(entry->inode)))
		fault = "is a second name for a directory";
	if (!fault && !chunk_add(&scan->fresh, entry->name, entry->inode))
		fault = "is in the way of \".\" and \"..\"";
	if (fault) {
		report_entry(scan, entry, fault, "remove it");
		return;
	}
	if (is_leaving)
		return;
	if (entry->type != type_of(entry->inode))
		report_entry(scan, entry, "has the wrong type", "correct it");
	/* A directory's links are counted in pass 3, once its parent is settled. */
	if (type_of(entry->inode) == UFS_DIRECTORY) {
		directory_find(entry->inode)->parent = scan->directory->inode;
	} else {
		state_of(entry->inode)->named = true;
		count_link(entry->inode);
	}
}

static bool is_dots(const struct ufs_entry *entry, const char *dots)
{
	return entry && entry_is_dots(entry) && !memcmp(entry->name, dots, strlen(dots) + 1) &&
	       entry->type == UFS_DIRECTORY;
}

/* Starts the fresh chunk with "." and "..". Returns whether the old one did too. */
static bool check_dots(struct scan *scan, union chunk *chunk)
{
	uint32_t self = scan->directory->inode, parent = chunk_lookup(chunk, "..");
	const struct ufs_entry *dot = chunk_next(chunk, NULL);

	/* Any number will do for now: pass 3 compares it with the real parent. */
	scan->directory->dot_dot = parent ? parent : UFS_ROOT_INODE;
	ufs_fill_first_chunk(&scan->fresh, self, scan->directory->dot_dot);
	/* Slack after "." would let a new name in before "..". */
	if (is_dots(dot, ".") && dot->inode == self && dot->length == ufs_entry_size(1) &&
	    is_dots(chunk_next(chunk, dot), ".."))
		return true;
	problem(SERIOUS, "rewrite them", "directory %u: \".\" or \"..\" is missing or wrong", self);
	scan->damaged = true;
	return false;
}

static void check_chunk(struct scan *scan, union chunk *chunk, uint64_t position)
{
	uint32_t tiled = 0, dots_to_skip = 0;

	scan->damaged = false;
	if (scan->offset > 0)
		chunk_clear(&scan->fresh);
	else
		dots_to_skip = check_dots(scan, chunk) ? 2 : UFS_CHUNK;
	for (const struct ufs_entry *entry = NULL; (entry = chunk_next(chunk, entry));) {
		tiled += entry->length;
		if (dots_to_skip > 0 && entry_is_dots(entry))
			dots_to_skip--;
		else if (entry->inode)
			check_entry(scan, entry);
	}
	if (tiled < UFS_CHUNK) {
		problem(SERIOUS, "drop the rest of its chunk", "directory %u: malformed entry at byte %u",
		        scan->directory->inode, scan->offset + tiled);
		scan->damaged = true;
	}
	if (scan->damaged && mode != MODE_NO)
		write_through(position, &scan->fresh, UFS_CHUNK);
}

static void check_directory(struct directory *directory, union chunk *block)
{
	struct scan scan = { .directory = directory, .inode = inode_read(directory->inode) };
	uint32_t size = directory_sound_size(&scan.inode);

	scan.slot_count = MIN(size / ufs_entry_size(1) * 3 / 2, MAX_SLOTS);
	scan.slots = allocate(scan.slot_count, sizeof(*scan.slots));
	for (uint32_t start = 0; start < size; start += super->block_size) {
		uint64_t position =
		        ufs_address_to_byte(super, directory_block(&scan.inode, start >> super->block_shift));
		uint32_t length = MIN(size - start, super->block_size);

		device_read(&device, position, block, length);
		for (uint32_t within = 0; within < length; within += UFS_CHUNK) {
			scan.offset = start + within;
			check_chunk(&scan, &block[within / UFS_CHUNK], position + within);
		}
	}
	free(scan.slots);
}

void check_names(void)
{
	union chunk *block = allocate(1, super->block_size);

	for (uint32_t i = 0; i < directory_count; i++)
		check_directory(&directories[i], block);
	free(block);
	rename_settle();
}
