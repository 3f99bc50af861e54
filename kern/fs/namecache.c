/*
 * Lab 2: the name cache. It is a hash table from (directory, name) to an inode number, or to "no such name".
 * When it is full, the least recently used (LRU) entry makes way for a new one.
 *
 * It holds no references, so it keeps no vnode in memory and no volume busy. A directory is known instead by
 * a generation number, which its vnode gets when it first has a name cached and which no other will ever
 * have. When the vnode goes, by rmdir, unmounting or eviction, its entries can never match again, and are
 * evicted in their turn.
 *
 * Entries are made only under the directory's lock, and whoever changes a name forgets it first, under the
 * same lock. So an entry that exists is true, and a hit needs no lock.
 */
#include "kern/fs/namecache.h"

#ifdef SOLVED_NAMECACHE
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/vm/heap.h"

#define LONGEST_NAME 39 /* makes an entry 64 bytes; longer names are rare, and are not cached */
#define NO_FILE 0
#define MOST_ENTRIES 65536
#define SIZE_BY_MEMORY UINT32_MAX

struct entry {
	struct entry *hash_next, **hash_previous;
	struct list lru_link;
	uint32_t generation; /* of the directory */
	uint32_t number;     /* or NO_FILE */
	uint8_t length;
	char text[LONGEST_NAME];
};

KNOB_WITH_HOOK(enabled, "namecache.enabled", 1, 0, 1, "use the name cache", namecache_invalidate_all);
KNOB_WITH_HOOK(capacity, "namecache.size", SIZE_BY_MEMORY, 1, MOST_ENTRIES, "most names to remember",
               namecache_invalidate_all);
KNOB_WITH_HOOK(keep_absent, "namecache.negative", 1, 0, 1, "remember names that do not exist too",
               namecache_invalidate_all);
COUNTER(hits, "namecache.hits", "names found in the cache");
COUNTER(negative_hits, "namecache.negative_hits", "names that the cache knew to be absent");
COUNTER(misses, "namecache.misses", "names that the cache did not know, so that the directory was searched");
COUNTER(evictions, "namecache.evictions", "names forgotten to make room");
GAUGE(entry_count, "namecache.entries", "names in the cache");

static struct entry **buckets;
static uint32_t bucket_mask;
static struct list lru = LIST_INIT(lru); /* the least recently used first */
static uint32_t last_generation;

void namecache_init(void)
{
	uint32_t usual = MIN(MAX(pages_total / 2, 1024), MOST_ENTRIES), bucket_count = 1;

	if (capacity == SIZE_BY_MEMORY)
		capacity = usual;
	while (bucket_count < usual)
		bucket_count *= 2;
	buckets = table_alloc(bucket_count * sizeof *buckets);
	bucket_mask = bucket_count - 1;
}

#ifdef SOLVED_DIRHASH
bool namecache_is_enabled(void)
{
	return enabled;
}
#endif

/* Names are too short to repay a call of memcmp(), and those of a directory differ most often at the end. */
static inline bool same_text(const char *text, struct name name)
{
	for (int i = name.length - 1; i >= 0; i--)
		if (text[i] != name.text[i])
			return false;
	return true;
}

static inline struct entry **bucket_of(const struct vnode *dir, struct name name)
{
	uint32_t hash = dir->name_generation;

	for (size_t i = 0; i < name.length; i++)
		hash = hash * 33 + name.text[i];
	return &buckets[hash & bucket_mask];
}

static inline struct entry *find(const struct vnode *dir, struct name name)
{
	for (struct entry *entry = *bucket_of(dir, name); entry; entry = entry->hash_next)
		if (entry->generation == dir->name_generation && entry->length == name.length &&
		    same_text(entry->text, name))
			return entry;
	return NULL;
}

static inline void count_hit(struct entry *entry)
{
	if (entry->number == NO_FILE)
		negative_hits++;
	else
		hits++;
	list_remove(&entry->lru_link);
	list_append(&lru, &entry->lru_link);
}

static void discard(struct entry *entry)
{
	*entry->hash_previous = entry->hash_next;
	if (entry->hash_next)
		entry->hash_next->hash_previous = entry->hash_previous;
	list_remove(&entry->lru_link);
	entry_count--;
	heap_free(entry);
}

static void remember(struct vnode *dir, struct name name, uint32_t number)
{
	if (!enabled || name.length > LONGEST_NAME || (number == NO_FILE && !keep_absent))
		return;
	if (!dir->name_generation) {
		if (last_generation == UINT32_MAX) /* reuse could revive stale entries */
			return;
		dir->name_generation = ++last_generation;
	}
	if (entry_count >= capacity) {
		discard(list_first(&lru, struct entry, lru_link));
		evictions++;
	}

	struct entry **bucket = bucket_of(dir, name), *entry = heap_alloc(sizeof *entry);
	if (!entry)
		return;
	entry->generation = dir->name_generation;
	entry->number = number;
	entry->length = name.length;
	memcpy(entry->text, name.text, name.length);

	entry->hash_previous = bucket;
	entry->hash_next = *bucket;
	if (*bucket)
		(*bucket)->hash_previous = &entry->hash_next;
	*bucket = entry;
	list_append(&lru, &entry->lru_link);
	entry_count++;
}

enum name_knowledge namecache_lookup(struct vnode *dir, struct name name, struct vnode **found)
{
	struct entry *entry = entry_count > 0 && dir->links > 0 ? find(dir, name) : NULL;

	/* Loading a vnode would sleep, and meanwhile the file might be removed and its number reused. */
	if (!entry || (entry->number != NO_FILE && !(*found = vnode_find(dir->mount, entry->number))))
		return NAME_UNKNOWN;
	count_hit(entry);
	return entry->number == NO_FILE ? NAME_ABSENT : NAME_PRESENT;
}

int namecache_lookup_locked(struct vnode *dir, struct name name, uint32_t *number)
{
	struct entry *entry = entry_count > 0 ? find(dir, name) : NULL;

	if (entry) {
		count_hit(entry);
		*number = entry->number;
		return entry->number == NO_FILE ? -ENOENT : 0;
	}

	misses++;
	int error = dir->ops->lookup(dir, name, number);
	if (!error || error == -ENOENT)
		remember(dir, name, error ? NO_FILE : *number);
	return error;
}

void namecache_invalidate(struct vnode *dir, struct name name)
{
	struct entry *entry = find(dir, name);

	if (entry)
		discard(entry);
}

void namecache_invalidate_all(void)
{
	while (entry_count > 0)
		discard(list_first(&lru, struct entry, lru_link));
}
#endif
