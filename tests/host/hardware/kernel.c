/* As much of a kernel as a driver needs, for fake_pc.py to load it as a shared library. */
#include "drivers/hardware.h"
#include "kern/core/log.h"
#include "kern/io/elevator.h"
#include "kern/lib/format.h"

#define IRQ_COUNT 16
#define MAX_REQUESTS 64
#define MAX_DRIVES 4

uint8_t (*hardware_read)(uint16_t port);
void (*hardware_write)(uint16_t port, uint8_t value);
void (*hardware_read_words)(uint16_t port, void *to, size_t words);
void (*hardware_write_words)(uint16_t port, const void *from, size_t words);
void (*hardware_delay)(uint32_t microseconds);
void (*on_timer)(int milliseconds); /* -1 to cancel */
void (*on_log)(const char *text);
void (*on_attach)(const char *name, uint32_t sectors);
void (*on_complete)(int slot, int error);

static struct interrupt_handler *handlers[IRQ_COUNT];
static struct timer *the_timer;
static struct disk_drive *drives[MAX_DRIVES];
static int drive_count;
static struct disk_request requests[MAX_REQUESTS];

void hardware_attach(unsigned irq, struct interrupt_handler *handler)
{
	handlers[irq] = handler;
}

void raise_interrupt(unsigned irq)
{
	if (handlers[irq])
		handlers[irq]->handle(handlers[irq]);
}

void timer_start(struct timer *timer, uint32_t milliseconds)
{
	the_timer = timer;
	on_timer(milliseconds);
}

void timer_cancel(struct timer *timer)
{
	(void)timer;
	on_timer(-1);
}

void expire_timer(void)
{
	the_timer->expire(the_timer);
}

void log_printf(const char *pattern, ...)
{
	char line[200];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(line, sizeof(line), pattern, arguments);
	va_end(arguments);
	on_log(line);
}

void disk_attach(struct disk_drive *drive, const char *name, dev_t number, uint32_t sectors)
{
	(void)number;
	list_init(&drive->queue);
	drives[drive_count++] = drive;
	on_attach(name, sectors);
}

struct disk_request *disk_next_request(struct disk_drive *drive)
{
	struct disk_request *request;

	if (list_is_empty(&drive->queue))
		return NULL;
	request = list_first(&drive->queue, struct disk_request, link);
	list_remove(&request->link);
	if (request->operation != DISK_FLUSH)
		drive->head_position = request->drive_sector + request->sector_count;
	return request;
}

void disk_complete(struct disk_request *request, int error)
{
	on_complete(request - requests, error);
}

/* Queues a request for the drive that was attached as `index`. Piece i is at places[i]. */
void submit(int slot, int index, int operation, uint32_t sector, char *const *places, unsigned count,
            unsigned piece_sectors)
{
	struct disk_request *request = &requests[slot];

	*request = (struct disk_request){ .operation = operation,
		                          .drive_sector = sector,
		                          .sector_count = count };
	for (unsigned done = 0; done < count; done += piece_sectors)
		request->pieces[request->piece_count++] = (struct disk_piece){
			.page = (struct page *)places[done / piece_sectors],
			.length = MIN(piece_sectors, count - done) * SECTOR_SIZE,
		};
	elevator_insert(drives[index], request);
	drives[index]->start(drives[index]);
}
