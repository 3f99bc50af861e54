/*
 * A stick is a SCSI disk behind two bulk endpoints. In the Bulk-Only Transport every command has three steps:
 *
 *     command block wrapper (CBW), out -> the data, either way -> command status wrapper (CSW), in
 *
 * The CSW may say that the command failed, and then REQUEST SENSE asks why. If instead the two sides disagree
 * about which step comes next (a phase error), the device is reset and the command sent again. The wrappers
 * are little-endian, and SCSI is big-endian.
 */
#include "drivers/usb/stick.h"
#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/wait.h"

#define CBW_SIGNATURE 0x43425355
#define STATUS_GOOD 0
#define STATUS_FAILED 1

#define TEST_UNIT_READY 0x00
#define REQUEST_SENSE 0x03
#define INQUIRY 0x12
#define MODE_SENSE 0x1a
#define READ_CAPACITY 0x25
#define READ_10 0x28
#define WRITE_10 0x2a
#define SYNCHRONIZE_CACHE 0x35
#define FIRST_10_BYTE_COMMAND 0x20

enum { INQUIRY_NAME = 8, INQUIRY_SIZE = 36 };
enum { SENSE_CODE = 12, SENSE_SIZE = 18 };
enum { CAPACITY_LAST = 0, CAPACITY_SECTOR_SIZE = 4, CAPACITY_SIZE = 8 };
enum { MODE_LENGTH = 0, MODE_BLOCK_DESCRIPTORS_LENGTH = 3, MODE_HEADER_SIZE = 4, MODE_SIZE = 192 };
enum { PAGE_CODE = 0, PAGE_LENGTH = 1, PAGE_LONG_LENGTH = 2, PAGE_CACHE_FLAGS = 2 };
#define INQUIRY_TYPE_MASK 0x1f /* 0 is a disk */
#define CODE_BECOMING_READY 0x04
#define CODE_UNKNOWN_COMMAND 0x20
#define CODE_INVALID_FIELD 0x24
#define CODE_WRITE_PROTECTED 0x27
#define CODE_NO_MEDIUM 0x3a
#define PAGE_CODE_MASK 0x3f
#define PAGE_CODE_CACHING 0x08
#define PAGE_CODE_ALL 0x3f
#define PAGE_IS_LONG 0x40 /* its length has two bytes */
#define CACHE_HOLDS_WRITES 0x04

#define ANSWER_OFFSET 1024 /* in the scratch page, clear of what wrappers and recovery put there */
#define MOST_SECTORS 64    /* in a command; some sticks take no more */
#define ATTEMPTS 4
#define READY_POLL_MS 100
#define READY_LIMIT_S 5
#define SPIN_UP_LIMIT_S 30

COUNTER(retries, "usb.retries", "commands that failed and were tried again");
COUNTER(recoveries, "usb.recoveries", "times that a stick was reset after a phase error or a time-out");

struct cbw {
	uint32_t signature, tag, length;
	uint8_t direction, lun, command_length, command[16];
} __attribute__((packed));

struct csw {
	uint32_t signature, tag, residue; /* the bytes that were not used */
	uint8_t result;
} __attribute__((packed));

struct command {
	uint8_t bytes[10];
	unsigned length;            /* of the data */
	struct disk_cursor sectors; /* where that is; with no segment, it is a short answer */
	uint8_t sense_code;         /* why it failed: SCSI's additional sense code */
};

enum outcome { DONE, FAILED, NEEDS_RESET };

static uint8_t *answer_of(const struct stick *stick)
{
	return stick->scratch + ANSWER_OFFSET;
}

