/*
 * Misuse of pages and of the heap.
 *
 * Freed memory is filled with poison: a pointer read from it faults, and a write shows when the poison is
 * next inspected. A freed object waits in quarantine before it is used again, so that a late write finds
 * poison and not another's data. Each object and page has a record of who allocated and who freed it.
 */
#include "drivers/check/internal.h"
#include "kern/lib/string.h"
#include "kern/vm/heap.h"
#include "kern/vm/page.h"

__typeof__(heap_alloc) REAL(heap_alloc);
__typeof__(heap_free) REAL(heap_free);
__typeof__(heap_trim) REAL(heap_trim);

#define QUARANTINE_SIZE 32
#define FENCE 0xFC /* the byte after an object */

enum state { IN_USE = 0x5345, FREED = 0x4652 };

struct record {
	uintptr_t allocated_by; /* first, because the heap overwrites this word of a free piece */
	uintptr_t freed_by;
	uint32_t size;
	enum state state;
};

/* An object's record lies just before it, unless the object needs a whole page. */
#define LARGEST_WITH_HEADER (PAGE_SIZE - sizeof(struct record) - 1)

static struct page_records {
	struct record page, object;
} * records;

static void *quarantine[QUARANTINE_SIZE];
static unsigned oldest;
static const struct task *trimmer;      /* has dropped the caches, and not yet closed /dev/kstat */
static volatile uint32_t *heap_objects; /* the gauge, which must not count those in quarantine */

static void poison(void *memory, size_t size, uint32_t pattern)
{
	memset(memory, (uint8_t)pattern, size);
}

static void inspect_poison(const void *memory, const struct record *record)
{
	const uint32_t *words = memory;
	size_t offset = 0;

	while (offset + sizeof *words <= record->size && *words++ == FREED_POISON)
		offset += sizeof *words;
	for (; offset < record->size; offset++)
		if (((const uint8_t *)memory)[offset] != (uint8_t)FREED_POISON)
			panic("write to freed memory: byte %u of %u, allocated by %s and freed by %s", offset,
			      record->size, check_name(record->allocated_by), check_name(record->freed_by));
}

static void note_freeing(void *memory, struct record *record, uintptr_t caller)
{
	if (record->state == FREED)
		panic("double free: %s frees memory that %s has freed", check_name(caller),
		      check_name(record->freed_by));
	record->state = FREED;
	record->freed_by = caller;
	poison(memory, record->size, FREED_POISON);
}

WRAPPER(void, heap_init, void)
{
	records = table_alloc(page_count * sizeof *records);
	for (size_t i = 0; i < kstat_count(); i++)
		if (strcmp(kstat_start[i].name, "heap.objects") == 0)
			heap_objects = kstat_start[i].value;
	assert(heap_objects);
	REAL(heap_init)();
}

static struct page *hand_out_page(struct page *page, uintptr_t caller)
{
	if (!page)
		return NULL;

	struct record *record = &records[page - page_array].page;
	if (record->state == FREED)
		inspect_poison(page_data(page), record);
	*record = (struct record){ .allocated_by = caller, .state = IN_USE };
	return page;
}

WRAPPER(struct page *, page_alloc, void)
{
	return allocation_must_fail() ? NULL : hand_out_page(REAL(page_alloc)(), CALLER);
}

WRAPPER(struct page *, page_alloc_for_user, void)
{
	return allocation_must_fail() ? NULL : hand_out_page(REAL(page_alloc_for_user)(), CALLER);
}

WRAPPER(struct page *, page_claim, struct page *page)
{
	return hand_out_page(REAL(page_claim)(page), CALLER);
}

WRAPPER(void, page_unused, struct page *page)
{
	struct record *record = &records[page - page_array].page;
	bool is_freed = !page->object;

	if (is_freed) {
		record->size = PAGE_SIZE;
		note_freeing(page_data(page), record, CALLER);
	}
	REAL(page_unused)(page);
	if (is_freed)
		page->references = 1; /* so that one release too many comes here again */
}

static bool has_header(const void *object)
{
	return (uintptr_t)object % PAGE_SIZE != 0;
}

static struct record *record_of(void *object)
{
	return has_header(object) ? (struct record *)object - 1
	                          : &records[page_containing(object) - page_array].object;
}

static void *check_allocate(size_t size, uint32_t pattern, uintptr_t caller)
{
	size_t header = size <= LARGEST_WITH_HEADER ? sizeof(struct record) : 0;
	uint8_t *object = allocation_must_fail() ? NULL : REAL(heap_alloc)(header ? header + size + 1 : size);

	if (!object)
		return NULL;
	object += header;
	*record_of(object) = (struct record){ .allocated_by = caller, .size = size, .state = IN_USE };
	poison(object, size, pattern);
	if (size < PAGE_SIZE)
		object[size] = FENCE;
	ledger_add(HEAP_OBJECT, object);
	return object;
}

WRAPPER(void *, heap_alloc, size_t size)
{
	return check_allocate(size, FRESH_POISON, CALLER);
}

WRAPPER(void *, heap_alloc_zeroed, size_t size)
{
	return check_allocate(size, 0, CALLER);
}

/* Lets the oldest object out of quarantine, and puts this one, or none, in its place. */
static void rotate_quarantine(void *newcomer)
{
	void *object = quarantine[oldest];

	quarantine[oldest] = newcomer;
	oldest = (oldest + 1) % QUARANTINE_SIZE;
	if (!object)
		return;
	inspect_poison(object, record_of(object));
	++*heap_objects;
	REAL(heap_free)(has_header(object) ? record_of(object) : object);
}

WRAPPER(void, heap_free, void *object)
{
	if (!object)
		return;

	bool in_memory = kernel_to_physical(object) / PAGE_SIZE < page_count;
	struct record *record = in_memory ? record_of(object) : NULL;
	if (!record || (record->state != IN_USE && record->state != FREED))
		panic("bad free: %s frees 0x%08x, which is not an allocated object", check_name(CALLER),
		      (uintptr_t)object);
	if (record->state == IN_USE && record->size < PAGE_SIZE && ((uint8_t *)object)[record->size] != FENCE)
		panic("overrun: a write went past the %u bytes that %s allocated", record->size,
		      check_name(record->allocated_by));
	note_freeing(object, record, CALLER);
	ledger_remove(HEAP_OBJECT, object);
	--*heap_objects;
	rotate_quarantine(object);
}

static void empty_quarantine(void)
{
	for (unsigned i = 0; i < QUARANTINE_SIZE; i++)
		rotate_quarantine(NULL);
	REAL(heap_trim)();
}

WRAPPER(void, heap_trim, void)
{
	empty_quarantine();
	ledger_note_caches_dropped();
	trimmer = current;
}

/* The open file that asked for the trim may be all that is left in its page, which would look like a leak. */
void quarantine_note_close(void)
{
	if (current != trimmer)
		return;
	trimmer = NULL;
	empty_quarantine();
}
