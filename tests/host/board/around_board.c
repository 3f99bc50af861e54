/* The kernel as the clock, the interrupt code and the console see it. */
#include "arch/x86/layout.h"
#include "drivers/hardware.h"
#include "kern/core/log.h"
#include "kern/core/random.h"
#include "kern/core/task.h"
#include "kern/io/device.h"
#include "kern/observe/observe.h"
#include "kern/tty/tty.h"
#include "kern/vm/page.h"

struct cpu cpu;
uint32_t (*tsc_read)(void);
volatile bool work_pending;
uint32_t page_count = 2 * MB / PAGE_SIZE;
unsigned dumps; /* of the processes */
void (*on_input)(uint8_t byte);
bool (*on_device)(int device); /* silences it, and returns whether it was interrupting */

static struct interrupt_handler sharers[2];
static struct tty *console;

static void serve_sharer(struct interrupt_handler *handler)
{
	handler->misses = on_device(handler - sharers) ? 0 : handler->misses + 1;
}

void attach_sharer(int device, unsigned irq)
{
	sharers[device].handle = serve_sharer;
	interrupt_attach(irq, &sharers[device]);
}

void tty_create(struct tty *tty)
{
	tty->received.size = TTY_RECEIVED_SIZE;
	console = tty;
}

void write_to_console(const char *bytes, unsigned count)
{
	console->driver->write(console, bytes, count);
}

void tty_input(struct tty *tty, uint8_t byte)
{
	(void)tty;
	on_input(byte);
}

void *table_alloc(size_t size)
{
	(void)size;
	return physical_to_kernel(1 * MB);
}

/* clang-format off */
int tty_read(struct file *file, void *user, size_t count) { (void)file, (void)user, (void)count; return -EIO; }
int tty_write(struct file *file, const void *user, size_t size) { (void)file, (void)user, (void)size; return -EIO; }
int tty_ioctl(struct file *file, uint32_t request, void *user) { (void)file, (void)request, (void)user; return -EIO; }
int tty_poll(struct file *file, struct wait_queue **queue) { (void)file, (void)queue; return 0; }
void tty_request_shutdown(struct tty *tty, bool restart) { (void)tty, (void)restart; }
void device_register(struct device *device) { (void)device; }
const struct log_console *log_console;
void processes_dump(void) { dumps++; }
void random_stir(uint32_t value) { (void)value; }
void scheduler_tick(void) {}
void timers_init(void) {}
void timers_run(uint64_t now) { (void)now; }
/* clang-format on */
