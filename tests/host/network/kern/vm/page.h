/* Each page is a block of the host's heap, so the sanitizer guards its ends. */
#pragma once

#include "arch/x86/layout.h"

#define USER_RESERVE 0
#define ROOT_RESERVE 0

struct page;
extern uint32_t pages_total;

struct page *page_alloc_for_user(void);
uint32_t pages_available(void);
void page_release(struct page *page);

#define pages_kept_from_user() 0
#define page_data(page) ((void *)(page))
#define page_containing(address) ((struct page *)(address))
