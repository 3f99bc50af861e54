/* What the upper layers of the USB driver share. usb.c explains how they fit together. */
#pragma once

#include "drivers/usb/host.h"
#include "kern/io/disk.h"

#define ENDPOINT_IN 0x80
#define MODEL_LENGTH 24

/* USB's word for the host's end of a channel to one endpoint. It has nothing to do with pipe(). */
struct usb_pipe {
	uint8_t endpoint; /* with ENDPOINT_IN */
	uint8_t packet_size;
	bool toggle; /* the data toggle of the next packet */
};

struct stick {
	struct disk_drive generic;
	char name[DISK_NAME_SIZE];
	struct host *host;
	unsigned port;
	uint8_t *scratch; /* a page for commands and short answers; DMA cannot reach a kernel stack */
	bool lost;        /* pulled out or silent. This is final: its data could have changed */

	/* device.c */
	uint8_t address, interface;
	struct usb_pipe control, in, out;

	/* scsi.c */
	uint32_t tag; /* of the last command */
	char model[MODEL_LENGTH + 1];
	uint32_t sectors;
	bool needs_flush, residue_is_false;
};

/* Whether the stick has been neither pulled out nor replaced by another. */
bool device_is_present(const struct stick *stick);

/* All the rest sleep. Those that return text return null, or else why there is no usable stick. */

/* Resets the port, gives the device `address`, and selects its configuration. */
const char *device_enumerate(struct stick *stick, uint8_t address);

/* These return like host_transfer(). `memory` must lie in one page. */
int device_bulk(struct stick *stick, struct usb_pipe *pipe, void *memory, unsigned length);
int device_clear_stall(struct stick *stick, struct usb_pipe *pipe);

/*
 * Reset recovery: makes the device listen for a new command, whatever it was doing. Its medium may not be
 * ready at once.
 */
bool device_recover(struct stick *stick);

/* Waits for the medium and finds its size, and whether it has a write cache. */
const char *scsi_start(struct stick *stick);

/* These return 0 or -EIO. */
int scsi_transfer(struct stick *stick, const struct disk_request *request);
int scsi_flush(struct stick *stick);
