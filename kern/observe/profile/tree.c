/*
 * Both kinds of profile are a call tree: one node for each chain of calls that was seen. Every report, flat
 * or not, can be derived from it. Interrupt handlers cannot allocate, so the pages are taken at the start.
 */
#include "kern/core/task.h"
#include "kern/observe/profile/internal.h"
#include "kern/vm/page.h"

#define NODES_PER_PAGE (PAGE_SIZE / sizeof(struct call_node))
#define MEMORY_SHARE 8 /* the profiler takes an eighth at most, and its report about as much again */

uint32_t tree_refusals;

static struct list pages = LIST_INIT(pages);
static struct page *filling;
static unsigned used;         /* nodes in that page */
static struct call_node *top; /* the roots are its children */

int tree_open(unsigned most_pages)
{
	for (unsigned wanted = MIN(most_pages, pages_available() / MEMORY_SHARE); wanted > 0; wanted--) {
		struct page *page = page_alloc_for_user();

		if (page)
			list_append(&pages, &page->link);
	}
	if (list_is_empty(&pages))
		return -ENOMEM;
	tree_clear();
	return 0;
}

void tree_close(void)
{
	list_for_each_safe (struct page, page, &pages, link)
		page_release(page);
	list_init(&pages);
}

static struct call_node *new_node(struct call_node *parent, uintptr_t place)
{
	if (used == NODES_PER_PAGE) {
		if (filling->link.next == &pages) {
			tree_refusals++;
			return NULL;
		}
		filling = container_of(filling->link.next, struct page, link);
		used = 0;
	}

	struct call_node *node = (struct call_node *)page_data(filling) + used++;
	*node = (struct call_node){ .place = place, .parent = parent };
	return node;
}

void tree_clear(void)
{
	filling = list_first(&pages, struct page, link);
	used = tree_refusals = 0;
	top = new_node(NULL, 0);
	/* Made now, so that there is always room for them. */
	for (unsigned place = PLACE_USER; place <= PLACE_INTERRUPT; place++)
		tree_root(place);
}

struct call_node *tree_child(struct call_node *parent, uintptr_t place)
{
	struct call_node **link = &parent->first_child;

	while (*link && (*link)->place != place)
		link = &(*link)->sibling;
	if (!*link)
		*link = new_node(parent, place);
	return *link;
}

struct call_node *tree_root(unsigned place)
{
	return tree_child(top, place);
}

struct call_node *tree_root_of_task(void)
{
	/* The idle task is still on the stack that the kernel started with. */
	if (!current->context.stack_top)
		return tree_root(PLACE_IDLE);
	return tree_root(current->process ? PLACE_USER : PLACE_KERNEL_TASK);
}

void tree_visit(void (*visit)(const struct call_node *node, unsigned depth, void *context), void *context)
{
	unsigned depth = 0;

	for (const struct call_node *node = top->first_child; node;) {
		visit(node, depth, context);
		if (node->first_child) {
			node = node->first_child;
			depth++;
			continue;
		}
		for (; !node->sibling && depth > 0; depth--)
			node = node->parent;
		node = node->sibling;
	}
}
