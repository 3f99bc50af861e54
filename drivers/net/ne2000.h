/*
 * The NE2000: a DP8390 with 16 KB of its own memory, counted in pages of 256 bytes. The card never touches
 * ours; we copy every frame through one port: programmed I/O, though its manual says "remote DMA". The first
 * pages hold the frame being sent, and the rest are a ring that the card fills with what it receives.
 */
#pragma once

#include "drivers/net/card.h"

/* Registers, with the manual's names. These are in register page 0, which is selected between our calls. */
#define NE_COMMAND 0x00        /* CR */
#define NE_RING_START 0x01     /* PSTART */
#define NE_RING_STOP 0x02      /* PSTOP */
#define NE_BOUNDARY 0x03       /* BNRY: the card stops short of this page */
#define NE_SEND_PAGE 0x04      /* TPSR */
#define NE_SEND_LENGTH 0x05    /* TBCR. It has two bytes, as do the next two */
#define NE_REMOTE_ADDRESS 0x08 /* RSAR */
#define NE_REMOTE_COUNT 0x0a   /* RBCR */
#define NE_CAUSES 0x07         /* ISR: the causes of an interrupt. Writing a 1 to a bit clears it */
#define NE_RECEIVE_MODE 0x0c   /* RCR */
#define NE_SEND_MODE 0x0d      /* TCR */
#define NE_DATA_MODE 0x0e      /* DCR */
#define NE_MASK 0x0f           /* IMR */
#define NE_FIRST_COUNTER 0x0d  /* CNTR0 to CNTR2 count errors; reading clears them */
#define NE_DATA 0x10
#define NE_RESET 0x1f

/* With register page 1. */
#define NE_ADDRESS 0x01   /* PAR: the Ethernet address */
#define NE_CURRENT 0x07   /* CURR: the page that the card will write next */
#define NE_MULTICAST 0x08 /* MAR */

/* Bits of NE_COMMAND. */
#define NE_STOP 0x01
#define NE_START 0x02
#define NE_SEND 0x04
#define NE_REMOTE_READ 0x08
#define NE_REMOTE_WRITE 0x10
#define NE_REMOTE_NONE 0x20
#define NE_PAGE_1 0x40

/* Bits of NE_CAUSES and NE_MASK. */
#define NE_RECEIVED 0x01
#define NE_SENT 0x02
#define NE_RECEIVE_ERROR 0x04
#define NE_SEND_ERROR 0x08
#define NE_OVERFLOW 0x10
#define NE_COUNTERS_FILLING 0x20
#define NE_REMOTE_DONE 0x40
#define NE_WAS_RESET 0x80
#define NE_INTERRUPTS 0x3f
#define NE_ALL_CAUSES 0xff

/* Values of the three mode registers. */
#define NE_ACCEPT_BROADCAST 0x04
#define NE_STORE_NOTHING 0x20
#define NE_SEND_NORMALLY 0x00
#define NE_LOOP_BACK 0x02
#define NE_BYTE_TRANSFERS 0x48
#define NE_WORD_TRANSFERS 0x49

/* The layout of the card's memory, in its pages. */
#define NE_PAGE_SIZE 256
#define NE_SEND_BUFFER 0x40
#define NE_FIRST_RING_PAGE 0x46
#define NE_END_RING_PAGE 0x80

#define NE_WAIT_US 20000 /* for a reset, or for remote DMA */

struct ne2000 {
	struct card card;
	bool is_isa, is_sending, has_failed;
	unsigned sending_seconds;
	uint8_t next_page; /* of the ring, for us to read */
};

/* Old ISA chips need a pause between one access and the next. */
static inline uint8_t ne_read(const struct ne2000 *chip, unsigned offset)
{
	uint8_t value = inb(chip->card.base + offset);

	if (chip->is_isa)
		hardware_delay(1);
	return value;
}

static inline void ne_write(const struct ne2000 *chip, unsigned offset, uint8_t value)
{
	outb(chip->card.base + offset, value);
	if (chip->is_isa)
		hardware_delay(1);
}

static inline void ne_write_pair(const struct ne2000 *chip, unsigned offset, uint16_t value)
{
	ne_write(chip, offset, value);
	ne_write(chip, offset + 1, value >> 8);
}

extern const struct interface_ops ne2000_ops;

/* Leaves the card stopped, masked and in this mode. Returns false if it does not answer. */
bool ne2000_reset(const struct ne2000 *chip, uint8_t data_mode);

/* Interrupts must be masked until all `count` bytes have gone through NE_DATA. */
void ne2000_begin_remote(const struct ne2000 *chip, uint8_t direction, uint16_t address, uint16_t count);
