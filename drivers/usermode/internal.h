/* What incarnation.c, grants.c and calls.c share. A channel or a supervisor needs none of it. */
#pragma once

#include "drivers/usermode/driver.h"
#include "drivers/usermode/usermode.h"

#define IO_BITMAP_SIZE 8192 /* a bit for each of the 65,536 ports */

/* From the linker script and grants.c: whole pages, which only drivers in user mode need. */
extern char programs_start[], programs_end[];
extern uint8_t io_bitmaps[MOST_DRIVERS][IO_BITMAP_SIZE];

void grants_init(struct driver *driver);

/* These fail if the line was not granted, and if there is no page. */
bool grants_attach(struct driver *driver, unsigned irq);
uintptr_t grants_dma_page(struct driver *driver);

void grants_unmask(struct driver *driver, uint32_t lines);

void calls_init(struct driver *driver);
