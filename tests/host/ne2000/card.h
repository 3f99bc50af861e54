/* A strict NE2000, in the pretend PC of lab 6's fake Pro/100. card.c is the card, scenarios.c the tests. */
#pragma once

#include "labs/06-pro100/fake/machine.h"

enum junk { NO_JUNK, JUNK_COUNT, JUNK_PAGE_OUTSIDE, JUNK_PAGE_INSIDE };

extern struct fake {
	bool is_isa;

	/* What a scenario does to it. */
	bool cable_is_busy;
	bool sender_is_hung, remote_is_hung; /* a reset cures these */
	unsigned arrivals;                   /* frames that are yet to come */
	uint64_t arrival_gap;                /* the most between two */
	unsigned damage_percent;             /* of frames, both ways */
	enum junk junk;                      /* in the next frame's header */

	/* What it has seen. */
	unsigned resets, dropped, overflows, abandoned, damaged_out;
	uint8_t counters[3];
} card;
