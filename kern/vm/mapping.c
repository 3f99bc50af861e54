/*
 * A small program uses a few entries of a directory and two page tables, and clearing those three pages would
 * be most of the cost of starting it. So a space is taken down entry by entry, which leaves its tables clean,
 * and a few clean ones are kept for the next space.
 */
#include "kern/vm/mapping.h"

#include "kern/core/kstat.h"
#include "kern/lib/string.h"

struct spares {
	unsigned count;
	struct page *pages[6];
};

static struct spares spare_tables, spare_directories;
static struct list all_spaces = LIST_INIT(all_spaces);

COUNTER(tables_used, "vm.page_tables", "page tables and directories given to address spaces");
COUNTER(text_unmapped, "vm.text_unmapped", "pages of program files unmapped to free memory");

/* Returns a spare page, or else a new one that is a copy of `pattern`, or zero if that is null. */
static struct page *take_clean(struct spares *spares, const pte_t *pattern)
{
	struct page *page = spares->count ? spares->pages[--spares->count] : NULL;

	tables_used++;
	if (page || !(page = page_alloc_for_user()))
		return page;
	if (pattern)
		memcpy(page_data(page), pattern, PAGE_SIZE);
	else
		memset(page_data(page), 0, PAGE_SIZE);
	return page;
}

static void give_clean(struct spares *spares, struct page *page)
{
	if (spares->count < ARRAY_SIZE(spares->pages))
		spares->pages[spares->count++] = page;
	else
		page_release(page);
}

void mappings_trim(void)
{
	while (spare_tables.count)
		page_release(spare_tables.pages[--spare_tables.count]);
	while (spare_directories.count)
		page_release(spare_directories.pages[--spare_directories.count]);
}

static bool is_loaded(const struct address_space *space)
{
	return kernel_to_physical(space->directory) == paging_loaded_directory;
}

static inline void unmap(struct address_space *space, uintptr_t address, pte_t *pte)
{
	struct page *page = page_at_physical(pte_physical(*pte));

	*pte = 0;
	if (is_loaded(space))
		tlb_forget(address);
	space->resident--;
	page_release(page);
}

int mappings_create(struct address_space *space)
{
	const struct page *page = take_clean(&spare_directories, kernel_directory);

	if (!page)
		return -ENOMEM;
	space->directory = page_data(page);
	list_init(&space->tables);
	list_append(&all_spaces, &space->link);
	return 0;
}

void mappings_destroy(struct address_space *space)
{
	if (is_loaded(space))
		paging_load(kernel_to_physical(kernel_directory));
	list_for_each (struct region, region, &space->regions, link)
		mappings_remove(space, region->start, region->end);
	list_for_each_safe (struct page, table, &space->tables, link) {
		space->directory[table->index] = 0;
		give_clean(&spare_tables, table);
	}
	give_clean(&spare_directories, page_containing(space->directory));
	list_remove(&space->link);
}

static pte_t *add_table(struct address_space *space, uintptr_t address)
{
	struct page *table = take_clean(&spare_tables, NULL);

	if (!table)
		return NULL;
	table->index = address / TABLE_SPAN;
	list_append(&space->tables, &table->link);
	space->directory[table->index] = page_physical(table) | PTE_PRESENT | PTE_WRITABLE | PTE_USER;
	return paging_find(space->directory, address);
}

int mapping_set(struct address_space *space, uintptr_t address, struct page *page, bool writable)
{
	pte_t *pte = paging_find(space->directory, address);

	if (!pte && !(pte = add_table(space, address))) {
		page_release(page);
		return -ENOMEM;
	}
	if (*pte)
		unmap(space, address, pte);
	*pte = page_physical(page) | PTE_PRESENT | PTE_USER | PTE_ACCESSED | (writable ? PTE_WRITABLE : 0);
	if (++space->resident > space->peak_resident)
		space->peak_resident = space->resident;
	return 0;
}

void mappings_remove(struct address_space *space, uintptr_t start, uintptr_t end)
{
	pte_t *pte;

	for (uintptr_t at = start; (pte = mapping_next(space, &at, end)); at += PAGE_SIZE)
		unmap(space, at, pte);
}

static void release_cached(struct address_space *space, const struct region *region, bool all)
{
	pte_t *pte;

	for (uintptr_t at = region->start; (pte = mapping_next(space, &at, region->end)); at += PAGE_SIZE) {
		if (!page_at_physical(pte_physical(*pte))->object)
			continue;
		if (all || !(*pte & PTE_ACCESSED)) {
			unmap(space, at, pte);
			text_unmapped++;
		} else {
			*pte &= ~PTE_ACCESSED;
		}
	}
}

void mappings_release_cached(bool all)
{
	list_for_each (struct address_space, space, &all_spaces, link)
		list_for_each (struct region, region, &space->regions, link)
			if (region->object)
				release_cached(space, region, all);
	paging_load(paging_loaded_directory); /* the processor marks a page accessed only on a TLB miss */
}

/* An entry that is not present still holds its page. */
void mappings_restrict(struct address_space *space, const struct region *region)
{
	pte_t *pte;

	for (uintptr_t at = region->start; (pte = mapping_next(space, &at, region->end)); at += PAGE_SIZE)
		*pte = (*pte & ~(PTE_PRESENT | PTE_WRITABLE)) | (region->inaccessible ? 0 : PTE_PRESENT);
	paging_load(paging_loaded_directory);
}

/* Where the region has the object's page `index`, or else its nearer end. */
static uintptr_t address_of(const struct region *region, uint64_t index)
{
	if (index < region->first_index)
		return region->start;
	return MIN(region->start + (index - region->first_index) * PAGE_SIZE, region->end);
}

void mappings_write_protect(const struct page *page)
{
	list_for_each (struct address_space, space, &all_spaces, link) {
		list_for_each (struct region, region, &space->regions, link) {
			if (!region->shared || region->object != page->object)
				continue;

			uintptr_t at = address_of(region, page->index);
			pte_t *pte = mapping_next(space, &at, address_of(region, page->index + 1ull));
			if (pte) {
				*pte &= ~PTE_WRITABLE;
				tlb_forget(at);
			}
		}
	}
}

void mappings_truncate(const struct object *object, off_t size)
{
	uint64_t pages_left = (size + PAGE_SIZE - 1) >> PAGE_SHIFT;

	list_for_each (struct address_space, space, &all_spaces, link)
		list_for_each (struct region, region, &space->regions, link)
			if (region->object == object)
				mappings_remove(space, address_of(region, pages_left), region->end);
}
