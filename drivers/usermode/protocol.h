/*
 * What the kernel and a driver's process agree on: the process's memory, and the calls that it may make. It
 * makes them as a program makes system calls, but has no others. A call that breaks a rule kills it.
 */
#pragma once

#include "arch/x86/layout.h"
#include "drivers/pci/pci.h"

/* The process's memory, in pages from DRIVER_BASE. What lies between the parts is not mapped. */
#define DRIVER_BASE 0x400000u
#define FIRST_STACK_PAGE 1
#define MAILBOX_PAGE 3
#define FIRST_PROGRAM_PAGE 4 /* user/drivers/program.ld has this too */
#define FIRST_LENT_PAGE 48   /* the kernel's pages, for as long as it lends them */
#define LENT_PAGES 32
#define FIRST_DMA_PAGE 96 /* those from hardware_dma_page() */
#define DMA_PAGES 96
#define DRIVER_PAGES (FIRST_DMA_PAGE + DMA_PAGES)

#define DRIVER_ADDRESS(page) (DRIVER_BASE + (page)*PAGE_SIZE)

#define DRIVER_MOST_DEVICES 2
#define DRIVER_LONGEST_DELAY_US 10000
#define DRIVER_NAME_SIZE 48 /* of a counter or a knob */
#define WAIT_FOR_EVER UINT32_MAX

/* A program's first bytes. */
struct program_header {
	uintptr_t entry, text_end, data_end, end;
};

/* A page that both can write. So the kernel must not trust what it reads there, or keep its state there. */
struct mailbox {
	uint32_t ticks;                  /* clock_ticks, as the last call returned */
	uint32_t physical[DRIVER_PAGES]; /* the address of each page, for DMA */
	uint32_t configuration;          /* what CALL_PCI_READ read */
	uint32_t earlier_incarnations;   /* if not 0, the hardware may be in any state */
	uint32_t device_count;
	struct pci_device devices[DRIVER_MOST_DEVICES]; /* those that it has been granted */
	uint32_t channel[];                             /* laid out by the kind of driver */
};

enum driver_call {
	/*
	 * (milliseconds) Lets its lines interrupt again, and sleeps until one does, or driver_notify() is
	 * called, or the time is up. Returns a bit for each line that did. The first wait says that the
	 * driver is ready.
	 */
	CALL_WAIT = 1000,
	CALL_DELAY,      /* (microseconds) */
	CALL_LOG,        /* (text, length) */
	CALL_ATTACH,     /* (irq) */
	CALL_DMA_PAGE,   /* () returns the address of a zeroed page, or 0 */
	CALL_PCI_READ,   /* (device, offset, size), where `device` is an index into the mailbox's */
	CALL_PCI_PORTS,  /* (device, register), as pci_port_base() */
	CALL_PCI_ENABLE, /* (device, bits) */
	CALL_SHARE,      /* (name, variable) ties a variable to the kernel's counter or knob of that name */
	CALL_TAKE_FAULT, /* () uses up one of driver.fault_count, and returns driver.fault; or else 0 */
	FIRST_CHANNEL_CALL,
};
