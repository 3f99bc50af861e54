/*
 * Stands in for kern/vm/page.h. A pointer to a page is the address of its data, so a fake can take its pages
 * from the host's heap, where the sanitizer guards both ends of each.
 */
#pragma once

#include "arch/x86/layout.h"
#include "kern/lib/list.h"

#define USER_RESERVE 0
#define ROOT_RESERVE 0

struct page;
extern uint32_t page_count, pages_total;

struct page *page_alloc_for_user(void);
uint32_t pages_available(void);
void page_release(struct page *page);
void *table_alloc(size_t size);

#define pages_kept_from_user() 0
#define page_data(page) ((void *)(page))
#define page_containing(address) ((struct page *)(address))
