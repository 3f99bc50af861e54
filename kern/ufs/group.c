/*
 * Access to the cylinder groups' maps, and to the summary array that repeats their counts.
 *
 * A group's header and maps can be eight pages long, and the cache's pages are not adjacent in memory. So one
 * group at a time is open: copied into one piece, checked once, and copied back when another is wanted or the
 * volume is synced. Allocations come in long runs from the same group, and those cost no search of the cache.
 *
 * None of this is written in any particular order, because fsck rebuilds it all from the inodes.
 */
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/ufs/volume.h"
#include "kern/vm/heap.h"

#define MAX_HEADER_PAGES (UFS_MAX_BLOCK / PAGE_SIZE)

static struct {
	struct volume *volume; /* null if none is open */
	uint32_t number;
	bool changed;
	struct page *pages[MAX_HEADER_PAGES]; /* referenced, so that closing cannot fail */
	union {
		struct ufs_group group;
		uint8_t bytes[UFS_MAX_BLOCK];
	};
} open;

COUNTER(groups_opened, "ufs.groups_opened", "times the allocator turned to another cylinder group");

static uint32_t pages_for(uint32_t bytes)
{
	return ROUND_UP(bytes, PAGE_SIZE) / PAGE_SIZE;
}

static void release_pages(struct page **pages, uint32_t count)
{
	while (count > 0)
		page_release(pages[--count]);
}

/* Gets all of them, or none. */
static int get_pages(struct volume *volume, uint32_t first, uint32_t count, struct page **pages)
{
	for (uint32_t i = 0; i < count; i++) {
		int error = cache_get(&volume->metadata, first + i, &pages[i]);

		if (error) {
			release_pages(pages, i);
			return error;
		}
	}
	return 0;
}

/* Where a group's record lies, in bytes from the start of the summary array's first page. */
static uint32_t record_offset(const struct volume *volume, uint32_t number)
{
	uint32_t start = ufs_sector(volume, volume->super.summary_address) % SECTORS_PER_PAGE * SECTOR_SIZE;

	return start + number * sizeof(struct ufs_counts);
}

struct ufs_counts *ufs_summary(const struct volume *volume, uint32_t number)
{
	uint32_t offset = record_offset(volume, number);

	return (void *)((char *)page_data(volume->summary_pages[offset / PAGE_SIZE]) + offset % PAGE_SIZE);
}

static bool counts_are_possible(const struct ufs_superblock *super, const struct ufs_counts *counts)
{
	return (uint32_t)counts->directories <= super->inodes_per_group &&
	       (uint32_t)counts->free_inodes <= super->inodes_per_group &&
	       (uint32_t)counts->free_fragments <= super->fragments_per_group &&
	       (uint32_t)counts->free_blocks <= super->fragments_per_group >>
	               super->fragments_per_block_shift;
}

/* The superblock has its totals twice, and other systems keep only one copy right. So neither is trusted. */
static void add_up_totals(struct volume *volume)
{
	struct ufs_counts totals = { 0 };

	for (uint32_t number = 0; number < volume->super.groups; number++) {
		const struct ufs_counts *counts = ufs_summary(volume, number);

		if (!counts_are_possible(&volume->super, counts)) {
			ufs_damaged(volume, "group", number, "impossible counts in the summary array");
			continue;
		}
		totals.directories += counts->directories;
		totals.free_blocks += counts->free_blocks;
		totals.free_inodes += counts->free_inodes;
		totals.free_fragments += counts->free_fragments;
	}
	volume->super.totals = totals;
}

int ufs_summary_load(struct volume *volume)
{
	uint32_t count = pages_for(record_offset(volume, volume->super.groups));
	struct page **pages = heap_alloc(count * sizeof(*pages));

	if (!pages)
		return -ENOMEM;

	int error = get_pages(volume, ufs_block_page(volume, volume->super.summary_address), count, pages);

	if (error) {
		heap_free(pages);
		return error;
	}
	volume->summary_pages = pages;
	volume->summary_page_count = count;
	add_up_totals(volume);
	return 0;
}

void ufs_summary_unload(struct volume *volume)
{
	release_pages(volume->summary_pages, volume->summary_page_count);
	heap_free(volume->summary_pages);
	volume->summary_pages = NULL;
	volume->summary_page_count = 0;
}

void ufs_group_changed(void)
{
	*ufs_summary(open.volume, open.number) = open.group.counts;
	open.changed = true;
}

static void copy_back(const struct volume *volume)
{
	uint32_t size = volume->super.header_size, record = record_offset(volume, open.number);

	open.group.time = clock_coarse_date.seconds;
	for (uint32_t offset = 0; offset < size; offset += PAGE_SIZE) {
		struct page *page = open.pages[offset / PAGE_SIZE];
		uint32_t length = MIN(size - offset, PAGE_SIZE);

		memcpy(page_data(page), open.bytes + offset, length);
		cache_mark_dirty(page, 0, length);
	}
	cache_mark_dirty(volume->summary_pages[record / PAGE_SIZE], record % PAGE_SIZE,
	                 sizeof(struct ufs_counts));
}

void ufs_group_close(const struct volume *volume)
{
	if (open.volume != volume)
		return;
	if (open.changed)
		copy_back(volume);
	release_pages(open.pages, pages_for(volume->super.header_size));
	open.volume = NULL;
}

static int switch_to(struct volume *volume, uint32_t number)
{
	const struct ufs_superblock *super = &volume->super;
	uint32_t size = super->header_size;
	struct page *pages[MAX_HEADER_PAGES];
	int error = get_pages(volume, ufs_block_page(volume, ufs_header_address(super, number)),
	                      pages_for(size), pages);

	if (error)
		return error;

	/* From here on nothing sleeps, so the one buffer needs no lock. */
	if (open.volume)
		ufs_group_close(open.volume);
	for (uint32_t offset = 0; offset < size; offset += PAGE_SIZE) {
		open.pages[offset / PAGE_SIZE] = pages[offset / PAGE_SIZE];
		memcpy(open.bytes + offset, page_data(pages[offset / PAGE_SIZE]),
		       MIN(size - offset, PAGE_SIZE));
	}
	open.volume = volume;
	open.number = number;
	open.changed = false;
	groups_opened++;

	const char *problem = ufs_check_group(super, &open.group, number);

	if (!problem && memcmp(&open.group.counts, ufs_summary(volume, number), sizeof(open.group.counts)))
		problem = "group header disagrees with the summary array";
	if (!problem)
		return 0;
	ufs_group_close(volume);
	return ufs_damaged(volume, "group", number, problem);
}

int ufs_group_open(struct volume *volume, uint32_t number, struct ufs_group **group)
{
	*group = &open.group;
	return open.volume == volume && open.number == number ? 0 : switch_to(volume, number);
}
