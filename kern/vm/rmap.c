/*
 * Object-based reverse mapping. A page does not record where it is mapped. But it knows its object and its
 * index there, and the object lists its regions, so a little arithmetic gives its address in each of them.
 */

#include "kern/core/kstat.h"
#include "kern/vm/pagetable.h"

struct list mapped_objects = LIST_INIT(mapped_objects);

COUNTER(text_unmapped, "vm.text_unmapped", "pages of program files unmapped to free memory");

/* The address at which a region maps its object's page `index`, clamped to the region's bounds. */
static uintptr_t address_of(const struct region *region, uint64_t index)
{
	if (index < region->first_index)
		return region->start;
	return MIN(region->start + (index - region->first_index) * PAGE_SIZE, region->end);
}

void rmap_write_protect(const struct page *page)
{
	list_for_each (struct region, region, &page->object->regions, object_link) {
		uintptr_t at = address_of(region, page->index);
		pte_t *pte = pagetable_next(region->space, &at, address_of(region, page->index + 1ull));

		if (pte && region->shared) {
			*pte &= ~PTE_WRITABLE;
			tlb_invalidate(at);
		}
	}
}

void rmap_truncate(const struct object *object, off_t size)
{
	uint64_t pages_left = (size + PAGE_SIZE - 1) >> PAGE_SHIFT;

	list_for_each (struct region, region, &object->regions, object_link)
		pagetable_unmap(region->space, address_of(region, pages_left), region->end);
}

/* Second chance: a page that has been used loses its accessed bit, and goes next time unless it is used
 * again. */
void rmap_unmap_object(const struct object *object, bool all)
{
	pte_t *pte;

	list_for_each (struct region, region, &object->regions, object_link) {
		for (uintptr_t at = region->start; (pte = pagetable_next(region->space, &at, region->end));
		     at += PAGE_SIZE) {
			if (!pte_page(*pte)->object) /* a private copy, which exists nowhere else */
				continue;
			if (all || !(*pte & PTE_ACCESSED)) {
				pagetable_unmap(region->space, at, at + PAGE_SIZE);
				text_unmapped++;
			} else {
				*pte &= ~PTE_ACCESSED;
			}
		}
	}
}

void rmap_unmap_files(bool all)
{
	list_for_each (struct object, object, &mapped_objects, mapped_link)
		if (object->pager->reclaimable)
			rmap_unmap_object(object, all);
	tlb_flush(); /* the processor sets an accessed bit only on a TLB miss */
}
