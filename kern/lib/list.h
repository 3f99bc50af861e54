/*
 * Circular doubly linked lists. The links are embedded in the items, so adding and removing allocate nothing.
 * The head is one more link in the circle; an empty list's head points to itself.
 */
#pragma once

#include "kern/lib/base.h"

struct list {
	struct list *next, *previous;
};

#define LIST_INIT(head)          \
	{                        \
		&(head), &(head) \
	}

static inline void list_init(struct list *head)
{
	head->next = head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
	return head->next == head;
}

/* Adds `link` at the end; given an item in place of the head, just before that item. */
static inline void list_append(struct list *head, struct list *link)
{
	struct list *last = head->previous;

	link->next = head;
	link->previous = last;
	last->next = link;
	head->previous = link;
}

static inline void list_prepend(struct list *head, struct list *link)
{
	list_append(head->next, link);
}

static inline void list_remove(struct list *link)
{
	struct list *next = link->next, *previous = link->previous;

	previous->next = next;
	next->previous = previous;
}

/* Removes `link` and leaves it as an empty list, so that list_is_empty(link) says it is on none. */
static inline void list_detach(struct list *link)
{
	list_remove(link);
	list_init(link);
}

/* The list must not be empty. */
#define list_first(head, type, member) container_of((head)->next, type, member)

/* Declares `item` and visits each in turn. */
#define list_for_each(type, item, head, member)                                    \
	for (type *item = list_first(head, type, member); &item->member != (head); \
	     item = list_first(&item->member, type, member))

/* The same, but the body may remove `item`. */
#define list_for_each_safe(type, item, head, member)                       \
	for (type *item = list_first(head, type, member),                  \
	          *after_##item = list_first(&item->member, type, member); \
	     &item->member != (head);                                      \
	     item = after_##item, after_##item = list_first(&item->member, type, member))
