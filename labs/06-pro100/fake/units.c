/*
 * The fake Pro/100's two engines. Each reads a block's command and link as early as the chip might, and its
 * data as late; and a little time passes between marking a block complete and leaving it.
 */
#include "card.h"

#define COMPLETE 0x8000
#define OK 0x2000
#define EL 0x8000
#define S 0x4000
#define I 0x2000
#define FLEXIBLE 0x0008
#define OPCODE 0x0007
#define END_OF_FRAME 0x8000
#define FILLED 0x4000
#define LENGTH 0x3fff
#define BYTE_TIME 80 /* at 100 Mbit/s */
#define FRAMING 24   /* bytes of preamble, CRC and gap */
#define LONGEST_LIST 1024

enum { NO_OPERATION, ADDRESS_SETUP, CONFIGURE, MULTICAST_SETUP, TRANSMIT };

struct block {
	uint16_t status, command;
	uint32_t link, pointer;
	uint16_t count, size; /* to transmit, the size is a threshold and a number of buffers */
	uint8_t data[];
};

static struct block *block_at(const struct unit *unit, uint32_t address)
{
	require(address % 4 == 0, "blocks and RFDs are aligned", "one at %#x", address);
	return dma_memory(unit->base + address, sizeof(struct block));
}

static void go_to(struct unit *unit, unsigned phase, uint64_t time)
{
	unit->phase = phase;
	unit->due = machine.now + (card.is_hasty ? random_below(random_below(4) ? 400 : 12000) : time);
}

static void fetch(struct unit *unit)
{
	unit->command = block_at(unit, unit->address)->command;
	unit->link = block_at(unit, unit->address)->link;
}

static void move_to(struct unit *unit, enum unit_state state, uint32_t address)
{
	unit->state = state;
	unit->address = address;
	go_to(unit, FETCHING, 300);
}

static void check_fresh(const struct unit *unit, uint32_t address)
{
	const struct block *block = block_at(unit, address);

	if (unit == &card.cu) {
		require(!(block->status & COMPLETE),
		        "the CU can reach only new blocks, of which the last has BLOCK_SUSPEND or BLOCK_END",
		        "nothing stops it before the block at %#x, which is complete", address);
		return;
	}
	require(!(block->status & COMPLETE),
	        "the RU can reach only empty RFDs, of which the last has BLOCK_END",
	        "nothing stops it before the RFD at %#x, which is complete", address);
	require(!(block->count & (END_OF_FRAME | FILLED)), "an RFD's count is cleared before it is reused",
	        "the one at %#x has count %#x", address, block->count);
}

/* A unit could outrun the driver at any moment, so all that it can reach must be ready at every moment. */
static void check_way_ahead(const struct unit *unit)
{
	uint16_t command = unit->command;
	uint32_t address = unit->link;

	for (unsigned count = 0; unit->phase != FETCHING && !(command & (EL | S)); count++) {
		require(count < LONGEST_LIST, "a ring has a mark to stop at, at every moment",
		        "the %s's has none", unit == &card.cu ? "CU" : "RU");
		check_fresh(unit, address);
		command = block_at(unit, address)->command;
		address = block_at(unit, address)->link;
	}
}

/* The command unit */

void cu_start(uint32_t pointer)
{
	require(card.cu.state != CU_ACTIVE, "an active CU is not started", "CU start at %#x", pointer);
	move_to(&card.cu, CU_ACTIVE, pointer);
}

void cu_resume(void)
{
	struct unit *cu = &card.cu;

	card.last_ignored = NULL;
	if (cu->state == IDLE) {
		card.last_ignored = "a CU resume, being idle";
		return;
	}
	cu->command = (cu->command & ~S) | (block_at(cu, cu->address)->command & S);
	if (cu->command & S)
		card.last_ignored = "a CU resume, since the block that it was on had BLOCK_SUSPEND";
	else if (cu->state == SUSPENDED)
		move_to(cu, CU_ACTIVE, cu->link);
}

