/*
 * The kernel's heap: a slab allocator. A request is rounded up to one of a few size classes, and each page of
 * the heap is a slab, cut into objects of one class. A slab's free objects are chained from its struct page,
 * so an object needs no header, and both allocating and freeing take a few instructions.
 */
#include "kern/vm/heap.h"

#include "kern/core/kstat.h"
#include "kern/observe/observe.h"
#include "kern/vm/page.h"

#define GRAIN 16

static const uint16_t sizes[] = { 16,  32,  48,  64,   96,   128,  192,      256,
	                          336, 512, 816, 1024, 1360, 2048, PAGE_SIZE };

static uint8_t class_of[PAGE_SIZE / GRAIN + 1];      /* by size in grains */
static struct list partial_slabs[ARRAY_SIZE(sizes)]; /* of each class: those with a free object */

GAUGE(heap_pages, "heap.pages", "pages in the kernel's heap");
GAUGE(heap_objects, "heap.objects", "objects allocated from the kernel's heap");

void heap_init(void)
{
	unsigned size_class = 0;

	for (unsigned grains = 0; grains < ARRAY_SIZE(class_of); grains++) {
		if (grains * GRAIN > sizes[size_class])
			size_class++;
		class_of[grains] = size_class;
	}
	for (size_class = 0; size_class < ARRAY_SIZE(sizes); size_class++)
		list_init(&partial_slabs[size_class]);
}

static void push_object(struct page *page, void *object)
{
	*(void **)object = page->free_objects;
	page->free_objects = object;
}

static RARELY_CALLED bool add_slab(unsigned size_class)
{
	struct page *page = page_alloc();

	if (!page)
		return false;
	page->free_objects = NULL;
	page->objects_in_use = 0;
	page->size_class = size_class;
	for (size_t offset = 0; offset + sizes[size_class] <= PAGE_SIZE; offset += sizes[size_class])
		push_object(page, (char *)page_data(page) + offset);
	list_append(&partial_slabs[size_class], &page->link);
	heap_pages++;
	return true;
}

static void remove_slab(struct page *page)
{
	list_remove(&page->link);
	page_release(page);
	heap_pages--;
}

void *heap_alloc(size_t size)
{
	if (check_allocation_fails() || size > PAGE_SIZE)
		return NULL;

	unsigned size_class = class_of[(check_padded_size(size) + GRAIN - 1) / GRAIN];
	if (list_is_empty(&partial_slabs[size_class]) && !add_slab(size_class))
		return NULL;

	struct page *page = list_first(&partial_slabs[size_class], struct page, link);
	void **object = page->free_objects;

	page->free_objects = *object;
	if (!page->free_objects)
		list_remove(&page->link);
	page->objects_in_use++;
	heap_objects++;
	return check_object_taken(object, size);
}

void heap_free(void *memory)
{
	memory = check_object_freed(memory);
	if (!memory)
		return;

	struct page *page = page_containing(memory);
	struct list *pages = &partial_slabs[page->size_class];

	if (!page->free_objects)
		list_prepend(pages, &page->link);
	push_object(page, memory);
	heap_objects--;

	/* An empty slab is freed, unless it is the only one with room: the next allocation would need it
	 * again. */
	if (--page->objects_in_use == 0 && pages->next != pages->previous)
		remove_slab(page);
}

void heap_trim(void)
{
	check_heap_trimming();
	for (unsigned size_class = 0; size_class < ARRAY_SIZE(sizes); size_class++)
		list_for_each_safe (struct page, page, &partial_slabs[size_class], link)
			if (page->objects_in_use == 0)
				remove_slab(page);
}
