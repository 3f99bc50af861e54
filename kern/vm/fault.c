/*
 * Page faults. Nothing is mapped until it is touched. Then a page of a program file is mapped straight from
 * the cache, read-only, and so is shared by all who run it; any other page starts as zeros. A write to a page
 * that is shared, with the cache or with a relative, gets a private copy.
 *
 * A fault is major if it started a read from the disk or waited for one, and minor otherwise.
 */
#include "kern/core/kstat.h"
#include "kern/core/task.h"
#include "kern/lib/string.h"
#include "kern/observe/observe.h"
#include "kern/vm/cache.h"
#include "kern/vm/mapping.h"

COUNTER(faults, "vm.faults", "page faults");
COUNTER(zero_faults, "vm.zero_fills", "faults served with a page of zeros");
COUNTER(file_faults, "vm.file_faults", "faults served from a program's file");
COUNTER(copy_faults, "vm.copies", "faults that copied a page");

static const struct region *find_region(struct address_space *space, uintptr_t address)
{
	if (address >= STACK_FLOOR && address < space->stack->end) {
		space->stack->start = MIN(space->stack->start, address);
		return space->stack;
	}
	list_for_each (struct region, region, &space->regions, link)
		if (address >= region->start && address < region->end)
			return region;
	return NULL;
}

/* Maps a new page that has the first `size` bytes of `source`, and then zeros. */
static int map_private(struct address_space *space, const struct region *region, uintptr_t address,
                       const struct page *source, size_t size)
{
	struct page *page = page_alloc_for_user();

	if (!page)
		return -ENOMEM;
	if (source) {
		memcpy(page_data(page), page_data(source), size);
		copy_faults++;
	}
	if (size < PAGE_SIZE)
		memset((char *)page_data(page) + size, 0, PAGE_SIZE - size);
	return mapping_set(space, address, page, region->writable);
}

static int map_from_file(struct address_space *space, const struct region *region, uintptr_t address,
                         bool write)
{
	uint32_t index = region->first_index + (address - region->start) / PAGE_SIZE;
	size_t size = MIN(region->file_end - address, PAGE_SIZE);
	struct page *page = cache_find(region->object, index);
	int error;

	file_faults++;
	if (!page && (error = cache_read(region->object, index, PROGRAM_PAGES, &page)))
		return error;
	if (!write && size == PAGE_SIZE)
		return mapping_set(space, address, page, false);

	error = map_private(space, region, address, page, size);
	page_release(page);
	return error;
}

static int map_from_source(struct address_space *space, const struct region *region, uintptr_t address,
                           bool write)
{
	uint32_t index = region->first_index + (address - region->start) / PAGE_SIZE;
	struct page *page;
	int error = region->source->get_page(region->source, index, write && region->shared, &page);

	if (error)
		return error;
	if (region->shared || !write)
		return mapping_set(space, address, page, write);
	error = map_private(space, region, address, page, PAGE_SIZE);
	page_release(page);
	return error;
}

static int make_writable(struct address_space *space, const struct region *region, uintptr_t address,
                         pte_t *pte)
{
	struct page *page = page_at_physical(pte_physical(*pte));

	if (page->references == 1 && !page->object) { /* the others have gone */
		*pte |= PTE_WRITABLE;
		tlb_forget(address);
		return 0;
	}

	page_hold(page); /* a search for memory may unmap it */
	int error = map_private(space, region, address, page, PAGE_SIZE);
	page_release(page);
	return error;
}

static int map_page(struct address_space *space, const struct region *region, uintptr_t address, bool write)
{
	pte_t *pte = paging_find(space->directory, address);
	bool mapped = pte && *pte;

	if (!mapped && address < region->file_end)
		return map_from_file(space, region, address, write);
	if (region->source && (!mapped || region->shared))
		return map_from_source(space, region, address, write);
	if (mapped)
		return write ? make_writable(space, region, address, pte) : 0;
	zero_faults++;
	return map_private(space, region, address, NULL, 0);
}

int space_fault(struct address_space *space, uintptr_t address, bool write)
{
	address = ROUND_DOWN(address, PAGE_SIZE);
	faults++;

	const struct region *region = find_region(space, address);
	if (!region)
		return -EFAULT;
	if (write ? !region->writable : region->inaccessible)
		return -EACCES;

	current->needed_disk = false;
	check_page_fault(true);
	int error = map_page(space, region, address, write);
	check_page_fault(false);

	if (current->needed_disk)
		current->usage.major_faults++;
	else if (!error)
		current->usage.minor_faults++;
	return error;
}

int space_reach(struct address_space *space, uintptr_t address, void **pointer)
{
	const pte_t *pte;

	while (!(pte = paging_find(space->directory, address)) || !(*pte & PTE_WRITABLE)) {
		int error = space_fault(space, address, true);

		if (error)
			return error;
	}
	*pointer = physical_to_kernel(pte_physical(*pte) + address % PAGE_SIZE);
	return 0;
}

int space_write(struct address_space *space, uintptr_t address, const void *data, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		void *to;
		int error = space_reach(space, address + done, &to);

		if (error)
			return error;
		part = MIN(size - done, PAGE_SIZE - (address + done) % PAGE_SIZE);
		memcpy(to, (const char *)data + done, part);
	}
	return 0;
}
