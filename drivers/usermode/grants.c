/*
 * What a driver's process may touch, by the principle of least privilege.
 *
 * Ports: the processor checks every `in` and `out` of user mode against the I/O permission bitmap of the TSS,
 * which has a bit for each port, set to forbid it.
 * Interrupts: the kernel does not know how to make the device lower its IRQ line, so it masks the line in the
 * interrupt controller until the driver next waits.
 * Memory: the kernel lends pages by mapping them, so nothing is copied.
 */
#include "drivers/usermode/internal.h"
#include "kern/core/log.h"
#include "kern/lib/string.h"

#define PORT_COUNT (IO_BITMAP_SIZE * 8)

/* The TSS finds a bitmap by a 16-bit offset, so boot/kernel.ld puts this section just after it. */
uint8_t io_bitmaps[MOST_DRIVERS][IO_BITMAP_SIZE]
        __attribute__((aligned(PAGE_SIZE), section(".bss.io_bitmaps")));

static struct driver *drivers[MOST_DRIVERS];
static unsigned driver_count;

GAUGE(granted_ports, "driver.ports", "ports that drivers in user mode may use");
GAUGE(granted_lines, "driver.lines", "a bit for each interrupt line that they may use");
GAUGE(granted_devices, "driver.devices", "PCI devices that they may make bus masters");
GAUGE(lent_pages, "driver.lent_pages", "pages of the kernel's that they can see");
COUNTER(unsafe_pages, "driver.unsafe_pages",
        "pages taken back from a dead driver before its DMA was stopped");
COUNTER(interrupts, "driver.interrupts", "interrupts passed on to them");

void driver_grant_ports(struct driver *driver, uint16_t first, unsigned count)
{
	/* The processor reads two bytes of the bitmap at a time, so the last one has to forbid everything. */
	for (unsigned port = first; port < first + count && port < PORT_COUNT - 8; port++) {
		if (driver->io_bitmap[port / 8] & 1 << port % 8) {
			driver->io_bitmap[port / 8] &= ~(1 << port % 8);
			driver->port_count++;
			granted_ports++;
		}
	}
}

void driver_grant_interrupt(struct driver *driver, unsigned irq)
{
	assert(irq < IRQ_COUNT);
	driver->granted_lines |= 1 << irq;
	granted_lines |= 1 << irq;
}

void driver_grant_device(struct driver *driver, const struct pci_device *device)
{
	assert(driver->device_count < DRIVER_MOST_DEVICES);
	driver->mailbox->devices[driver->device_count] = *device;
	driver->devices[driver->device_count++] = device;
	driver->mailbox->device_count = driver->device_count;
	granted_devices++;
}

static void pass_interrupt_on(struct interrupt_handler *handler)
{
	const struct driver_line *line = container_of(handler, struct driver_line, handler);
	struct driver *driver = line->driver;
	unsigned irq = line - driver->lines;

	interrupts++;
	pic_mask(irq);
	driver->masked_lines |= 1 << irq;
	driver->pending_lines |= 1 << irq;
	wake_all(&driver->work);
}

bool grants_attach(struct driver *driver, unsigned irq)
{
	if (irq >= IRQ_COUNT || !(driver->granted_lines & 1 << irq))
		return false;
	if (!(driver->attached_lines & 1 << irq)) {
		driver->attached_lines |= 1 << irq;
		driver->lines[irq] = (struct driver_line){ { .handle = pass_interrupt_on }, driver };
		interrupt_attach(irq, &driver->lines[irq].handler);
	}
	return true;
}

void grants_unmask(struct driver *driver, uint32_t lines)
{
	driver->masked_lines &= ~lines;
	for (; lines; lines &= lines - 1)
		pic_unmask(__builtin_ctz(lines));
}

void driver_revoke(struct driver *driver)
{
	uint32_t saved = interrupts_save();

	/* Clearing a device's bus-master bit stops its DMA at once, even in the middle of a transfer. */
	for (; driver->device_count > 0; granted_devices--) {
		const struct pci_device *device = driver->devices[--driver->device_count];

		pci_write(device, PCI_COMMAND, 2, pci_read(device, PCI_COMMAND, 2) & ~PCI_COMMAND_MASTER);
	}

	/* The device may go on interrupting, so its line stays masked until the driver has reset it. */
	for (unsigned irq = 0; irq < IRQ_COUNT; irq++) {
		if (driver->attached_lines & 1 << irq) {
			pic_mask(irq);
			interrupt_detach(irq, &driver->lines[irq].handler);
		}
	}
	driver->masked_lines |= driver->attached_lines;
	granted_lines &= ~driver->granted_lines;
	driver->granted_lines = driver->attached_lines = driver->pending_lines = 0;

	memset(driver->io_bitmap, UINT8_MAX, IO_BITMAP_SIZE);
	granted_ports -= driver->port_count;
	driver->port_count = 0;
	interrupts_restore(saved);
}

static void map(struct driver *driver, unsigned index, const struct page *page, bool writable)
{
	driver->mailbox->physical[index] = page_physical(page);
	driver->page_table[index] =
	        page_physical(page) | PTE_PRESENT | PTE_USER | (writable ? PTE_WRITABLE : 0);
}

void driver_lend(struct driver *driver, struct page *page, bool writable)
{
	assert(driver->lent_count < LENT_PAGES);
	map(driver, FIRST_LENT_PAGE + driver->lent_count++, page, writable);
	lent_pages++;
}

void driver_take_back(struct driver *driver)
{
	if (driver->state == DRIVER_DEAD && driver->device_count > 0)
		unsafe_pages += driver->lent_count;
	for (; driver->lent_count > 0; lent_pages--) {
		unsigned index = FIRST_LENT_PAGE + --driver->lent_count;

		driver->page_table[index] = 0;
		tlb_invalidate(DRIVER_ADDRESS(index));
	}
}

uintptr_t grants_dma_page(struct driver *driver)
{
	struct page **page = &driver->dma_pages[driver->dma_count];

	if (driver->dma_count == DMA_PAGES || (!*page && !(*page = page_alloc())))
		return 0;
	memset(page_data(*page), 0, PAGE_SIZE);
	map(driver, FIRST_DMA_PAGE + driver->dma_count, *page, true);
	return DRIVER_ADDRESS(FIRST_DMA_PAGE + driver->dma_count++);
}

/*
 * While a driver runs, the TSS points to its bitmap, and syscall_limit is 0 so that every call that it makes
 * takes the slow way in, to usermode_system_call().
 */
void usermode_switch(const struct driver *from, const struct driver *to)
{
	static uint32_t usual_limit;

	if (!from)
		usual_limit = syscall_limit;
	syscall_limit = to ? 0 : usual_limit;
	tss.io_bitmap = to ? (uintptr_t)to->io_bitmap - (uintptr_t)&tss : TSS_SPAN;
}

void usermode_stop(void)
{
	for (unsigned i = 0; i < driver_count; i++)
		driver_revoke(drivers[i]);
}

void grants_init(struct driver *driver)
{
	assert(driver_count < MOST_DRIVERS);
	assert((uintptr_t)(io_bitmaps + MOST_DRIVERS) - (uintptr_t)&tss < TSS_SPAN);
	driver->io_bitmap = memset(io_bitmaps[driver_count], UINT8_MAX, IO_BITMAP_SIZE);
	drivers[driver_count++] = driver;
}
