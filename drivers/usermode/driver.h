/*
 * A driver that runs as a process, as in MINIX 3. docs/user-drivers.md has the whole picture.
 *
 *	the disk layer --- a channel (disk.c) --- calls.c --- the process (user/drivers/, and drivers/ide/)
 *	                       |                                              |
 *	                  supervisor.c --- incarnation.c, grants.c --- its ports, IRQ lines and memory
 *
 * A channel is the driver's proxy in the kernel. A grant is a permission to use a port, an IRQ line or a
 * device. An incarnation is one run of the driver's process, from its start to its death.
 *
 * Nothing here sleeps, except supervise(). Only driver_create() allocates.
 */
#pragma once

#include "arch/x86/pic.h"
#include "drivers/usermode/protocol.h"
#include "kern/core/kstat.h"
#include "kern/proc/process.h"
#include "kern/vm/space.h"

#define MOST_DRIVERS 2
#define MOST_SHARED 24 /* counters and knobs of one driver */

struct driver;

/* What a channel does for its driver. All are called with interrupts masked. */
struct driver_ops {
	/* Before each start: gives it what it needs, by driver_grant_...(). */
	void (*grant)(struct driver *driver);
	/* It has set up its hardware, and waits for work. */
	void (*ready)(struct driver *driver);
	/*
	 * It made a call that calls.c does not know. Returns the result, or kills the driver if the call is
	 * invalid.
	 */
	int (*call)(struct driver *driver, uint32_t number, const uint32_t arguments[3]);
	/* For how many milliseconds it has owed an answer; 0 if it owes none. */
	uint32_t (*owed_ms)(const struct driver *driver);
	/* It is dead, and its grants have been revoked. */
	void (*lost)(struct driver *driver);
};

enum driver_state { DRIVER_DEAD, DRIVER_STARTING, DRIVER_READY };

struct driver {
	/* Set by the channel. The rest starts zeroed. */
	const char *name; /* of its process; the names of its counters start with this too */
	const struct program_header *program;
	const struct driver_ops *ops;

	/* For the channel and the supervisor to read. */
	enum driver_state state;
	bool was_killed; /* its last death was by kill(2), and so no failure of its own */
	bool was_ready;  /* its last incarnation became ready before it died */
	struct mailbox *mailbox;

	/* incarnation.c */
	struct process *process;
	char *memory; /* its stack, mailbox and program, which are contiguous */
	unsigned incarnations;
	bool has_been_ready;
	const char *kill_reason; /* set once the kernel has decided to kill it */

	/* grants.c. Each set of IRQ lines has a bit for each line, and is shared with interrupt handlers. */
	uint8_t *io_bitmap;
	uint32_t granted_lines, attached_lines, masked_lines, pending_lines;
	struct driver_line {
		struct interrupt_handler handler;
		struct driver *driver;
	} lines[IRQ_COUNT];
	const struct pci_device *devices[DRIVER_MOST_DEVICES];
	unsigned port_count, device_count;
	pte_t *page_table;
	unsigned lent_count;
	struct page *dma_pages[DMA_PAGES]; /* never freed: each incarnation gets the same ones */
	unsigned dma_count;

	/* calls.c */
	struct wait_queue work;
	struct timer timer;
	bool is_notified, is_waiting;
	uint32_t busy_since; /* in ticks */
	struct shared {
		volatile uint32_t *kernel, *process;
	} knobs[MOST_SHARED], counters[MOST_SHARED];
	unsigned knob_count, counter_count;
};

/* For boot: sets aside all the memory that the driver's process will ever need. It is then dead. */
void driver_create(struct driver *driver);

/* For boot: starts a driver that has been created, and returns once it is ready, or has died. */
void supervise(struct driver *driver);

/* Gives a dead driver a new pid, a fresh copy of its program, an empty mailbox, and ops->grant. */
void driver_start(struct driver *driver);

/* Sends it SIGKILL, so that it never runs in user mode again; `reason` is logged. Safe in an interrupt. */
void driver_kill(struct driver *driver, const char *reason);

/* Woken when a driver becomes ready, and when one dies. */
extern struct wait_queue driver_changed;

/* For how long it has been at work without waiting: since it started, or since its last wait ended. */
uint32_t driver_busy_ms(const struct driver *driver);

/* Ends its wait, or else its next one, so that it looks at its mailbox. Safe in an interrupt. */
void driver_notify(struct driver *driver);

/* Returns the kernel's address of memory in its stack or its program; or null if not all of that is there. */
void *driver_memory(const struct driver *driver, uintptr_t address, size_t size);

/* A device's grant lets the driver read its configuration and make it a bus master, but gives no ports. */
void driver_grant_ports(struct driver *driver, uint16_t first, unsigned count);
void driver_grant_interrupt(struct driver *driver, unsigned irq);
void driver_grant_device(struct driver *driver, const struct pci_device *device);

/* Takes those back, and stops the devices' DMA. Lent pages are not touched. */
void driver_revoke(struct driver *driver);

/*
 * The first maps a page as the driver's next lent page, counting from 0; it takes no reference. The second
 * unmaps them all. Interrupts must be masked.
 */
void driver_lend(struct driver *driver, struct page *page, bool writable);
void driver_take_back(struct driver *driver);
