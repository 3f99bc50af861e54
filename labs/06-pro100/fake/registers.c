/* The fake Pro/100's registers. A command is accepted some time after it is written. */
#include <stdio.h>

#include "card.h"

enum { STATE, CAUSES, COMMAND, MASK, POINTER, PORT = 8, EEPROM = 0x0e, MDI = 0x10 };
enum { NOTHING, RU_START, RU_RESUME, RU_ABORT = 4, RU_BASE = 6 };
enum { CU_START = 0x10, CU_RESUME = 0x20, CU_BASE = 0x60 };
enum { FULL_RESET, SELECTIVE_RESET = 2 };

#define RESET_TIME (20 * MICROSECOND)
#define JUNK_BASE 0x5a5a0000

struct fake card = { .eeprom_width = 6, .phy_address = 1, .phy_type = 7, .phy = { 0x3000 } };

static uint8_t pending, last_command;
static uint32_t pointer;
static uint64_t accepted_at, commanded_at, awake_at;
static bool is_off_the_bus;

static void reset(uint32_t kind)
{
	require(kind == SELECTIVE_RESET || (kind == FULL_RESET && is_off_the_bus),
	        "a selective reset comes before a full one", "%#x was written to PORT", kind);
	is_off_the_bus = kind == SELECTIVE_RESET;
	awake_at = machine.now + RESET_TIME;
	card.cu = card.ru = (struct unit){ .base = JUNK_BASE };
	card.causes = pending = 0;
	card.is_masked = card.is_configured = card.has_address = false;
	card.cu_is_hung = card.ignores_commands = card.is_deaf = false;
	card.last_ignored = NULL;
	card.resets += kind == FULL_RESET;
	forget_frames();
}

static void obey(uint8_t command)
{
	if (command == CU_BASE)
		card.cu.base = pointer;
	else if (command == RU_BASE)
		card.ru.base = pointer;
	else if (command == CU_START)
		cu_start(pointer);
	else if (command == CU_RESUME)
		cu_resume();
	else if (command == RU_START)
		ru_start(pointer);
	else if (command == RU_RESUME)
		ru_resume();
	else if (command == RU_ABORT)
		card.ru.state = IDLE;
	else
		fail("only the commands in the handout are used", "command %#x", command);
}

void fake_step(void)
{
	if (pending && machine.now >= accepted_at && !card.ignores_commands) {
		obey(pending);
		pending = NOTHING;
	}
	units_step();
}

static void require_acceptance(const char *what)
{
	require(!machine.in_handler, "the interrupt handler gives no commands", "it wrote the %s", what);
	require(!pending, "the command register reads 0 before the next pointer or command is written",
	        "the %s was written while command %#x waited", what, pending);
}

static void write_command(uint8_t command)
{
	require_acceptance("command");
	require(!(command & 0xf0) || !(command & 0x0f), "the two units get their commands in separate writes",
	        "command %#x", command);
	if (command == CU_RESUME && card.has_resume_erratum)
		require(last_command == NOTHING && machine.now - commanded_at >= MICROSECOND,
		        "the resume erratum: an empty command and a pause of 1 us come before each CU resume",
		        "command %#x came %u ns before it", last_command,
		        (unsigned)MIN(machine.now - commanded_at, SECOND));
	pending = last_command = command;
	commanded_at = machine.now;
	accepted_at = machine.now + random_below(random_below(8) ? 600 : 8 * MICROSECOND);
}

static void check_access(unsigned offset, unsigned size)
{
	require(machine.pci_command & PCI_COMMAND_PORTS, "the card's ports are enabled first",
	        "they are not");
	require(machine.now >= awake_at, "the chip is left alone for 20 us after a reset",
	        "register %#x was touched", offset);
	require(size == (offset < POINTER || offset == EEPROM ? 1 : 4),
	        "each register is used at its own size", "%u bytes at register %#x", size, offset);
}

uint32_t fake_read(unsigned offset, unsigned size)
{
	check_access(offset, size);
	if (card.is_gone)
		return UINT32_MAX;
	switch (offset) {
	case STATE:
		ru_spring_ambush();
		return card.cu.state << 6 | card.ru.state << 2;
	case CAUSES:
		return card.causes;
	case COMMAND:
		return pending;
	case MASK:
		return card.is_masked;
	case EEPROM:
		return eeprom_read();
	case MDI:
		return mdi_read();
	}
	fail("only the registers in the handout are read", "register %#x", offset);
}

void fake_write(unsigned offset, unsigned size, uint32_t value)
{
	check_access(offset, size);
	if (card.is_gone)
		return;
	if (offset == CAUSES) {
		card.causes &= ~value;
	} else if (offset == COMMAND) {
		write_command(value);
	} else if (offset == MASK) {
		require(value <= 1, "only the mask's lowest bit is used: an 82557 has no others", "%#x",
		        value);
		card.is_masked = value;
	} else if (offset == POINTER) {
		require_acceptance("pointer");
		pointer = value;
	} else if (offset == PORT) {
		reset(value);
	} else if (offset == EEPROM) {
		eeprom_write(value);
	} else {
		require(offset == MDI, "only the registers in the handout are written", "register %#x",
		        offset);
		mdi_write(value);
	}
}

bool fake_interrupts(void)
{
	return card.causes && !card.is_masked && !card.is_gone;
}

void fake_describe(void)
{
	static const char *const cu[] = { "idle", "suspended", "active" };
	static const char *const ru[] = { "idle", "suspended", "without resources", "", "ready" };

	printf("CU %s at %#x, RU %s at %#x, causes %#x, %s", cu[card.cu.state], card.cu.address,
	       ru[card.ru.state], card.ru.address, card.causes, card.is_masked ? "masked" : "unmasked");
	printf(card.last_ignored ? "; it ignored %s\n" : "\n", card.last_ignored);
}
