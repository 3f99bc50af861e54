/* The faults that can be injected: the values of the knob driver.fault. Lab 7's tests rely on them. */
#pragma once

#include "drivers/usermode/disk_protocol.h"

enum injected_fault {
	FAULT_NONE,

	/* On taking a request, and before the drive hears of it. */
	FAULT_CRASH = 1,
	FAULT_SCRIBBLE = 2, /* fills the mailbox with junk, and crashes */
	FAULT_SPIN = 3,
	FAULT_FORGET = 4,      /* goes on waiting for work, but never answers */
	FAULT_WRONG_TAG = 5,   /* claims success with another tag, which it also puts in the mailbox */
	FAULT_WRONG_ERROR = 6, /* answers with driver.fault_argument as the error */
	FAULT_SHORT = 7,       /* claims success for a sector too few */
	FAULT_FAIL = 8,        /* answers -EIO, as it would for a bad sector */
	FAULT_PORT = 9,        /* reads the port driver.fault_argument */
	FAULT_LINE = 10,       /* asks for that interrupt line */
	FAULT_CALL = 11,       /* makes the call of that number */
	FAULT_SPOIL = 12,      /* stores into the first page of the request, even of a write */

	/* Later in the request. */
	FAULT_CRASH_MIDWAY = 13, /* once the drive is at work */
	FAULT_CRASH_AT_END = 14, /* when all is done but the reply */
	FAULT_REPLY_TWICE = 15,
	FAULT_PEEK = 16, /* after the reply, looks at the last page of the request */

	/* Before it is ready. */
	FAULT_CRASH_STARTING = 17,
	FAULT_SPIN_STARTING = 18,
	FAULT_WRONG_UNIT = 19, /* says that it has found the unit driver.fault_argument */
};

void inject_at_start(void);
bool inject_on_request(struct disk_message *message); /* true if the request is not to be served */
void inject_midway(void);
void inject_before_reply(void);
void inject_after_reply(uint32_t tag, int error, const struct disk_request *request);
