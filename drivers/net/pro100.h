/*
 * The Intel Pro/100: the 82557 and its successors, which all behave as one when configured as one. The chip
 * has two DMA engines that work through linked lists in our memory. The command unit (CU) carries out command
 * blocks, of which "transmit" is one kind. The receive unit (RU) fills receive frame descriptors (RFDs) with
 * frames. The comments below give the names that Intel's manual has for the registers and bits.
 *
 *   pro100.c          finding the card, starting it, and the watchdog
 *   pro100_chip.c     giving commands, the EEPROM and the PHY
 *   pro100_frames.c   moving frames
 */
#pragma once

#include "drivers/net/card.h"
#include "drivers/pci/pci.h"

#define PRO100_MOST_CARDS 2
#define PRO100_MODEL "Intel Pro/100"
#define PRO100_PORTS_REGISTER 1 /* not the copy in memory space, where writes may be delayed */
#define PRO100_PORT_COUNT 32    /* the oldest chips have no more */

/* Registers. The first five are the system control block (SCB). Its four bytes must be written singly. */
#define PRO100_STATE 0x00  /* SCB status */
#define PRO100_CAUSES 0x01 /* STAT/ACK: the causes of an interrupt. Writing a 1 to a bit clears it */
#define PRO100_COMMAND 0x02
#define PRO100_MASK 0x03
#define PRO100_POINTER 0x04 /* SCB general pointer: the next command's operand */
#define PRO100_PORT 0x08    /* for resets */
#define PRO100_EEPROM 0x0e
#define PRO100_MDI 0x10 /* management data interface: the way to the PHY */

#define STATE_CU 0xc0
#define STATE_CU_ACTIVE 0x80
#define STATE_RU 0x3c
#define STATE_RU_READY 0x10

#define CAUSE_BLOCK_DONE 0x80 /* CX: a block that had BLOCK_INTERRUPT is complete */
#define CAUSE_FRAME 0x40      /* FR */
#define CAUSE_CU_STOPPED 0x20 /* CNA */
#define CAUSE_RU_STOPPED 0x10 /* RNR */
#define CAUSES_CARD_GONE 0xff

#define MASK_ALL 0x01

#define COMMAND_NOTHING 0x00
#define COMMAND_RU_START 0x01
#define COMMAND_RU_BASE 0x06
#define COMMAND_CU_START 0x10
#define COMMAND_CU_RESUME 0x20
#define COMMAND_CU_BASE 0x60

/* A command block's or an RFD's `status`, which the chip writes. */
#define BLOCK_COMPLETE 0x8000 /* C */
#define BLOCK_OK 0x2000

/* Its `command`, which we write. */
#define BLOCK_END 0x8000       /* EL: after this one, the CU goes idle, or the RU has no resources */
#define BLOCK_SUSPEND 0x4000   /* S: after this one, the CU waits for COMMAND_CU_RESUME */
#define BLOCK_INTERRUPT 0x2000 /* I */
#define BLOCK_SET_ADDRESS 1
#define BLOCK_CONFIGURE 2
#define BLOCK_SET_MULTICAST 3
#define BLOCK_TRANSMIT 4

#define COUNT_END_OF_FRAME 0x8000 /* EOF */
#define COUNT_LENGTH 0x3fff
#define NO_POINTER 0xffffffff
#define THRESHOLD_WHOLE_FRAME 0xe0 /* fetch it all before sending, so that a slow bus does no harm */
#define RECEIVE_ROOM 1520

/* A command block (CB) and an RFD have the same layout. Two fit in a page. */
struct pro100_block {
	volatile uint16_t status, command;
	uint32_t link; /* the next one's physical address */
	union {
		struct {
			uint32_t buffers; /* NO_POINTER, as the frame follows in the block itself */
			volatile uint16_t count;
			union {
				struct {
					uint8_t threshold, buffer_count; /* to transmit */
				};
				uint16_t room; /* to receive */
			};
			uint8_t frame[PAGE_SIZE / 2 - 16];
		};
		uint8_t parameters[32]; /* of any other command */
	};
};

struct pro100 {
	struct card card;
	bool is_82557, may_lock_up;
	int phy;                      /* its address, or -1 on the few cards that have none */
	struct pro100_block *setup;   /* for pro100_run() */
	struct pro100_frames *frames; /* for pro100_frames.c */

	/* For the watchdog. */
	bool has_failed; /* a command was not accepted */
	uint32_t frames_seen;
	unsigned silent_seconds;
};

static inline struct pro100 *pro100_of(struct interface *interface)
{
	return container_of(interface, struct pro100, card.interface);
}

static inline uint8_t pro100_read(const struct pro100 *chip, unsigned offset)
{
	return inb(chip->card.base + offset);
}

static inline void pro100_write(const struct pro100 *chip, unsigned offset, uint8_t value)
{
	outb(chip->card.base + offset, value);
}

bool is_pro100(const struct pci_device *device);

/* pro100_chip.c. Reset leaves both units idle, and interrupts masked. */
void pro100_reset(struct pro100 *chip);

/*
 * These three busy-wait, for a bounded time, and so are not for an interrupt handler. If the chip does not
 * answer, they set has_failed and return false. The first waits until the last command has been accepted.
 */
bool pro100_await_acceptance(struct pro100 *chip);

/* Waits for that, and gives the next command. Does not wait for this one to be accepted. */
bool pro100_command(struct pro100 *chip, uint8_t command, uint32_t pointer);

/* Has an idle CU carry out this one block, and waits until it has. Also returns false if the block failed. */
bool pro100_run(struct pro100 *chip, struct pro100_block *block, uint16_t command);

/* Sets the interface's Ethernet address, or returns false. Gets the word that describes the PHY. */
bool pro100_read_eeprom(struct pro100 *chip, uint16_t *phy_word);
void pro100_start_phy(struct pro100 *chip, uint16_t phy_word);
bool pro100_has_link(const struct pro100 *chip);

/* pro100_frames.c. This is called until it has once succeeded; it fails with -ENOMEM. */
int pro100_frames_create(struct pro100 *chip);

/* Follows every reset and configuration of the chip. */
void pro100_frames_start(struct pro100 *chip);

/* As in struct interface_ops. */
bool pro100_transmit(struct interface *interface, const void *frame, size_t length);
bool pro100_move_frames(struct pro100 *chip, unsigned budget);

/* Called once a second. Returns false if the chip has stopped sending, and must be restarted. */
bool pro100_check_frames(struct pro100 *chip);

/* Has the CU carry out BLOCK_SET_MULTICAST with an empty list: two zero bytes. */
void pro100_set_multicast(struct pro100 *chip);
