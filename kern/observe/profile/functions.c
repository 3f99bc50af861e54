/*
 * From an address to its function, quickly. The kernel's table of names (kern/observe/symbol.c) is packed,
 * and can only be read from its start. That is too slow for a thousand samples a second, so while profiling
 * we keep an index to it, for binary search.
 */
#include "kern/lib/string.h"
#include "kern/observe/profile/internal.h"
#include "kern/vm/heap.h"
#include "kern/vm/page.h"

#define PER_PAGE (PAGE_SIZE / sizeof(void *))
#define INDEX_PAGES 8

struct symbol {
	uintptr_t address;
	char name[];
} __attribute__((packed));

extern const char symbols_start[], symbols_end[];

static const struct symbol **index[INDEX_PAGES];
static unsigned count;

static const struct symbol **slot(unsigned number)
{
	return &index[number / PER_PAGE][number % PER_PAGE];
}

/* NASM lists the labels inside a function too, as "function.label" or "..@7.label". */
static bool is_inner_label(const char *name)
{
	if (name[0] == '.')
		return true;

	const char *dot = strchr(name, '.');
	if (!dot || count == 0)
		return false;

	const char *previous = (*slot(count - 1))->name;
	return strlen(previous) == (size_t)(dot - name) && strncmp(previous, name, dot - name) == 0 &&
	       !strchr(dot + 1, '.');
}

int functions_open(void)
{
	const struct symbol *symbol;

	for (const char *next = symbols_start; next != symbols_end;
	     next = symbol->name + strlen(symbol->name) + 1) {
		symbol = (const struct symbol *)next;
		if (is_inner_label(symbol->name))
			continue;
		if (count == INDEX_PAGES * PER_PAGE)
			return -ENOMEM;
		if (count % PER_PAGE == 0 && !(index[count / PER_PAGE] = heap_alloc(PAGE_SIZE)))
			return -ENOMEM;
		*slot(count++) = symbol;
	}
	return 0;
}

void functions_close(void)
{
	for (unsigned i = 0; i < INDEX_PAGES; i++) {
		heap_free(index[i]);
		index[i] = NULL;
	}
	count = 0;
}

const char *function_at(uintptr_t address, uintptr_t *start)
{
	unsigned low = 0, high = count;

	while (high - low > 1) {
		unsigned middle = (low + high) / 2;

		if ((*slot(middle))->address <= address)
			low = middle;
		else
			high = middle;
	}
	*start = (*slot(low))->address;
	return (*slot(low))->name;
}
