/*
 * Enumeration, and control and bulk transfers (chapter 9 of the USB standard). A device has numbered
 * endpoints: 0 takes requests about the device itself, and a stick has two more, for bulk data in and out.
 *
 * After a reset every device answers to address 0, so ports are enumerated one at a time. We give the device
 * an address, read its device descriptor and configuration descriptor to learn what it is, and configure it.
 */
#include "drivers/usb/stick.h"
#include "kern/core/kstat.h"
#include "kern/core/wait.h"

/* A request's type (bmRequestType), and then its number (bRequest). */
#define TO_DEVICE 0x00
#define TO_ENDPOINT 0x02
#define TO_INTERFACE_CLASS 0x21
#define FROM_DEVICE 0x80

#define CLEAR_FEATURE 1 /* feature 0 is ENDPOINT_HALT, a stall */
#define SET_ADDRESS 5
#define GET_DESCRIPTOR 6
#define SET_CONFIGURATION 9
#define STORAGE_RESET 0xff

/* The offsets of fields in USB descriptors, and their sizes. Each starts with its length and its type. */
enum { HEADER_LENGTH, HEADER_TYPE };
enum {
	DEVICE_DESCRIPTOR = 1,
	CONFIGURATION_DESCRIPTOR = 2,
	INTERFACE_DESCRIPTOR = 4,
	ENDPOINT_DESCRIPTOR = 5
};
enum { DEVICE_CLASS = 4, DEVICE_PACKET_SIZE = 7, DEVICE_START_SIZE = 8 };
enum { CONFIGURATION_TOTAL = 2, CONFIGURATION_VALUE = 5, CONFIGURATION_SIZE = 9 };
enum { INTERFACE_NUMBER = 2, INTERFACE_ALTERNATE_SETTING = 3, INTERFACE_CLASS = 5, INTERFACE_SIZE = 9 };
enum { ENDPOINT_ADDRESS = 2, ENDPOINT_TYPE = 3, ENDPOINT_PACKET_SIZE = 4, ENDPOINT_SIZE = 7 };

#define CLASS_HUB 9
#define SCSI_OVER_BULK "\x08\x06\x50" /* class, subclass and protocol */
#define TRANSFER_TYPE_MASK 3
#define TRANSFER_TYPE_BULK 2
#define ENDPOINT_NUMBER 0x0f
#define SMALLEST_PACKET 8
#define LONGEST_CONFIGURATION 512

#define AFTER_RESET_MS 20
#define AFTER_ADDRESS_MS 10
#define AFTER_STORAGE_RESET_MS 6000 /* the standard asks for no pause, but Linux gives sticks this long */
#define CONTROL_LIMIT_MS 5000
#define BULK_LIMIT_MS 20000 /* flash can take seconds to make room for a write */
#define RECOVERY_PORT_RESETS 2

COUNTER(port_resets, "usb.port_resets", "times that a device was reset and set up");

struct setup_packet {
	uint8_t type, request;
	uint16_t value, index, length;
};

/* Cuts a buffer into transfers that a controller can take, and keeps track of the data toggle. */
static int transfer_on_pipe(struct stick *stick, struct usb_pipe *pipe, enum token token, void *memory,
                            unsigned length)
{
	unsigned size = pipe->packet_size, moved = 0;
	struct transfer transfer = { .token = token,
		                     .address = stick->address,
		                     .endpoint = pipe->endpoint & ENDPOINT_NUMBER,
		                     .packet_size = size };

	do {
		transfer.toggle = pipe->toggle;
		transfer.memory = hardware_dma_address(memory) + moved;
		transfer.length = MIN(length - moved, MOST_PACKETS * size);

		int result = host_transfer(stick->host, stick->port, &transfer,
		                           pipe == &stick->control ? CONTROL_LIMIT_MS : BULK_LIMIT_MS);
		if (result < 0)
			return result; /* the toggle is now unknown, but every way to recover resets it */
		moved += result;

		/* A transfer that ends early does so with a short packet, which may be empty. */
		bool is_short = (unsigned)result < transfer.length;
		pipe->toggle ^= (result / size + (is_short || result % size)) % 2;
		if (is_short)
			break;
	} while (moved < length);
	return moved;
}

