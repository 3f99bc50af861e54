/* A hash table with chains, which doubles when it fills. A set keeps a bitmap in it for each run of inodes.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <util/command.h>
#include <util/inodes.h>

#define INODES_PER_BITMAP 64

struct inode_entry {
	ino_t inode;
	dev_t device;
	struct inode_entry *next;
	char kept[];
};

/* The number of buckets is odd, so that the first inodes of all the cylinder groups do not share one. */
static struct inode_entry **bucket_of(const struct inode_table *table, ino_t inode)
{
	return &table->buckets[(size_t)inode % table->bucket_count];
}

static void insert(struct inode_table *table, struct inode_entry *entry)
{
	entry->next = *bucket_of(table, entry->inode);
	*bucket_of(table, entry->inode) = entry;
}

static struct inode_entry *take_first(struct inode_entry **bucket)
{
	struct inode_entry *entry = *bucket;

	*bucket = entry->next;
	return entry;
}

static void grow(struct inode_table *table)
{
	struct inode_table old = *table;

	table->bucket_count = 2 * old.bucket_count + 1;
	table->buckets = must_zero(table->bucket_count, sizeof *table->buckets);
	for (size_t i = 0; i < old.bucket_count; i++)
		while (old.buckets[i])
			insert(table, take_first(&old.buckets[i]));
	free(old.buckets);
}

/* Returns the pointer that leads to the file's entry, or the null one at the end of its chain. */
static struct inode_entry **search(const struct inode_table *table, dev_t device, ino_t inode)
{
	struct inode_entry **link = bucket_of(table, inode);

	while (*link && ((*link)->inode != inode || (*link)->device != device))
		link = &(*link)->next;
	return link;
}

void *inode_table_find(const struct inode_table *table, dev_t device, ino_t inode)
{
	struct inode_entry *entry = table->count > 0 ? *search(table, device, inode) : NULL;

	return entry ? entry->kept : NULL;
}

void *inode_table_add(struct inode_table *table, dev_t device, ino_t inode, size_t size)
{
	struct inode_entry *entry = must_zero(1, sizeof *entry + size);

	if (table->count == table->bucket_count)
		grow(table);
	struct inode_entry **earlier = search(table, device, inode);
	if (*earlier)
		free(take_first(earlier));
	else
		table->count++;
	entry->inode = inode;
	entry->device = device;
	insert(table, entry);
	return entry->kept;
}

void inode_table_clear(struct inode_table *table)
{
	for (size_t i = 0; i < table->bucket_count; i++)
		while (table->buckets[i])
			free(take_first(&table->buckets[i]));
	free(table->buckets);
	*table = (struct inode_table){ 0 };
}

/* The byte of the set that has the file's bit, or NULL. */
static unsigned char *byte_of(const struct file_set *set, const struct stat *file)
{
	unsigned char *bitmap =
	        inode_table_find(&set->bitmaps, file->st_dev, file->st_ino / INODES_PER_BITMAP);

	return bitmap ? bitmap + file->st_ino % INODES_PER_BITMAP / CHAR_BIT : NULL;
}

static unsigned bit_of(const struct stat *file)
{
	return 1u << file->st_ino % CHAR_BIT;
}

bool file_set_has(const struct file_set *set, const struct stat *file)
{
	const unsigned char *byte = byte_of(set, file);

	return byte && (*byte & bit_of(file));
}

void file_set_add(struct file_set *set, const struct stat *file)
{
	if (!byte_of(set, file))
		inode_table_add(&set->bitmaps, file->st_dev, file->st_ino / INODES_PER_BITMAP,
		                INODES_PER_BITMAP / CHAR_BIT);
	*byte_of(set, file) |= bit_of(file);
}

void file_set_remove(struct file_set *set, const struct stat *file)
{
	if (file_set_has(set, file))
		*byte_of(set, file) &= ~bit_of(file);
}

bool file_sets_meet(const struct file_set *small, const struct file_set *large)
{
	for (size_t i = 0; i < small->bitmaps.bucket_count; i++) {
		for (const struct inode_entry *own = small->bitmaps.buckets[i]; own; own = own->next) {
			const char *other = inode_table_find(&large->bitmaps, own->device, own->inode);
			for (size_t byte = 0; other && byte < INODES_PER_BITMAP / CHAR_BIT; byte++)
				if (own->kept[byte] & other[byte])
					return true;
		}
	}
	return false;
}

void file_set_clear(struct file_set *set)
{
	inode_table_clear(&set->bitmaps);
}
