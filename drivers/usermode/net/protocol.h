/*
 * The channel to the Pro/100 driver's process. Each card has a producer-consumer ring of frames in each
 * direction, in pages that the kernel lends for good. A ring is described by two counts that only rise: the
 * frames put in, and those taken out. Frame n is in slot n % RING_SLOTS.
 */
#pragma once

#include "drivers/net/pro100.h"
#include "drivers/usermode/protocol.h"

#define RING_SLOTS 16
#define SLOTS_PER_PAGE 2
#define RING_PAGES (RING_SLOTS / SLOTS_PER_PAGE)

/* The order of a card's rings among the lent pages. The process can only read the first. */
enum ring { OUTWARD, INWARD, RINGS };

struct slot {
	uint32_t length;
	uint8_t frame[PAGE_SIZE / SLOTS_PER_PAGE - sizeof(uint32_t)];
};

/* The mailbox's `channel` is one of these for each device that the process has been granted. */
struct card_message {
	/* Written by the kernel. */
	char name[8];
	uint32_t is_up;
	uint32_t queued, delivered; /* put into the outward ring; taken out of the inward one */
	uint32_t kernel_wants_room; /* so the process must report when it has made some */

	/* Written by the process, once the kernel has said where this incarnation starts. */
	uint32_t sent, received; /* taken out of the outward ring; put into the inward one */
	uint32_t has_link;
	uint32_t is_behind; /* the card has more, so the kernel must notify it after emptying the ring */
};

enum card_call {
	/* (unit, address) In each of its incarnations, the driver names the cards that work. */
	CALL_CARD_FOUND = FIRST_CHANNEL_CALL,
	/* (unit) Has the kernel look at that card's message and rings. */
	CALL_CARD_REPORT,
};