static void configure(const uint8_t *bytes)
{
	static const uint8_t must_be_set[22] = {
		[6] = 0x32,  [10] = 0x2e, [12] = 0x60, [14] = 0xf2, [15] = 0x48,
		[17] = 0x40, [18] = 0x82, [19] = 0x80, [20] = 0x3f, [21] = 0x05
	};

	require(bytes[0] == sizeof must_be_set, "the configuration has 22 bytes", "%u", bytes[0]);
	for (unsigned i = 0; i < sizeof must_be_set; i++)
		require((bytes[i] & must_be_set[i]) == must_be_set[i], "the configuration has its fixed bits",
		        "byte %u is %#x, without all of %#x", i, bytes[i], must_be_set[i]);
	require((bytes[8] & 1) == (card.phy_address >= 0), "MII mode is on just if there is a PHY",
	        "byte 8 is %#x", bytes[8]);
	require(card.is_82557 || (bytes[19] & 4), "flow control is off", "byte 19 is %#x", bytes[19]);
	card.wakes_on_lan = !card.is_82557 && !(bytes[19] & 2);
	card.is_configured = true;
}

/* Returns whether the frame got through. */
static bool transmit(const struct block *block)
{
	size_t length = block->count & LENGTH;

	require(card.is_configured && card.has_address, "configuration and address come before any frame",
	        "a frame was sent first");
	require(!(card.cu.command & FLEXIBLE) && block->pointer == UINT32_MAX && block->size >> 8 == 0 &&
	                (block->count & END_OF_FRAME) && (block->size & 0xff),
	        "a transmit block has NO_POINTER, COUNT_END_OF_FRAME, a threshold and no buffers",
	        "command %#x, pointer %#x, count %#x, threshold %u, %u buffers", card.cu.command,
	        block->pointer, block->count, block->size & 0xff, block->size >> 8);
	frame_left(dma_memory(card.cu.base + card.cu.address + sizeof *block, length), length);

	bool is_lost = random_below(100) < card.damage_percent;
	card.damaged_out += is_lost;
	return !is_lost;
}

static bool execute(const struct block *block)
{
	const uint8_t *parameters = (const uint8_t *)&block->pointer;
	unsigned opcode = card.cu.command & OPCODE;

	if (opcode == TRANSMIT)
		return transmit(block);
	if (opcode == CONFIGURE) {
		configure(dma_memory(card.cu.base + card.cu.address + 8, 22));
	} else if (opcode == ADDRESS_SETUP) {
		require(memcmp(parameters, card_address, MAC_LENGTH) == 0,
		        "the chip is given its own address", "another");
		card.has_address = true;
	} else if (opcode == MULTICAST_SETUP) {
		require((block->pointer & 0xffff) == 0, "the multicast list is empty", "it has %u bytes",
		        block->pointer & 0xffff);
		card.multicast_setups++;
		card.is_deaf = false;
	} else {
		require(opcode == NO_OPERATION, "only the blocks in the handout are used", "kind %u", opcode);
	}
	return true;
}

static void cu_step(struct unit *cu)
{
	struct block *block = block_at(cu, cu->address);
	bool is_frame = (cu->command & OPCODE) == TRANSMIT;

	if (cu->phase == FETCHING) {
		check_fresh(cu, cu->address);
		fetch(cu);
		is_frame = (cu->command & OPCODE) == TRANSMIT;
		go_to(cu, WORKING, BYTE_TIME * (FRAMING + (is_frame ? block->count & LENGTH : 0)));
	} else if (cu->phase == WORKING) {
		if (card.cu_is_hung || (is_frame && (card.cable_is_busy || card.has_no_link)))
			return;
		block->status = COMPLETE | (execute(block) ? OK : 0);
		card.causes |= cu->command & I ? CX : 0;
		go_to(cu, LEAVING, 1500);
	} else if (cu->command & (EL | S)) {
		cu->state = cu->command & EL ? IDLE : SUSPENDED;
		card.causes |= CNA;
	} else {
		move_to(cu, CU_ACTIVE, cu->link);
	}
}

/* The receive unit */

void ru_start(uint32_t pointer)
{
	require(card.ru.state != RU_READY, "a ready RU is not started", "RU start at %#x", pointer);
	require(card.is_configured && card.has_address, "configuration and address come before RU start",
	        "it came first");
	move_to(&card.ru, RU_READY, pointer);
}

