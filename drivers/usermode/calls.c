/* The kernel calls of protocol.h. The driver is not trusted, so every argument is checked. */
#include "drivers/hardware.h"
#include "drivers/usermode/internal.h"
#include "kern/core/clock.h"
#include "kern/core/log.h"

#define LONGEST_LOG_LINE 120
#define PCI_BASE_REGISTERS 6

COUNTER(calls, "driver.calls", "calls that drivers in user mode made to the kernel");
KNOB(fault, "driver.fault", 0, 0, UINT8_MAX, "fault injection: how the IDE driver's process is to go wrong");
KNOB(fault_count, "driver.fault_count", 0, 0, UINT32_MAX, "how many more times it is to do so");
KNOB(fault_argument, "driver.fault_argument", 0, 0, UINT32_MAX, "the port, line or call that it is to try");

static int refuse(struct driver *driver, const char *reason)
{
	driver_kill(driver, reason);
	return 0;
}

void driver_notify(struct driver *driver)
{
	driver->is_notified = true;
	wake_all(&driver->work);
}

static void end_wait(struct timer *timer)
{
	driver_notify(container_of(timer, struct driver, timer));
}

uint32_t driver_busy_ms(const struct driver *driver)
{
	return driver->is_waiting ? 0 : (clock_ticks - driver->busy_since) * (MICROSECONDS_PER_TICK / 1000);
}

/*
 * The driver's sources are in the kernel too, so each of its counters and knobs exists twice. This pairs the
 * process's variable with the kernel's, which is the one that kstat shows. They are brought level at each
 * wait.
 */
static int share(struct driver *driver, uintptr_t name_address, uintptr_t address)
{
	const char *name = driver_memory(driver, name_address, DRIVER_NAME_SIZE);
	uint32_t *variable = driver_memory(driver, address, sizeof *variable);

	if (!name || !variable || MAX(driver->knob_count, driver->counter_count) == MOST_SHARED)
		return refuse(driver, "it named a bad counter or knob, or too many");
	for (const struct kstat *entry = kstat_start; entry < kstat_start + kstat_count(); entry++) {
		if (strncmp(entry->name, name, DRIVER_NAME_SIZE) != 0)
			continue;
		if (entry->kind == KSTAT_KNOB) {
			driver->knobs[driver->knob_count++] = (struct shared){ entry->value, variable };
			*variable = *entry->value;
		} else if (entry->kind == KSTAT_COUNTER &&
		           strncmp(name, driver->name, strlen(driver->name)) == 0) {
			driver->counters[driver->counter_count++] = (struct shared){ entry->value, variable };
		}
		break;
	}
	return 0;
}

static void collect_counters(const struct driver *driver)
{
	for (const struct shared *each = driver->counters, *end = each + driver->counter_count; each < end;
	     each++) {
		*each->kernel += *each->process;
		*each->process = 0;
	}
}

static void hand_out_knobs(const struct driver *driver)
{
	for (const struct shared *each = driver->knobs, *end = each + driver->knob_count; each < end; each++)
		*each->process = *each->kernel;
}

/* CALL_WAIT. Sleeps. Returns a bit for each IRQ line that has interrupted. */
static int wait_for_work(struct driver *driver, uint32_t milliseconds)
{
	uint32_t saved = interrupts_save(), lines;

	if (driver->state == DRIVER_STARTING) {
		driver->state = DRIVER_READY;
		driver->has_been_ready = true;
		driver->ops->ready(driver);
		wake_all(&driver_changed);
	}
	collect_counters(driver);
	grants_unmask(driver, driver->masked_lines & ~driver->pending_lines);

	if (!driver->pending_lines && !driver->is_notified) {
		if (milliseconds != WAIT_FOR_EVER)
			timer_start(&driver->timer, milliseconds);
		driver->is_waiting = true;
		wait_interruptibly(&driver->work);
		driver->is_waiting = false;
		timer_cancel(&driver->timer);
	}

	hand_out_knobs(driver);
	driver->busy_since = clock_ticks;
	driver->is_notified = false;
	lines = driver->pending_lines;
	driver->pending_lines = 0;
	interrupts_restore(saved);
	return lines;
}

/* What a restarted driver logs while it starts is dropped, since it only repeats the first probe. */
static int log_line(struct driver *driver, uintptr_t address, size_t length)
{
	const char *text = driver_memory(driver, address, length);

	if (!text || length > LONGEST_LOG_LINE)
		return refuse(driver, "it logged a bad line");
	if (driver->state == DRIVER_READY || !driver->has_been_ready)
		log_printf("%.*s", (int)length, text);
	return 0;
}

/* The PCI calls. There is none to write configuration space: it could move its ports onto another's. */
static int use_device(struct driver *driver, uint32_t number, const uint32_t arguments[3])
{
	const struct pci_device *device =
	        arguments[0] < driver->device_count ? driver->devices[arguments[0]] : NULL;
	uint32_t what = arguments[1], size = arguments[2];

	if (!device)
		return refuse(driver, "it used a device that is not its own");
	if (number == CALL_PCI_READ && what <= UINT8_MAX && (size == 1 || size == 2 || size == 4) &&
	    what % size == 0) {
		/* The value goes in the mailbox. As the call's result, it might be taken for -ERESTART. */
		driver->mailbox->configuration = pci_read(device, what, size);
		return 0;
	}
	if (number == CALL_PCI_PORTS && what < PCI_BASE_REGISTERS)
		return pci_port_base(device, what);
	if (number != CALL_PCI_ENABLE || what & ~(PCI_COMMAND_PORTS | PCI_COMMAND_MASTER))
		return refuse(driver, "it misused its device's configuration");
	pci_enable(device, what);
	return 0;
}

static int call_channel(struct driver *driver, uint32_t number, const uint32_t arguments[3])
{
	uint32_t saved = interrupts_save();
	int result = driver->ops->call(driver, number, arguments);

	interrupts_restore(saved);
	return result;
}

static int serve(struct driver *driver, uint32_t number, const uint32_t arguments[3])
{
	switch (number) {
	case CALL_WAIT:
		return wait_for_work(driver, arguments[0]);
	case CALL_DELAY:
		if (arguments[0] > DRIVER_LONGEST_DELAY_US)
			return refuse(driver, "it asked for too long a delay");
		hardware_delay(arguments[0]);
		return 0;
	case CALL_LOG:
		return log_line(driver, arguments[0], arguments[1]);
	case CALL_ATTACH:
		return grants_attach(driver, arguments[0]) ? 0
		                                           : refuse(driver, "it wanted another's interrupt");
	case CALL_DMA_PAGE:
		return grants_dma_page(driver);
	case CALL_PCI_READ:
	case CALL_PCI_PORTS:
	case CALL_PCI_ENABLE:
		return use_device(driver, number, arguments);
	case CALL_SHARE:
		return share(driver, arguments[0], arguments[1]);
	case CALL_TAKE_FAULT:
		return fault_count > 0 ? (fault_count--, fault) : 0;
	default:
		return number < FIRST_CHANNEL_CALL ? refuse(driver, "it made an ordinary system call")
		                                   : call_channel(driver, number, arguments);
	}
}

int usermode_system_call(const struct trap_frame *frame)
{
	struct driver *driver = current->context.driver;
	int result = serve(driver, frame->eax, (uint32_t[]){ frame->ebx, frame->ecx, frame->edx });

	calls++;
	driver->mailbox->ticks = clock_ticks;
	return result;
}

void calls_init(struct driver *driver)
{
	wait_queue_init(&driver->work);
	timer_init(&driver->timer, end_wait);
}