int device_bulk(struct stick *stick, struct usb_pipe *pipe, void *memory, unsigned length)
{
	return transfer_on_pipe(stick, pipe, pipe->endpoint & ENDPOINT_IN ? TOKEN_IN : TOKEN_OUT, memory,
	                        length);
}

/*
 * A control transfer has three stages: setup (the request), data (any answer), and status (an empty packet
 * the other way). Returns the length of the answer, which is left in the scratch page, or an error.
 */
static int control_transfer(struct stick *stick, struct setup_packet setup)
{
	struct usb_pipe *pipe = &stick->control;
	int length = 0;

	memcpy(stick->scratch, &setup, sizeof setup);
	pipe->toggle = false;
	int result = transfer_on_pipe(stick, pipe, TOKEN_SETUP, stick->scratch, sizeof setup);
	if (result >= 0 && setup.length > 0)
		result = length = transfer_on_pipe(stick, pipe, TOKEN_IN, stick->scratch, setup.length);
	pipe->toggle = true;
	if (result >= 0)
		result = transfer_on_pipe(stick, pipe, setup.length > 0 ? TOKEN_OUT : TOKEN_IN,
		                          stick->scratch, 0);
	return result < 0 ? result : length;
}

int device_clear_stall(struct stick *stick, struct usb_pipe *pipe)
{
	pipe->toggle = false;
	return control_transfer(stick,
	                        (struct setup_packet){ TO_ENDPOINT, CLEAR_FEATURE, .index = pipe->endpoint });
}

static int get_usb_descriptor(struct stick *stick, uint8_t type, uint16_t length)
{
	return control_transfer(
	        stick, (struct setup_packet){ FROM_DEVICE, GET_DESCRIPTOR, type << 8, .length = length });
}

static bool is_packet_size(unsigned size)
{
	return size >= SMALLEST_PACKET && size <= LARGEST_PACKET && (size & (size - 1)) == 0;
}

/* Takes the first usable bulk endpoint in each direction, given its endpoint descriptor. */
static void note_endpoint(struct stick *stick, const uint8_t *endpoint)
{
	uint8_t address = endpoint[ENDPOINT_ADDRESS];
	unsigned size = endpoint[ENDPOINT_PACKET_SIZE] | endpoint[ENDPOINT_PACKET_SIZE + 1] << 8;
	struct usb_pipe *pipe = address & ENDPOINT_IN ? &stick->in : &stick->out;

	size = MIN(size, LARGEST_PACKET); /* some state their size for 480 Mb/s at any speed */
	if ((endpoint[ENDPOINT_TYPE] & TRANSFER_TYPE_MASK) == TRANSFER_TYPE_BULK &&
	    (address & ENDPOINT_NUMBER) && is_packet_size(size) && !pipe->endpoint)
		*pipe = (struct usb_pipe){ .endpoint = address, .packet_size = size };
}

static bool has_pipes(const struct stick *stick)
{
	return stick->in.endpoint && stick->out.endpoint;
}

