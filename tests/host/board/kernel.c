/* As much of a kernel as a driver needs, for fake_pc.py to load it as a shared library. */
#include "drivers/hardware.h"
#include "drivers/usb/mmio.h"
#include "kern/core/log.h"
#include "kern/core/wait.h"
#include "kern/io/disk.h"
#include "kern/lib/format.h"

#define IRQ_COUNT 16
#define MAX_REQUESTS 64
#define MAX_DRIVES 4

/* Python sets these. An address is a port or, above the ports, a memory-mapped register. */
uint32_t (*on_read)(uint32_t address, unsigned size);
void (*on_write)(uint32_t address, unsigned size, uint32_t value);
void (*on_read_words)(uint16_t port, void *to, size_t words);
void (*on_write_words)(uint16_t port, const void *from, size_t words);
void (*on_delay)(uint32_t microseconds);
void (*on_timer)(int milliseconds); /* -1 to cancel */
void (*on_log)(const char *text);
void (*on_attach)(const char *name, uint32_t sectors);
void (*on_complete)(int slot, int error);

uint8_t physical_memory[2 * MB] __attribute__((aligned(PAGE_SIZE)));
bool woken;

static struct interrupt_handler *handlers[IRQ_COUNT];
static struct timer *the_timer;
static struct disk_drive *drives[MAX_DRIVES];
static int drive_count;
static struct disk_request requests[MAX_REQUESTS];

/* clang-format off */
uint8_t inb(uint16_t port) { return on_read(port, 1); }
uint16_t inw(uint16_t port) { return on_read(port, 2); }
uint32_t inl(uint16_t port) { return on_read(port, 4); }
void outb(uint16_t port, uint8_t value) { on_write(port, 1, value); }
void outw(uint16_t port, uint16_t value) { on_write(port, 2, value); }
void outl(uint16_t port, uint32_t value) { on_write(port, 4, value); }
void insw(uint16_t port, void *to, size_t words) { on_read_words(port, to, words); }
void outsw(uint16_t port, const void *from, size_t words) { on_write_words(port, from, words); }
void port_pause(void) { on_delay(1); }
void hardware_delay(uint32_t microseconds) { on_delay(microseconds); }
void hardware_barrier(void) {}
uintptr_t hardware_map_registers(uint32_t physical) { return physical; }
uint32_t hardware_read_memory(uintptr_t address) { return on_read(address, 4); }
void hardware_write_memory(uintptr_t address, uint32_t value) { on_write(address, 4, value); }

/* A test delivers interrupts itself, so there are none to mask. */
uint32_t hardware_mask(void) { return 0; }
void hardware_unmask(uint32_t saved) { (void)saved; }
uint32_t interrupts_save(void) { return 0; }
void interrupts_restore(uint32_t saved) { (void)saved; }
void interrupts_enable(void) {}
void interrupts_disable(void) {}
/* clang-format on */

void *hardware_dma_page(void)
{
	static uint32_t next = 1 * MB;

	next += PAGE_SIZE;
	return memset(physical_to_kernel(next), 0, PAGE_SIZE);
}

/* For a stack or a static variable the result is nonsense, which a fake device will refuse. */
uint32_t hardware_dma_address(const volatile void *memory)
{
	return kernel_to_physical(memory);
}

void wake_waiters(struct wait_queue *queue)
{
	(void)queue;
	woken = true;
}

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
            unsigned segment_sectors)
{
	struct disk_request *request = &requests[slot];

	*request = (struct disk_request){ .operation = operation,
		                          .drive_sector = sector,
		                          .sector_count = count };
	for (unsigned done = 0; done < count; done += segment_sectors)
		request->segments[request->segment_count++] = (struct disk_segment){
			.page = (struct page *)places[done / segment_sectors],
			.length = MIN(segment_sectors, count - done) * SECTOR_SIZE,
		};
	elevator_insert(drives[index], request);
	drives[index]->start(drives[index]);
}
