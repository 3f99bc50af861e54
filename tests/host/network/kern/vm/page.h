/* Each page is a block of the host's heap, so the sanitizer guards its ends. */
#pragma once

#include "arch/x86/layout.h"

struct page;
extern uint32_t pages_total;

struct page *page_alloc_for_user(void);
void page_release(struct page *page);

#define page_data(page) ((void *)(page))
#define page_containing(address) ((struct page *)(address))