void ru_resume(void)
{
	if (card.ru.state == SUSPENDED)
		move_to(&card.ru, RU_READY, card.ru.link);
	else
		card.last_ignored = "an RU resume, not being suspended";
}

static uint16_t verdict; /* on the frame that is being stored */
static bool is_intact;

/* Damage is reported in the status, or else shows only as a length that no frame has. */
static void store_frame(struct unit *ru)
{
	static const struct {
		uint16_t status, length;
	} damages[] = { { 0x0800, 0 }, { 0x0400, 0 }, { 0x0100, 0 }, { OK, 9 }, { OK, 0x2345 } };
	static const uint16_t remarks[] = { 0, 0x20, 0x22, 0x04 };
	struct block *rfd = block_at(ru, ru->address);
	uint8_t frame[FRAME_ROOM];
	size_t length = next_arrival(frame);

	check_fresh(ru, ru->address);
	require(rfd->pointer == UINT32_MAX && rfd->size % 2 == 0 && rfd->size >= 1518,
	        "an RFD has NO_POINTER, and even room for the longest frame", "pointer %#x, room %u",
	        rfd->pointer, rfd->size);
	memcpy(dma_memory(ru->base + ru->address + sizeof *rfd, rfd->size), frame, length);
	verdict = OK | remarks[random_below(ARRAY_SIZE(remarks))];
	is_intact = random_below(100) >= card.damage_percent;
	if (!is_intact) {
		unsigned kind = random_below(ARRAY_SIZE(damages));

		verdict = damages[kind].status;
		length = damages[kind].length ? damages[kind].length : length;
		rfd->data[20] ^= 1;
		card.damaged_in++;
	}
	rfd->count = END_OF_FRAME | FILLED | length;
	go_to(ru, MARKING, 500);
}

static void ru_step(struct unit *ru)
{
	if (ru->phase == FETCHING) {
		check_fresh(ru, ru->address);
		fetch(ru);
		ru->phase = WORKING;
	} else if (ru->phase == MARKING) {
		block_at(ru, ru->address)->status = COMPLETE | verdict;
		stack.stored += is_intact;
		card.causes |= FR;
		go_to(ru, LEAVING, 1500);
	} else if (ru->command & (EL | S)) {
		ru->state = ru->command & EL ? RU_NO_RESOURCES : SUSPENDED;
		card.causes |= RNR;
		card.receiver_stops++;
	} else {
		move_to(ru, RU_READY, ru->link);
	}
}

bool ru_is_on_its_last(void)
{
	return card.ru.state == RU_READY && card.ru.phase == WORKING && (card.ru.command & EL);
}

void ru_spring_ambush(void)
{
	if (!card.waits_in_ambush || !ru_is_on_its_last() || stack.delivered < stack.stored)
		return;
	store_frame(&card.ru);
	while (card.ru.state == RU_READY)
		ru_step(&card.ru);
}

static void cable_step(void)
{
	static uint64_t next_frame;
	bool is_ready = card.ru.state == RU_READY && !card.is_deaf;

	if (!card.arrivals || machine.now < next_frame || (is_ready && card.ru.phase != WORKING))
		return;
	card.arrivals--;
	next_frame = machine.now + (card.arrival_gap ? random_below(card.arrival_gap)
	                                             : BYTE_TIME * (FRAMING + ETHERNET_LONGEST_FRAME));
	if (is_ready)
		store_frame(&card.ru);
	else
		card.dropped++;
}

void units_step(void)
{
	if (machine.memory_was_written && card.cu.state == CU_ACTIVE)
		check_way_ahead(&card.cu);
	if (machine.memory_was_written && card.ru.state == RU_READY)
		check_way_ahead(&card.ru);
	machine.memory_was_written = false;
	if (card.cu.state == CU_ACTIVE && machine.now >= card.cu.due)
		cu_step(&card.cu);
	if (card.ru.state == RU_READY && card.ru.phase != WORKING && machine.now >= card.ru.due)
		ru_step(&card.ru);
	cable_step();
}
