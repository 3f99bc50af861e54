/* The pretend PC's processor and bus, and as much of the kernel as a driver may call. See machine.h. */
#include "machine.h"

#include <stdio.h>
#include <stdlib.h>

#include "kern/core/kstat.h"
#include "kern/core/log.h"

#define PORT_TIME 200
#define MEMORY_TIME 10
#define ENTRY_TIME MICROSECOND /* of an interrupt */
#define IDLE_STEP (2 * MICROSECOND)
#define TICK (10 * MILLISECOND)
#define LONGEST_CALL SECOND
#define LONGEST_HANDLER (100 * MICROSECOND)
#define STORM 1000
#define PORTS 0x40
#define MOST_PAGES 64
#define ARENA_ADDRESS 0x100000 /* a card's addresses are offsets into the arena, from here */

struct machine machine = { .page_limit = MOST_PAGES };
struct pci_device pci_devices[1];
unsigned pci_device_count;

static _Alignas(PAGE_SIZE) uint8_t arena[MOST_PAGES * PAGE_SIZE];
static struct interrupt_handler *card_handler;
static struct list timers = LIST_INIT(timers);
static uint64_t random_state, entered, next_tick = TICK;
static bool masked, line_was_high, edge_is_pending, store_is_under_way;

void fail(const char *rule, const char *pattern, ...)
{
	va_list arguments;

	printf("expected: %s\nactual:   ", rule);
	va_start(arguments, pattern);
	vprintf(pattern, arguments);
	va_end(arguments);
	printf("\nwhen:     %llu us after power-on%s\ncard:     ", machine.now / MICROSECOND,
	       machine.in_handler ? ", in the interrupt handler" : "");
	fake_describe();
	exit(1);
}

uint32_t random_below(uint32_t limit)
{
	random_state = random_state * 6364136223846793005u + 1442695040888963407u;
	return (random_state >> 32) * limit >> 32;
}

static bool line_is_high(void)
{
	return machine.neighbour_interrupts || (fake_interrupts() && !machine.line_is_cut);
}

static void take_interrupts(void)
{
	for (unsigned count = 0; machine.edge_triggered ? edge_is_pending : line_is_high(); count++) {
		uint64_t began = machine.now;

		require(count < STORM, "the handler makes the card lower its interrupt line",
		        "%u interrupts in a row", count);
		edge_is_pending = false;
		machine.now += ENTRY_TIME;
		machine.interrupts++;
		card_handler->handle(card_handler);
		machine.neighbour_interrupts = false;
		require(machine.now - began <= LONGEST_HANDLER, "the handler returns within 100 us",
		        "it took %llu us", (machine.now - began) / MICROSECOND);
	}
}

static void take_tick(void)
{
	next_tick = machine.now - machine.now % TICK + TICK;
	for (bool again = true; again;) {
		again = false;
		list_for_each(struct timer, timer, &timers, link) {
			if (timer->deadline < machine.now) {
				timer_cancel(timer);
				timer->expire(timer);
				again = true;
				break;
			}
		}
	}
}

static void pass(uint64_t time)
{
	machine.now += time;
	require(machine.now - entered < LONGEST_CALL, "every wait has a deadline, and every loop an end",
	        "the driver has not returned after a second");
	machine.memory_was_written |= store_is_under_way;
	store_is_under_way = false;
	fake_step();

	bool is_high = line_is_high();
	edge_is_pending |= is_high && !line_was_high;
	line_was_high = is_high;
	if (masked || machine.in_handler)
		return;
	machine.in_handler = true;
	if (card_handler)
		take_interrupts();
	if (machine.now >= next_tick)
		take_tick();
	machine.in_handler = false;
}

void enter_driver(void)
{
	require(!masked, "hardware_unmask() follows every hardware_mask()", "interrupts were left masked");
	entered = machine.now;
}

void spend(uint64_t time)
{
	for (uint64_t end = machine.now + time; machine.now < end;)
		pass(MIN(end - machine.now, IDLE_STEP));
}

void run_for(uint64_t time)
{
	for (uint64_t end = machine.now + time; machine.now < end;) {
		enter_driver();
		pass(run_soft_interrupt() ? MEMORY_TIME : MIN(end - MIN(end, machine.now), IDLE_STEP));
	}
}

/* The bus */

static unsigned reach_port(uint16_t port)
{
	require(port >= CARD_PORT && port < CARD_PORT + PORTS, "the driver keeps to its card's ports",
	        "port %#x", port);
	pass(PORT_TIME);
	return port - CARD_PORT;
}

#define PORT_FUNCTIONS(suffix, type)                               \
	type in##suffix(uint16_t port)                             \
	{                                                          \
		return fake_read(reach_port(port), sizeof(type));  \
	}                                                          \
	void out##suffix(uint16_t port, type value)                \
	{                                                          \
		fake_write(reach_port(port), sizeof(type), value); \
	}
PORT_FUNCTIONS(b, uint8_t)
PORT_FUNCTIONS(w, uint16_t)
PORT_FUNCTIONS(l, uint32_t)

