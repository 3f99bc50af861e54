/* The IDE driver's process. To drivers/ide/, this file is the disk layer; its queue is the mailbox. */
#include "drivers/ide/drive.h"
#include "drivers/ide/ide.h"
#include "user/drivers/ide/inject.h"
#include "user/drivers/process.h"

#define MESSAGE ((struct disk_message *)MAILBOX->channel)

static struct disk_drive *drives[DISK_UNITS];
static struct disk_request request;
static uint32_t tag;

void disk_attach(struct disk_drive *drive, const char *name, dev_t number, uint32_t sectors)
{
	unsigned unit = name[strlen("hd")] - 'a';

	(void)number;
	drives[unit] = drive;
	kernel_call(CALL_DISK_FOUND, unit, sectors, (uintptr_t)drive->model);
}

/*
 * The driver only ever passes a request's pages to page_data(). page_containing() is the inverse of that,
 * wherever page_array is, so a process needs no real table of pages.
 */
struct page *page_array;

static struct page *lent_page(unsigned index)
{
	return page_containing((void *)DRIVER_ADDRESS(FIRST_LENT_PAGE + index));
}

struct disk_request *disk_next_request(struct disk_drive *drive)
{
	struct disk_message *message = MESSAGE;

	if (!message->is_posted || drives[message->unit] != drive)
		return NULL;
	message->is_posted = false;
	if (inject_on_request(message))
		return NULL;

	tag = message->tag;
	request.operation = message->operation;
	request.drive_sector = message->drive_sector;
	request.sector_count = message->sector_count;
	request.segment_count = message->segment_count;
	for (unsigned i = 0; i < request.segment_count; i++)
		request.segments[i] = (struct disk_segment){ lent_page(i), message->segments[i].offset,
			                                     message->segments[i].length };
	return &request;
}

void disk_complete(struct disk_request *done, int error)
{
	inject_before_reply();
	kernel_call(CALL_DISK_REPLY, tag, error, error ? 0 : done->sector_count);
	inject_after_reply(tag, error, done);
}

/* A drive that was left in the middle of a command ignores its registers, and the probe would miss it. */
static void abort_commands(void)
{
	static const uint16_t control_ports[] = { 0x3F6, 0x376 };

	for (unsigned i = 0; i < ARRAY_SIZE(control_ports); i++)
		channel_reset(&(struct channel){ .control_port = control_ports[i] },
		              CONTROL_ALWAYS | CONTROL_NO_INTERRUPT);
}

void program_start(void)
{
	inject_at_start();
	if (MAILBOX->earlier_incarnations > 0)
		abort_commands();
	ide_init();
}

void program_serve(void)
{
	if (MESSAGE->is_posted)
		drives[MESSAGE->unit]->start(drives[MESSAGE->unit]);
	inject_midway();
}
