/* What incarnation.c, grants.c and calls.c share. A channel or a supervisor needs none of it. */
#pragma once

#include "drivers/usermode/driver.h"

/* From the linker script and grants.c: whole pages, which only drivers in user mode need. */
extern char programs_start[], programs_end[];
extern uint8_t port_maps[MOST_DRIVERS][PORT_MAP_SIZE];

static inline struct driver *current_driver(void)
{
	return container_of(current->context.confinement, struct driver, confinement);
}

void grants_init(struct driver *driver);

/* These fail if the line was not granted, and if there is no page. */
bool grants_attach(struct driver *driver, unsigned irq);
uintptr_t grants_dma_page(struct driver *driver);

void grants_unmask(struct driver *driver, uint32_t lines);

void calls_init(struct driver *driver);
int calls_serve(const struct trap_frame *frame);
