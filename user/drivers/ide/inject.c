/* Fault injection: the IDE driver's process goes wrong on purpose, so that recovery can be tested. */
#include "user/drivers/ide/inject.h"

#include "kern/core/kstat.h"
#include "user/drivers/process.h"

#define JUNK 0x5a

/* These follow the kernel's knobs, which drivers/usermode/calls.c describes. */
KNOB(wanted, "driver.fault", 0, 0, 0, "");
KNOB(faults_left, "driver.fault_count", 0, 0, 0, "");
KNOB(argument, "driver.fault_argument", 0, 0, 0, "");

static enum injected_fault fault; /* of the request being served */

static enum injected_fault take_fault(bool starting)
{
	return faults_left > 0 && starting == (wanted >= FAULT_CRASH_STARTING)
	               ? kernel_call(CALL_TAKE_FAULT, 0, 0, 0)
	               : FAULT_NONE;
}

static NORETURN void spin(void)
{
	for (;;)
		hardware_barrier();
}

void inject_at_start(void)
{
	static char model[DISK_MODEL_SIZE];

	switch (take_fault(true)) {
	case FAULT_CRASH_STARTING:
		crash();
	case FAULT_SPIN_STARTING:
		spin();
	case FAULT_WRONG_UNIT:
		kernel_call(CALL_DISK_FOUND, argument, 1, (uintptr_t)model);
		break;
	default:
		break;
	}
}

static bool answer(uint32_t tag, int error, uint32_t sectors)
{
	kernel_call(CALL_DISK_REPLY, tag, error, sectors);
	return true;
}

bool inject_on_request(struct disk_message *message)
{
	volatile char *first_page = (char *)DRIVER_ADDRESS(FIRST_LENT_PAGE);

	switch (fault = take_fault(false)) {
	case FAULT_SCRIBBLE:
		memset(MAILBOX, JUNK, PAGE_SIZE);
		crash();
	case FAULT_CRASH:
		crash();
	case FAULT_SPIN:
		spin();
	case FAULT_FORGET:
		return true;
	case FAULT_WRONG_TAG:
		return answer(message->tag = ~message->tag, 0, message->sector_count);
	case FAULT_WRONG_ERROR:
		return answer(message->tag, argument, message->sector_count);
	case FAULT_SHORT:
		return answer(message->tag, 0, --message->sector_count);
	case FAULT_FAIL:
		return answer(message->tag, -EIO, 0);
	case FAULT_PORT:
		inb(argument);
		return false;
	case FAULT_LINE:
		kernel_call(CALL_ATTACH, argument, 0, 0);
		return false;
	case FAULT_CALL:
		kernel_call(argument, 0, 0, 0);
		return false;
	case FAULT_SPOIL:
		first_page[message->segments[0].offset] = JUNK;
		return false;
	default:
		return false;
	}
}

void inject_midway(void)
{
	if (fault == FAULT_CRASH_MIDWAY)
		crash();
}

void inject_before_reply(void)
{
	if (fault == FAULT_CRASH_MIDWAY || fault == FAULT_CRASH_AT_END)
		crash();
}

void inject_after_reply(uint32_t tag, int error, const struct disk_request *request)
{
	if (fault == FAULT_REPLY_TWICE)
		answer(tag, error, request->sector_count);
	if (fault == FAULT_PEEK && request->segment_count > 0)
		(void)*(volatile char *)page_data(request->segments[request->segment_count - 1].page);
}
