/*
 * What all host controller drivers (HCDs) share: finding the controllers, waiting for a transfer, and
 * stopping.
 *
 * An interrupt only ends a wait early; the outcome is always read from the controller's transfer descriptors.
 * So a controller that has no interrupt line, or not the one that the BIOS claims, works too.
 */
#include "drivers/usb/host.h"

#include "drivers/usb/mmio.h"
#include "drivers/usb/usb.h"
#include "kern/core/clock.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/task.h"
#include "kern/core/wait.h"

#define CLASS_SERIAL_BUS 0x0c
#define SUBCLASS_USB 0x03
#define INTERFACE_UHCI 0x00
#define INTERFACE_OHCI 0x10
#define INTERFACE_EHCI 0x20
#define BAR_FLAGS 15u
#define PCI_COMMAND_MEMORY 0x2

#define MOST_HOSTS 8
#define POLL_US 100
#define POLL_LIMIT_US 6000 /* moving a page takes about 4000 */

KNOB(use_interrupts, "usb.interrupts", 1, 0, 1, "at boot: use the USB controllers' interrupts; 0 polls");
COUNTER(interrupts, "usb.interrupts_taken", "interrupts from USB controllers");
COUNTER(transfers, "usb.transfers", "buffers sent to or asked of USB devices");

static struct host hosts[MOST_HOSTS];
static unsigned host_count;
static struct wait_queue progress = WAIT_QUEUE_INIT(progress);

static void handle_interrupt(struct interrupt_handler *handler)
{
	struct host *host = container_of(handler, struct host, handler);

	handler->misses++;
	if (host->ops->acknowledge(host)) {
		handler->misses = 0;
		interrupts++;
		host->interrupts_arrive = true;
		wake_all(&progress);
	}
}

const char *host_map_registers(const struct pci_device *pci, uintptr_t *registers)
{
	uint32_t base = pci_read(pci, PCI_BAR(0), 4);

	if (base & PCI_BAR_IS_PORTS || !(base & ~BAR_FLAGS))
		return "the BIOS gave it no address";
	*registers = hardware_map_registers(base & ~BAR_FLAGS);
	if (!*registers)
		return "out of memory";
	pci_enable(pci, PCI_COMMAND_MEMORY);
	return NULL;
}

enum port_state host_port_state(const struct host *host, unsigned port)
{
	uint32_t status = host->ops->read_port(host, port);

	if (!(status & host->ops->port_bits.connected))
		return PORT_EMPTY;
	if (status & host->ops->port_bits.changed)
		return PORT_CHANGED;
	return status & host->ops->port_bits.low_speed ? PORT_LOW_SPEED : PORT_FULL_SPEED;
}

void host_await_frame(const struct host *host)
{
	uint32_t frame = host->ops->frame_number(host);

	SPIN_UNTIL(host->ops->frame_number(host) != frame, FRAME_LIMIT_US);
}

/*
 * Lets a little time pass. Without interrupts the shortest sleep is a whole tick, which is longer than most
 * transfers, so such a controller is first polled for a while.
 */
static void pause(struct host *host, uint64_t began, uint32_t interrupts_seen)
{
	if (!host->interrupts_arrive && clock_now() - began < POLL_LIMIT_US) {
		hardware_delay(POLL_US);
		scheduler_preemption_point();
		return;
	}

	uint32_t saved = hardware_mask();
	if (interrupts == interrupts_seen && wait_until(&progress, clock_now() + MICROSECONDS_PER_TICK) != 0)
		host->interrupts_arrive = false;
	hardware_unmask(saved);
}

int host_transfer(struct host *host, unsigned port, const struct transfer *transfer, unsigned milliseconds)
{
	uint64_t began = clock_now();
	int result;

	transfers++;
	host->ops->submit(host, transfer);
	for (;;) {
		uint32_t interrupts_seen = interrupts;
		bool late = clock_now() - began > milliseconds * 1000;

		result = host->ops->poll(host, transfer);
		if (result < 0 && host_port_state(host, port) != PORT_FULL_SPEED)
			result = -ENODEV;
		else if (result == -EINPROGRESS && late)
			result = -ETIMEDOUT;
		if (result != -EINPROGRESS)
			break;
		pause(host, began, interrupts_seen);
	}
	if (result != (int)transfer->length)
		host->ops->cancel(host);
	return result;
}

void usb_stop(void)
{
	for (struct host *host = hosts; host < hosts + host_count; host++)
		host->ops->stop(host);
}

static void announce(const char *name, const struct pci_device *pci)
{
	log_printf("usb: taking the %s at %02x:%02x.%u from the BIOS\n", name, pci->bus, pci->slot,
	           pci->function);
}

static void start_host(const struct pci_device *pci)
{
	struct host *host = &hosts[host_count];

	*host = (struct host){ .ops = pci->interface == INTERFACE_UHCI ? &uhci_ops : &ohci_ops,
		               .pci = pci,
		               .schedule = hardware_dma_page(),
		               .handler.handle = handle_interrupt };
	announce(host->ops->name, pci);
	const char *problem = host->schedule ? host->ops->start(host) : "out of memory";
	if (problem)
		log_printf("usb: %s; not used\n", problem);
	else
		host_count++;
}

static bool is_controller(const struct pci_device *pci, uint8_t interface)
{
	return pci->class == CLASS_SERIAL_BUS && pci->subclass == SUBCLASS_USB && pci->interface == interface;
}

static bool can_drive(const struct pci_device *pci)
{
	return is_controller(pci, INTERFACE_UHCI) || is_controller(pci, INTERFACE_OHCI);
}

static void release_ehci_ports(void)
{
	for (const struct pci_device *pci = pci_devices; pci < pci_devices + pci_device_count; pci++) {
		if (is_controller(pci, INTERFACE_EHCI)) {
			announce("EHCI", pci);
			const char *problem = ehci_release_ports(pci);
			if (problem)
				log_printf("usb: %s; its ports may seem empty\n", problem);
		}
	}
}

unsigned hosts_start(struct host **found)
{
	unsigned usable = 0;

	for (unsigned i = 0; i < pci_device_count; i++)
		usable += can_drive(&pci_devices[i]);
	if (usable == 0) {
		log_printf("usb: no UHCI or OHCI controller; EHCI alone, or xHCI, will not do\n");
		return 0;
	}

	release_ehci_ports();
	for (unsigned i = 0; i < pci_device_count && host_count < MOST_HOSTS; i++)
		if (can_drive(&pci_devices[i]))
			start_host(&pci_devices[i]);

	/* Interrupts come last. A controller that the BIOS still owned could keep a shared line asserted. */
	for (struct host *host = hosts; host < hosts + host_count; host++) {
		if (use_interrupts && host->pci->irq != PCI_NO_IRQ) {
			hardware_attach(host->pci->irq, &host->handler);
			host->ops->enable_interrupt(host);
		}
	}
	*found = hosts;
	return host_count;
}
