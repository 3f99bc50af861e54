/* Making, copying and destroying address spaces. */
#include "kern/vm/space.h"

#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/vm/heap.h"
#include "kern/vm/mapping.h"

COUNTER(pages_copied, "fork.pages_copied", "pages that fork copied");
COUNTER(pages_shared, "fork.pages_shared", "pages that fork mapped into the child without copying");

struct address_space *space_create(void)
{
	struct address_space *space = heap_alloc_zeroed(sizeof *space);

	if (!space)
		return NULL;
#ifdef SOLVED_VFORK
	space->references = 1;
#endif
	list_init(&space->regions);
	if (mappings_create(space) < 0) {
		heap_free(space);
		return NULL;
	}
	return space;
}

void space_release(struct address_space *space)
{
#ifdef SOLVED_VFORK
	if (--space->references > 0)
		return;
#endif
	mappings_destroy(space);
	list_for_each_safe (struct region, region, &space->regions, link)
		region_free(region);
	heap_free(space);
}

struct region *space_add_region(struct address_space *space, const struct region *region)
{
	struct region *added = heap_alloc(sizeof *added);

	if (added) {
		*added = *region;
		list_append(&space->regions, &added->link);
		if (added->source)
			added->source->references++;
	}
	return added;
}

void region_free(struct region *region)
{
	page_source_release(region->source);
	heap_free(region);
}

/* Gives `child` the page that its parent's `pte` maps, or a copy. */
static int inherit_page(struct address_space *child, uintptr_t address, pte_t *pte, bool on_write)
{
	struct page *page = page_at_physical(pte_physical(*pte));

	if (on_write || page->object) {
		/* Neither may write to it now. The first that tries will get a copy, in space_fault(). */
		*pte &= ~PTE_WRITABLE;
		page_hold(page);
		pages_shared++;
		return mapping_set(child, address, page, false);
	}

	struct page *copy = page_alloc_for_user();
	if (!copy)
		return -ENOMEM;
	memcpy(page_data(copy), page_data(page), PAGE_SIZE);
	pages_copied++;
	return mapping_set(child, address, copy, *pte & PTE_WRITABLE);
}

static int inherit_region(struct address_space *child, const struct address_space *parent,
                          const struct region *region, bool on_write)
{
	struct region *copy = space_add_region(child, region);
	pte_t *pte;

	if (!copy)
		return -ENOMEM;
	if (region == parent->heap)
		child->heap = copy;
	if (region == parent->stack)
		child->stack = copy;
	if (region->shared) /* its faults will find the same pages */
		return 0;

	for (uintptr_t at = region->start; (pte = mapping_next(parent, &at, region->end)); at += PAGE_SIZE)
		if (inherit_page(child, at, pte, on_write) < 0)
			return -ENOMEM;
	if (copy->inaccessible)
		mappings_restrict(child, copy);
	return 0;
}

struct address_space *space_copy(struct address_space *space, bool on_write)
{
	struct address_space *child = space_create();

	if (!child)
		return NULL;
	child->heap_break = space->heap_break;
	list_for_each (struct region, region, &space->regions, link) {
		if (inherit_region(child, space, region, on_write) < 0) {
			space_release(child);
			child = NULL;
			break;
		}
	}
	if (on_write)
		paging_load(paging_loaded_directory); /* the TLB still says that the parent may write */
	return child;
}

void space_set_break(struct address_space *space, uintptr_t address)
{
	struct region *heap = space->heap;
	const struct region *above = list_first(&heap->link, struct region, link);

	/*
	 * Pages are found only when touched; but with no swap, a heap larger than memory is a sure mistake.
	 */
	if (address < heap->start || address > MIN(above->start, STACK_FLOOR) ||
	    (address - heap->start) / PAGE_SIZE > pages_total)
		return;

	uintptr_t end = ROUND_UP(address, PAGE_SIZE);
	mappings_remove(space, end, heap->end);
	heap->end = end;
	space->heap_break = address;
}