static uint32_t big_endian(const uint8_t *bytes)
{
	return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

static bool send_cbw(struct stick *stick, const struct command *command, const struct usb_pipe *data_pipe)
{
	struct cbw *cbw = (struct cbw *)stick->scratch;

	*cbw = (struct cbw){ .signature = CBW_SIGNATURE,
		             .tag = ++stick->tag,
		             .length = command->length,
		             .direction = command->length ? data_pipe->endpoint & ENDPOINT_IN : 0,
		             .command_length = command->bytes[0] < FIRST_10_BYTE_COMMAND ? 6 : 10 };
	memcpy(cbw->command, command->bytes, sizeof command->bytes);
	return device_bulk(stick, &stick->out, cbw, sizeof *cbw) == sizeof *cbw;
}

/* Returns the bytes moved, or an error. */
static int move_data(struct stick *stick, const struct command *command, struct usb_pipe *pipe)
{
	struct disk_cursor cursor = command->sectors;
	unsigned moved = 0;

	if (!cursor.segment) {
		memset(answer_of(stick), 0, command->length);
		return command->length ? device_bulk(stick, pipe, answer_of(stick), command->length) : 0;
	}
	while (moved < command->length) {
		unsigned sectors = (command->length - moved) / SECTOR_SIZE;
		void *memory = disk_cursor_take(&cursor, &sectors);
		int result = device_bulk(stick, pipe, memory, sectors * SECTOR_SIZE);

		if (result < 0)
			return result;
		moved += result;
		if ((unsigned)result < sectors * SECTOR_SIZE)
			break;
	}
	return moved;
}

/*
 * Returns null unless a valid CSW comes; one that is empty or stalls is asked for again. Some sticks use a
 * signature of their own, so it is the tag that shows the CSW to be the answer to our command.
 */
static const struct csw *receive_csw(struct stick *stick)
{
	struct csw *csw = (struct csw *)stick->scratch;
	int result = device_bulk(stick, &stick->in, csw, sizeof *csw);

	if (result == 0 || (result == -EPIPE && device_clear_stall(stick, &stick->in) == 0))
		result = device_bulk(stick, &stick->in, csw, sizeof *csw);
	return result == sizeof *csw && csw->tag == stick->tag ? csw : NULL;
}

/* Takes the three steps of one command. */
static enum outcome transport(struct stick *stick, const struct command *command)
{
	struct usb_pipe *pipe = command->bytes[0] == WRITE_10 ? &stick->out : &stick->in;

	if (!send_cbw(stick, command, pipe))
		return NEEDS_RESET;

	/* A stall is how a device declines the rest of the data. Its CSW still follows. */
	int moved = move_data(stick, command, pipe);
	if (moved < 0 && (moved != -EPIPE || device_clear_stall(stick, pipe) < 0))
		return NEEDS_RESET;

	const struct csw *csw = receive_csw(stick);
	if (!csw || csw->result > STATUS_FAILED)
		return NEEDS_RESET;
	/* Mode data is usually shorter than was asked for, so there a stall is no sign of failure. */
	if (csw->result == STATUS_FAILED || (moved < 0 && command->bytes[0] != MODE_SENSE))
		return FAILED;

	/*
	 * Sectors must all arrive, but an answer may be short. Some sticks report a residue although all the
	 * data moved. If one does so for READ CAPACITY, whose length is fixed, its residues are ignored from
	 * then on.
	 */
	bool whole = (unsigned)moved == command->length;
	if (command->sectors.segment)
		return whole && (csw->residue == 0 || stick->residue_is_false) ? DONE : FAILED;
	if (command->bytes[0] == READ_CAPACITY && whole && csw->residue != 0)
		stick->residue_is_false = true;
	return DONE;
}

static void give_up(struct stick *stick)
{
	log_printf("%s: %s; it cannot be used again before a restart\n", stick->name,
	           device_is_present(stick) ? "the stick has stopped answering" : "the stick was pulled out");
	stick->lost = true;
}

/* Sends the command once, and leaves the stick ready for another, or lost. */
static enum outcome attempt(struct stick *stick, struct command *command)
{
	const struct command request_sense = { { REQUEST_SENSE, [4] = SENSE_SIZE }, .length = SENSE_SIZE };

	if (stick->lost)
		return NEEDS_RESET;

	enum outcome outcome = transport(stick, command);
	if (outcome == FAILED && transport(stick, &request_sense) == NEEDS_RESET)
		outcome = NEEDS_RESET;
	command->sense_code = outcome == FAILED ? answer_of(stick)[SENSE_CODE] : 0;
	if (outcome == NEEDS_RESET) {
		recoveries++;
		if (!device_recover(stick))
			give_up(stick);
	}
	return outcome;
}

/* Repeats TEST UNIT READY until it succeeds. Returns null, or else why it never did. */
static const char *await_medium(struct stick *stick)
{
	struct command command = { .bytes = { TEST_UNIT_READY } };
	uint64_t began = clock_now();

	while (attempt(stick, &command) != DONE) {
		unsigned limit = command.sense_code == CODE_BECOMING_READY ? SPIN_UP_LIMIT_S : READY_LIMIT_S;

		if (stick->lost || clock_now() - began > limit * MICROSECONDS_PER_SECOND)
			return command.sense_code == CODE_NO_MEDIUM ? "no medium"
			                                            : "it does not become ready";
		sleep_ms(READY_POLL_MS);
	}
	return NULL;
}

static bool is_unsupported(const struct command *command)
{
	return command->sense_code == CODE_UNKNOWN_COMMAND || command->sense_code == CODE_INVALID_FIELD;
}

/* Sends the command, with retries. Returns whether it succeeded. */
static bool run_command(struct stick *stick, struct command *command)
{
	enum outcome outcome = attempt(stick, command);

	for (int tried = 1; tried < ATTEMPTS && outcome != DONE && !stick->lost; tried++) {
		if (is_unsupported(command))
			break;
		if (outcome == NEEDS_RESET)
			await_medium(stick); /* it has been reset */
		retries++;
		outcome = attempt(stick, command);
	}
	/* Resets did not help. Give up now, or every queued request would wait for the same time limits. */
	if (outcome == NEEDS_RESET && !stick->lost)
		give_up(stick);
	return outcome == DONE;
}

int scsi_transfer(struct stick *stick, const struct disk_request *request)
{
	bool reading = request->operation == DISK_READ;
	struct disk_cursor cursor = { .segment = request->segments };

	for (unsigned done = 0; done < request->sector_count; done += MOST_SECTORS) {
		uint32_t first = request->drive_sector + done;
		unsigned count = MIN(request->sector_count - done, MOST_SECTORS);
		struct command command = { { reading ? READ_10 : WRITE_10, 0, first >> 24, first >> 16,
			                     first >> 8, first, [8] = count },
			                   .length = count * SECTOR_SIZE,
			                   .sectors = cursor };

		if (!run_command(stick, &command)) {
			if (!stick->lost)
				log_printf("%s: error %s sector %u: %s (code %#x)\n", stick->name,
				           reading ? "reading" : "writing", first,
				           command.sense_code == CODE_WRITE_PROTECTED ? "write-protected"
				                                                      : "refused",
				           command.sense_code);
			return -EIO;
		}
		for (unsigned left = count, taken; left > 0; left -= taken) {
			taken = left;
			disk_cursor_take(&cursor, &taken);
		}
	}
	return 0;
}

int scsi_flush(struct stick *stick)
{
	struct command command = { .bytes = { SYNCHRONIZE_CACHE } };

	if (stick->needs_flush && !run_command(stick, &command)) {
		if (!is_unsupported(&command))
			return -EIO;
		stick->needs_flush = false;
	}
	return stick->lost ? -EIO : 0;
}

/* The maker's name and the model's are side by side, each padded with spaces. */
static void decode_name(char *name, const uint8_t *field)
{
	unsigned length = 0;

	for (unsigned i = 0; i < MODEL_LENGTH; i++) {
		bool visible = field[i] > ' ' && field[i] <= '~';

		if (visible || (length > 0 && name[length - 1] != ' '))
			name[length++] = visible ? field[i] : ' ';
	}
	name[length > 0 && name[length - 1] == ' ' ? length - 1 : length] = '\0';
}

/* Mode data is a header, some block descriptors, and pages of settings, each with its code and length. */
static bool reports_write_cache(const uint8_t *data)
{
	unsigned end = MIN(data[MODE_LENGTH] + 1, MODE_SIZE);
	unsigned at = MODE_HEADER_SIZE + data[MODE_BLOCK_DESCRIPTORS_LENGTH];

	while (at + PAGE_CACHE_FLAGS < end) {
		const uint8_t *page = data + at;

		if (page[PAGE_CODE] & PAGE_IS_LONG)
			at += PAGE_LONG_LENGTH + 2 +
			      (page[PAGE_LONG_LENGTH] << 8 | page[PAGE_LONG_LENGTH + 1]);
		else if ((page[PAGE_CODE] & PAGE_CODE_MASK) == PAGE_CODE_CACHING)
			return page[PAGE_CACHE_FLAGS] & CACHE_HOLDS_WRITES;
		else
			at += PAGE_LENGTH + 1 + page[PAGE_LENGTH];
	}
	return false;
}

/*
 * Most sticks have no write cache, and some hang if told to flush it. So we ask, as Windows does, for all
 * mode pages in 192 bytes; many accept no other form. One that refuses, or hangs even on this, counts as
 * having none.
 */
static const char *find_write_cache(struct stick *stick)
{
	struct command command = { { MODE_SENSE, [2] = PAGE_CODE_ALL, [4] = MODE_SIZE },
		                   .length = MODE_SIZE };
	enum outcome outcome = attempt(stick, &command);

	if (outcome == FAILED && !is_unsupported(&command))
		outcome = attempt(stick, &command); /* it may have been a unit attention, as after a reset */
	stick->needs_flush = outcome == DONE && reports_write_cache(answer_of(stick));
	return outcome == NEEDS_RESET ? await_medium(stick) : NULL;
}

const char *scsi_start(struct stick *stick)
{
	struct command inquiry = { { INQUIRY, [4] = INQUIRY_SIZE }, .length = INQUIRY_SIZE };
	struct command capacity = { { READ_CAPACITY }, .length = CAPACITY_SIZE };
	const uint8_t *answer = answer_of(stick);

	if (!run_command(stick, &inquiry) || (answer[0] & INQUIRY_TYPE_MASK) != 0)
		return "not a disk";
	decode_name(stick->model, answer + INQUIRY_NAME);

	const char *problem = await_medium(stick);
	if (problem)
		return problem;
	if (!run_command(stick, &capacity))
		return "it does not tell its size";
	if (big_endian(answer + CAPACITY_SECTOR_SIZE) != SECTOR_SIZE)
		return "its sectors are not of 512 bytes";
	stick->sectors = MIN(big_endian(answer + CAPACITY_LAST), UINT32_MAX - 1) + 1;

	problem = find_write_cache(stick);
	if (problem)
		return problem;
	log_printf("%s: %s, %u sectors (%u MB), USB\n", stick->name, stick->model, stick->sectors,
	           stick->sectors / (MB / SECTOR_SIZE));
	return NULL;
}
