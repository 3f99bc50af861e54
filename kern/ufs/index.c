/* INSTRUCTOR ONLY */
/*
 * Before a name is made it must be known to be absent. Neither the name cache nor the remembered offset can
 * tell that of a name never seen, so filling a directory would read all of it for each new file.
 *
 * A large directory therefore gets a hash table in memory, with a slot for each name. A slot holds the offset
 * of the name's chunk and, in the low bits that such an offset leaves zero, a tag cut from the name's hash. A
 * name takes the first empty slot from where its hash points.
 *
 * The index promises one thing: every name in the directory has a slot. A slot is only a reason to look in
 * its chunk, so those of removed names can stay. When too many are taken the index is dropped, and the next
 * is made to suit the directory's size. Nothing of this is on the disk.
 */
#include "kern/ufs/index.h"

#ifdef SOLVED_DIRHASH
#include "kern/core/kstat.h"
#include "kern/vm/heap.h"

#define EMPTY 0
#define SLOTS_PER_PIECE (PAGE_SIZE / sizeof(uint32_t))
#define BYTES_PER_SLOT 8 /* of directory. An entry takes 12 or more, so a new index is at most 2/3 full */
#define MEMORY_SHARE 16  /* all indexes together take at most this fraction of memory */

struct name_index {
	struct inode *dir;
	struct list age_link;
	uint32_t slots_left;  /* until it is 3/4 full */
	uint32_t piece_count; /* a power of two */
	uint32_t *pieces[];   /* of the table, since the heap has nothing larger than a page */
};

COUNTER(indexes_made, "dir.indexes_made", "times that a large directory was given an index");
GAUGE(pages_used, "dir.index_pages", "pages that those indexes take");

static struct list by_age = LIST_INIT(by_age); /* the oldest first */

void index_drop(struct inode *dir)
{
	struct name_index *index = dir->index;

	if (!index)
		return;
	for (uint32_t i = 0; i < index->piece_count; i++)
		heap_free(index->pieces[i]);
	pages_used -= index->piece_count;
	list_remove(&index->age_link);
	heap_free(index);
	dir->index = NULL;
}

/* Returns false if the indexes of locked directories take more than that. */
static bool shrink_to(uint32_t pages)
{
	list_for_each_safe (struct name_index, index, &by_age, age_link) {
		if (pages_used <= pages)
			break;
		if (!index->dir->vnode.lock.holder)
			index_drop(index->dir);
	}
	return pages_used <= pages;
}

void indexes_trim(void)
{
	shrink_to(0);
}

void index_create(struct inode *dir)
{
	uint32_t count = 1, most = pages_total / MEMORY_SHARE;

	while (count * SLOTS_PER_PIECE < (uint32_t)dir->vnode.size / BYTES_PER_SLOT)
		count *= 2;
	if (count > most || !shrink_to(most - count))
		return;

	struct name_index *index = heap_alloc_zeroed(sizeof *index + count * sizeof *index->pieces);

	if (!index)
		return;
	index->dir = dir;
	index->slots_left = count * SLOTS_PER_PIECE / 4 * 3;
	index->piece_count = count;
	list_append(&by_age, &index->age_link);
	pages_used += count;
	dir->index = index;
	for (uint32_t i = 0; i < count; i++) {
		if (!(index->pieces[i] = heap_alloc_zeroed(PAGE_SIZE))) {
			index_drop(dir);
			return;
		}
	}
	indexes_made++;
}

/* FNV-1a. Names that are numbered in order must scatter, or their slots would form long runs. */
static uint32_t hash_name(struct name name)
{
	uint32_t hash = 2166136261u;

	for (size_t i = 0; i < name.length; i++)
		hash = (hash ^ (uint8_t)name.text[i]) * 16777619u;
	return hash;
}

struct probe index_probe(const struct inode *dir, struct name name)
{
	uint32_t hash = hash_name(name);

	/* A tag is never 0, so that no slot in use is EMPTY. */
	return (struct probe){ dir->index, .place = hash ^ hash >> 16, .tag = hash % (UFS_CHUNK - 1) + 1 };
}

static uint32_t *slot_at(const struct probe *probe)
{
	uint32_t piece = probe->place / SLOTS_PER_PIECE & (probe->index->piece_count - 1);

	return &probe->index->pieces[piece][probe->place % SLOTS_PER_PIECE];
}

bool index_next(struct probe *probe, uint32_t *offset)
{
	for (uint32_t slot; (slot = *slot_at(probe)) != EMPTY;) {
		probe->place++;
		if (slot % UFS_CHUNK == probe->tag) {
			*offset = slot - probe->tag;
			return true;
		}
	}
	return false;
}

void index_add(struct inode *dir, struct name name, uint32_t offset)
{
	if (!dir->index)
		return;

	struct probe probe = index_probe(dir, name);

	/* A name that comes and goes finds its old slot. */
	for (uint32_t known; index_next(&probe, &known);)
		if (known == offset)
			return;
	*slot_at(&probe) = offset + probe.tag;
	if (--dir->index->slots_left == 0)
		index_drop(dir);
}
#endif
