/*
 * Misuse of pages and of the heap.
 *
 * Freed memory is filled with poison: a pointer read from it faults, and a write shows when the poison is
 * next inspected. A freed object waits in quarantine before it is used again, so that a late write finds
 * poison and not another's data. Each object and page has a record of who allocated and who freed it.
 */
#include "kern/lib/string.h"
#include "kern/observe/check/internal.h"
#include "kern/vm/heap.h"
#include "kern/vm/page.h"

#define QUARANTINE_SIZE 32
#define FENCE 0xFC /* the byte after an object */

enum state { IN_USE = 0x5345, FREED = 0x4652 };

struct record {
	uintptr_t allocated_by; /* first, because the heap overwrites this word of a free object */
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
static bool draining;                   /* heap_free(NULL) lets an object out of quarantine */
static const struct task *trimmer;      /* has dropped the caches, and not yet closed /dev/kstat */
static bool trimming_again;             /* now that it has */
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
			panic("write to freed memory at 0x%08x: byte %u of %u, allocated by %s and freed by "
			      "%s",
			      (uintptr_t)memory + offset, offset, record->size,
			      check_name(record->allocated_by), check_name(record->freed_by));
}

static void note_freeing(void *memory, struct record *record, uintptr_t caller)
{
	if (record->state == FREED)
		panic("double free: %s frees memory that %s has freed, at 0x%08x", check_name(caller),
		      check_name(record->freed_by), (uintptr_t)memory);
	record->state = FREED;
	record->freed_by = caller;
	poison(memory, record->size, FREED_POISON);
}

void check_init(void)
{
	records = table_alloc(page_count * sizeof *records);
	for (size_t i = 0; i < kstat_count(); i++)
		if (strcmp(kstat_start[i].name, "heap.objects") == 0)
			heap_objects = kstat_start[i].value;
	assert(heap_objects);
	ledger_init();
	calls_intercept(true);
}

struct page *check_page_taken(struct page *page)
{
	if (!page)
		return NULL;

	struct record *record = &records[page - page_array].page;
	if (record->state == FREED)
		inspect_poison(page_data(page), record);
	*record = (struct record){ .allocated_by = CALLER_OF_CALLER, .state = IN_USE };
	ledger_note_page(page, check_chain());
	return page;
}

void check_page_freed(struct page *page)
{
	if (!records) /* memory is still being handed to the allocator */
		return;

	struct record *record = &records[page - page_array].page;
	record->size = PAGE_SIZE;
	note_freeing(page_data(page), record, CALLER_OF_CALLER);
	ledger_note_page(page, 0);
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

size_t check_padded_size(size_t size)
{
	return size <= LARGEST_WITH_HEADER ? sizeof(struct record) + size + 1 : size;
}

void *check_object_taken(void *memory, size_t size)
{
	uint8_t *object = (uint8_t *)memory + (size <= LARGEST_WITH_HEADER ? sizeof(struct record) : 0);

	*record_of(object) =
	        (struct record){ .allocated_by = CALLER_OF_CALLER, .size = size, .state = IN_USE };
	poison(object, size, FRESH_POISON);
	if (size < PAGE_SIZE)
		object[size] = FENCE;
	ledger_add_object(object, size, check_chain());
	return object;
}

/* Puts this object, or none, in quarantine. Returns the memory of the one that leaves, or null. */
static void *rotate_quarantine(void *newcomer)
{
	void *object = quarantine[oldest];

	quarantine[oldest] = newcomer;
	oldest = (oldest + 1) % QUARANTINE_SIZE;
	if (!object)
		return NULL;
	inspect_poison(object, record_of(object));
	++*heap_objects;
	return has_header(object) ? record_of(object) : object;
}

void *check_object_freed(void *object)
{
	if (!object)
		return draining ? rotate_quarantine(NULL) : NULL;

	bool in_memory = kernel_to_physical(object) / PAGE_SIZE < page_count;
	struct record *record = in_memory ? record_of(object) : NULL;
	if (!record || (record->state != IN_USE && record->state != FREED))
		panic("bad free: %s frees 0x%08x, which is not an allocated object",
		      check_name(CALLER_OF_CALLER), (uintptr_t)object);
	if (record->state == IN_USE && record->size < PAGE_SIZE && ((uint8_t *)object)[record->size] != FENCE)
		panic("overrun: a write went past the %u bytes that %s allocated, to 0x%08x", record->size,
		      check_name(record->allocated_by), (uintptr_t)object + record->size);
	note_freeing(object, record, CALLER_OF_CALLER);
	ledger_remove_object(object);
	--*heap_objects;
	return rotate_quarantine(object);
}

void check_heap_trimming(void)
{
	draining = true;
	for (unsigned i = 0; i < QUARANTINE_SIZE; i++)
		heap_free(NULL);
	draining = false;
	if (!trimming_again) {
		ledger_note_caches_dropped();
		trimmer = current;
	}
}

/* The open file that asked for the trim may be all that is left in its page, which would look like a leak. */
void quarantine_note_close(void)
{
	if (current != trimmer)
		return;
	trimmer = NULL;
	trimming_again = true;
	heap_trim();
	trimming_again = false;
}
