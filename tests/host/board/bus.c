/* What the stand-ins in include/ refer to, for fake_board.py. */
#include "arch/x86/layout.h"
#include "drivers/hardware.h"
#include "kern/core/wait.h"

uint32_t (*on_read)(uint32_t address, unsigned size);
void (*on_write)(uint32_t address, unsigned size, uint32_t value);
uint8_t physical_memory[2 * MB] __attribute__((aligned(PAGE_SIZE)));
bool woken;

void *hardware_dma_page(void)
{
	static uint32_t next = 1 * MB;

	next += PAGE_SIZE;
	return memset(physical_to_kernel(next), 0, PAGE_SIZE);
}

/* That of a stack or a static variable is nonsense, which a fake will refuse. */
uint32_t hardware_dma_address(const volatile void *memory)
{
	return kernel_to_physical(memory);
}

void wake_waiters(struct wait_queue *queue)
{
	(void)queue;
	woken = true;
}