void insw(uint16_t port, void *to, size_t words)
{
	for (size_t i = 0; i < words; i++)
		memcpy((char *)to + 2 * i, &(uint16_t){ inw(port) }, 2);
}

void outsw(uint16_t port, const void *from, size_t words)
{
	for (const uint8_t *bytes = from; words > 0; words--, bytes += 2)
		outw(port, bytes[0] | bytes[1] << 8);
}

void *hardware_dma_page(void)
{
	require(!machine.in_handler, "no page is allocated in an interrupt", "hardware_dma_page()");
	return machine.pages < machine.page_limit ? arena + machine.pages++ * PAGE_SIZE : NULL;
}

static bool is_in_arena(const volatile void *memory)
{
	return (uintptr_t)memory - (uintptr_t)arena < sizeof arena;
}

uint32_t hardware_dma_address(const volatile void *memory)
{
	require(is_in_arena(memory), "the card is given only memory from hardware_dma_page()",
	        "hardware_dma_address() of something else");
	return (uintptr_t)memory - (uintptr_t)arena + ARENA_ADDRESS;
}

void *dma_memory(uint32_t address, size_t length)
{
	uint32_t offset = address - ARENA_ADDRESS;

	require(machine.pci_command & PCI_COMMAND_MASTER, "the card is made a bus master", "it is not one");
	require(offset < machine.pages * PAGE_SIZE && offset % PAGE_SIZE + length <= PAGE_SIZE,
	        "what the card is pointed at lies within one page from hardware_dma_page()",
	        "%zu bytes at %#x", length, address);
	return arena + offset;
}

/*
 * With -fsanitize=thread, the compiler calls these before each of the driver's loads and stores. We link no
 * sanitizer, and use them to let the card in between any two.
 */
#define MEMORY_HOOKS(kind, ...)                              \
	void __tsan_read##kind(void *memory, ##__VA_ARGS__)  \
	{                                                    \
		(void)memory;                                \
		pass(MEMORY_TIME);                           \
	}                                                    \
	void __tsan_write##kind(void *memory, ##__VA_ARGS__) \
	{                                                    \
		pass(MEMORY_TIME);                           \
		store_is_under_way = is_in_arena(memory);    \
	}
MEMORY_HOOKS(1)
MEMORY_HOOKS(2)
MEMORY_HOOKS(4)
MEMORY_HOOKS(8)
MEMORY_HOOKS(16)
MEMORY_HOOKS(_range, __attribute__((unused)) size_t length)

void __tsan_init(void)
{
}

void hardware_barrier(void)
{
	pass(MEMORY_TIME);
}

void hardware_delay(uint32_t microseconds)
{
	spend(microseconds * MICROSECOND);
}

uint16_t pci_port_base(const struct pci_device *device, unsigned index)
{
	return index == (device->vendor == 0x8086) ? CARD_PORT : 0; /* Intel's first register is for memory */
}

void pci_enable(const struct pci_device *device, uint16_t bits)
{
	(void)device;
	machine.pci_command |= bits;
}

/* The kernel */

void hardware_attach(unsigned irq, struct interrupt_handler *handler)
{
	require(irq == CARD_IRQ && !card_handler, "the handler is attached once, to the card's line",
	        "attached %sto line %u", card_handler ? "again, " : "", irq);
	card_handler = handler;
}

uint32_t hardware_mask(void)
{
	bool was_masked = masked;

	masked = true;
	return was_masked;
}

void hardware_unmask(uint32_t saved)
{
	masked = saved;
	pass(MEMORY_TIME);
}

void timer_cancel(struct timer *timer)
{
	list_remove(&timer->link);
	list_init(&timer->link);
}

void timer_start(struct timer *timer, uint32_t milliseconds)
{
	timer_cancel(timer);
	timer->deadline = machine.now + milliseconds * MILLISECOND;
	list_append(&timers, &timer->link);
}

volatile uint32_t *kstat_named(const char *name)
{
	require(kstat_find(name), "the driver keeps its counters", "there is no %s", name);
	return kstat_find(name);
}

void log_printf(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	vfprintf(stderr, pattern, arguments);
	va_end(arguments);
}

void panic(const char *pattern, ...)
{
	char text[200];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(text, sizeof text, pattern, arguments);
	va_end(arguments);
	fail("the driver does not panic", "%s", text);
}

void assertion_failed(const char *file, int line, const char *condition)
{
	panic("%s:%d: %s is false", file, line, condition);
}

int run_scenario(const struct scenario *scenarios, size_t count, int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < count; i++) {
		if (strcmp(scenarios[i].name, argv[1]) == 0) {
			random_state = strtoul(argv[2], NULL, 10);
			scenarios[i].run();
			printf("passed %s %s\n", argv[1], argv[2]);
			return 0;
		}
	}
	fprintf(stderr, "usage: %s SCENARIO SEED\nThe scenarios are:", argv[0]);
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, " %s", scenarios[i].name);
	fprintf(stderr, "\n");
	return 2;
}
