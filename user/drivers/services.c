/* The kernel's functions that drivers call, as a process has them: drivers/hardware.h, the log and PCI. */
#include "kern/core/log.h"
#include "kern/lib/format.h"
#include "user/drivers/process.h"

#define LINE_SIZE 120

unsigned pci_device_count;
struct pci_device pci_devices[DRIVER_MOST_DEVICES];

void services_init(void)
{
	pci_device_count = MAILBOX->device_count;
	memcpy(pci_devices, MAILBOX->devices, sizeof pci_devices);
}

void *hardware_dma_page(void)
{
	return (void *)kernel_call(CALL_DMA_PAGE, 0, 0, 0);
}

/* A process cannot read its page table, so the kernel lists its pages' physical addresses in the mailbox. */
uint32_t hardware_dma_address(const volatile void *memory)
{
	uintptr_t offset = (uintptr_t)memory - DRIVER_BASE;

	return MAILBOX->physical[offset / PAGE_SIZE] + offset % PAGE_SIZE;
}

void hardware_barrier(void)
{
	__asm__ volatile("" : : : "memory");
}

/* Handlers and timers are called only from the event loop, so they never preempt the rest of the driver. */
uint32_t hardware_mask(void)
{
	return 0;
}

void hardware_unmask(uint32_t saved)
{
	(void)saved;
}

void hardware_delay(uint32_t microseconds)
{
	for (; microseconds > DRIVER_LONGEST_DELAY_US; microseconds -= DRIVER_LONGEST_DELAY_US)
		kernel_call(CALL_DELAY, DRIVER_LONGEST_DELAY_US, 0, 0);
	kernel_call(CALL_DELAY, microseconds, 0, 0);
}

void log_printf(const char *pattern, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(line, sizeof line, pattern, arguments);
	va_end(arguments);
	kernel_call(CALL_LOG, (uintptr_t)line, strlen(line), 0);
}

void assertion_failed(const char *file, int line, const char *condition)
{
	log_printf("%s:%d: %s is false\n", file, line, condition);
	crash();
}

uint32_t pci_read(const struct pci_device *device, uint8_t offset, unsigned size)
{
	kernel_call(CALL_PCI_READ, device - pci_devices, offset, size);
	return MAILBOX->configuration;
}

uint16_t pci_port_base(const struct pci_device *device, unsigned index)
{
	return kernel_call(CALL_PCI_PORTS, device - pci_devices, index, 0);
}

void pci_enable(const struct pci_device *device, uint16_t bits)
{
	kernel_call(CALL_PCI_ENABLE, device - pci_devices, bits, 0);
}