/* In a configuration, each interface descriptor is followed by the endpoint descriptors of that interface. */
static const char *find_pipes(struct stick *stick, const uint8_t *at, const uint8_t *end)
{
	bool in_storage = false;

	stick->in = stick->out = (struct usb_pipe){ 0 };
	for (; at < end && !has_pipes(stick); at += at[HEADER_LENGTH]) {
		unsigned length = at[HEADER_LENGTH];

		if (length <= HEADER_TYPE || length > (size_t)(end - at))
			return "its descriptors make no sense";
		if (at[HEADER_TYPE] == INTERFACE_DESCRIPTOR && length >= INTERFACE_SIZE) {
			in_storage =
			        at[INTERFACE_ALTERNATE_SETTING] == 0 &&
			        memcmp(at + INTERFACE_CLASS, SCSI_OVER_BULK, sizeof SCSI_OVER_BULK - 1) == 0;
			stick->interface = at[INTERFACE_NUMBER];
			stick->in = stick->out = (struct usb_pipe){ 0 };
		} else if (at[HEADER_TYPE] == ENDPOINT_DESCRIPTOR && length >= ENDPOINT_SIZE && in_storage) {
			note_endpoint(stick, at);
		}
	}
	return has_pipes(stick) ? NULL : "not a stick";
}

static const char *configure(struct stick *stick)
{
	const uint8_t *answer = stick->scratch;

	if (get_usb_descriptor(stick, CONFIGURATION_DESCRIPTOR, CONFIGURATION_SIZE) != CONFIGURATION_SIZE)
		return "it does not describe itself";

	uint8_t value = answer[CONFIGURATION_VALUE];
	unsigned total = answer[CONFIGURATION_TOTAL] | answer[CONFIGURATION_TOTAL + 1] << 8;
	int length = get_usb_descriptor(stick, CONFIGURATION_DESCRIPTOR, MIN(total, LONGEST_CONFIGURATION));
	if (length < CONFIGURATION_SIZE)
		return "it does not describe itself";

	const char *problem = find_pipes(stick, answer, answer + length);
	if (!problem && control_transfer(stick, (struct setup_packet){ TO_DEVICE, SET_CONFIGURATION,
	                                                               .value = value }) < 0)
		problem = "it refuses to be switched on";
	return problem;
}

const char *device_enumerate(struct stick *stick, uint8_t address)
{
	port_resets++;
	if (!stick->host->ops->reset_port(stick->host, stick->port))
		return "the port cannot be enabled";
	sleep_ms(AFTER_RESET_MS);

	stick->address = 0;
	stick->control = (struct usb_pipe){ .packet_size = SMALLEST_PACKET };
	int result =
	        control_transfer(stick, (struct setup_packet){ TO_DEVICE, SET_ADDRESS, .value = address });
	stick->address = address;
	if (result < 0)
		return "it does not answer";
	sleep_ms(AFTER_ADDRESS_MS);

	if (get_usb_descriptor(stick, DEVICE_DESCRIPTOR, DEVICE_START_SIZE) != DEVICE_START_SIZE)
		return "it does not describe itself";
	if (stick->scratch[DEVICE_CLASS] == CLASS_HUB)
		return "a hub (plug the stick straight into the PC)";
	if (!is_packet_size(stick->scratch[DEVICE_PACKET_SIZE]))
		return "its descriptors make no sense";
	stick->control.packet_size = stick->scratch[DEVICE_PACKET_SIZE];
	return configure(stick);
}

/* The standard's Bulk-Only Mass Storage Reset. */
static bool reset_storage(struct stick *stick)
{
	if (control_transfer(stick, (struct setup_packet){ TO_INTERFACE_CLASS, STORAGE_RESET,
	                                                   .index = stick->interface }) < 0)
		return false;
	sleep_ms(AFTER_STORAGE_RESET_MS);
	return device_clear_stall(stick, &stick->in) == 0 && device_clear_stall(stick, &stick->out) == 0;
}

bool device_is_present(const struct stick *stick)
{
	return host_port_state(stick->host, stick->port) == PORT_FULL_SPEED;
}

/*
 * The standard's way is the storage class's own reset, but many sticks get that wrong. All must handle a
 * reset of the port, so that comes first.
 */
bool device_recover(struct stick *stick)
{
	for (int tried = 0; tried < RECOVERY_PORT_RESETS && device_is_present(stick); tried++)
		if (!device_enumerate(stick, stick->address))
			return true;
	return device_is_present(stick) && has_pipes(stick) && reset_storage(stick);
}
