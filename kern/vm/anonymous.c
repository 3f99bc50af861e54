/*
 * The pagers of anonymous memory, which has no file behind it and starts as zeros (zero-fill on demand).
 *
 * Private anonymous memory is a private view of one endless object of zeros. That object keeps nothing: each
 * fault gets a new page, which lives in the page tables alone. Shared anonymous memory has an object of its
 * own, which keeps its pages in the page cache so that every process finds the same ones.
 */
#include "kern/core/kstat.h"
#include "kern/vm/heap.h"
#include "kern/vm/space.h"

COUNTER(zero_fills, "vm.zero_fills", "faults served with a page of zeros");

static int get_zero_page(MAYBE_UNUSED const struct region *region, MAYBE_UNUSED uint32_t index,
                         MAYBE_UNUSED bool write, struct page **found)
{
	if (!(*found = page_alloc_for_user()))
		return -ENOMEM;
	memset(page_data(*found), 0, PAGE_SIZE);
	zero_fills++;
	return 0;
}

static const struct pager zero_pager = { .get_page = get_zero_page };

struct object zero_object = { .pager = &zero_pager, .regions = LIST_INIT(zero_object.regions) };

static int get_shared_page(const struct region *region, uint32_t index, bool write, struct page **found)
{
	if ((*found = cache_find(region->object, index)))
		return 0;
	if (get_zero_page(region, index, write, found) < 0)
		return -ENOMEM;
	cache_begin_read(*found, region->object, index);
	cache_end_read(*found, 0);
	page_hold(*found); /* the object's own reference: no disk has a copy, so it must not be reclaimed */
	return 0;
}

static void release_shared(const struct region *region)
{
	struct object *object = region->object;

	if (object_is_mapped(object))
		return;
	list_for_each (struct page, page, &object->pages, object_link)
		page_release(page);
	cache_invalidate(object);
	heap_free(object);
}

struct object *shared_object_create(void)
{
	static const struct pager shared_pager = { .get_page = get_shared_page, .release = release_shared };
	struct object *object = heap_alloc(sizeof *object);

	if (object) {
		object_init(object, NULL, NULL);
		object->pager = &shared_pager;
	}
	return object;
}
