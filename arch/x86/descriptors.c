/* The tables that the processor reads: segments (all flat), task segments, and where each trap goes. */
#include "arch/x86/paging.h"
#include "arch/x86/trap.h"

#define TASK_SELECTOR 0x28
#define DOUBLE_FAULT_SELECTOR 0x30
#define SEGMENT_COUNT 8
#define GATE_COUNT 256

/* A descriptor's access byte. */
#define PRESENT 0x80
#define USER_MAY_USE 0x60
#define CODE_SEGMENT 0x1b
#define DATA_SEGMENT 0x13
#define TASK_SEGMENT 0x09
#define TASK_GATE 0x05
#define INTERRUPT_GATE 0x0e /* masks interrupts */
#define TRAP_GATE 0x0f      /* does not */

#define LIMIT_IN_PAGES_32_BIT 0xc

struct segment {
	uint16_t limit_low, base_low;
	uint8_t base_middle, access, limit_high : 4, flags : 4, base_high;
};

struct gate {
	uint16_t offset_low, selector;
	uint8_t unused, access;
	uint16_t offset_high;
};

struct table_register {
	uint16_t limit;
	const void *table;
} __attribute__((packed));

/* From entry.asm. */
extern void (*const trap_entries[TRAP_LAST_IRQ + 1])(void);
void syscall_entry(void);
void segments_load(const struct table_register *segments, uint32_t task_selector);

struct task_segment task_segment __attribute__((section(".task_segment")));

static struct segment segments[SEGMENT_COUNT];
static struct gate gates[PAGE_SIZE / sizeof(struct gate)] WHOLE_PAGES;

/*
 * When a kernel stack overflows, the processor cannot push the page fault's frame either. The double fault
 * that follows switches to a hardware task with a stack of its own, so that we can say what happened.
 */
static struct task_segment double_fault_segment;
static uint32_t double_fault_stack[512];

static NORETURN void double_fault_task(void)
{
	trap_double_fault(task_segment.eip, task_segment.ebp, task_segment.esp);
}

static void set_segment(unsigned selector, uintptr_t base, uint32_t limit, uint8_t access, uint8_t flags)
{
	segments[selector / sizeof(struct segment)] = (struct segment){
		.limit_low = limit,
		.limit_high = limit >> 16,
		.base_low = base,
		.base_middle = base >> 16,
		.base_high = base >> 24,
		.access = PRESENT | access,
		.flags = flags,
	};
}

static void set_flat_segment(unsigned selector, uint8_t access)
{
	set_segment(selector, 0, UINT32_MAX >> PAGE_SHIFT, access, LIMIT_IN_PAGES_32_BIT);
}

void thread_segment_set(uintptr_t base)
{
	set_segment(THREAD_SELECTOR, base, UINT32_MAX >> PAGE_SHIFT, DATA_SEGMENT | USER_MAY_USE,
	            LIMIT_IN_PAGES_32_BIT);
}

static void set_task_segment(unsigned selector, struct task_segment *task)
{
	task->port_map = TASK_SEGMENT_SPAN; /* beyond the end, so user programs can use no port */
	set_segment(selector, (uintptr_t)task, TASK_SEGMENT_SPAN - 1, TASK_SEGMENT, 0);
}

void port_map_set(const uint8_t *map)
{
	task_segment.port_map = map ? (uintptr_t)map - (uintptr_t)&task_segment : TASK_SEGMENT_SPAN;
}

static void set_gate(unsigned vector, uint16_t selector, void (*entry)(void), uint8_t access)
{
	uintptr_t offset = (uintptr_t)entry;

	gates[vector] = (struct gate){ offset, selector, 0, PRESENT | access, offset >> 16 };
}

void descriptors_init(void)
{
	task_segment.ss0 = KERNEL_STACK_SELECTOR;
	double_fault_segment = (struct task_segment){
		.cr3 = kernel_to_physical(kernel_directory),
		.eip = (uintptr_t)double_fault_task,
		.esp = (uintptr_t)&double_fault_stack[ARRAY_SIZE(double_fault_stack) - 1],
		.cs = KERNEL_CODE_SELECTOR,
		.ss = KERNEL_STACK_SELECTOR,
		.ds = DATA_SELECTOR,
		.es = DATA_SELECTOR,
	};
	set_flat_segment(KERNEL_CODE_SELECTOR, CODE_SEGMENT);
	set_flat_segment(KERNEL_STACK_SELECTOR, DATA_SEGMENT);
	set_flat_segment(USER_CODE_SELECTOR, CODE_SEGMENT | USER_MAY_USE);
	set_flat_segment(DATA_SELECTOR, DATA_SEGMENT | USER_MAY_USE);
	thread_segment_set(0);
	set_task_segment(TASK_SELECTOR, &task_segment);
	set_task_segment(DOUBLE_FAULT_SELECTOR, &double_fault_segment);
	segments_load(&(struct table_register){ sizeof segments - 1, segments }, TASK_SELECTOR);

	for (unsigned vector = 0; vector <= TRAP_LAST_IRQ; vector++) {
		bool user_may_raise = vector == TRAP_BREAKPOINT || vector == TRAP_OVERFLOW;

		set_gate(vector, KERNEL_CODE_SELECTOR, trap_entries[vector],
		         INTERRUPT_GATE | (user_may_raise ? USER_MAY_USE : 0));
	}
	set_gate(TRAP_DOUBLE_FAULT, DOUBLE_FAULT_SELECTOR, NULL, TASK_GATE);
	set_gate(TRAP_SYSCALL, KERNEL_CODE_SELECTOR, syscall_entry, TRAP_GATE | USER_MAY_USE);

	struct table_register table = { GATE_COUNT * sizeof(struct gate) - 1, gates };
	__asm__ volatile("lidt %0" : : "m"(table) : "memory");
}

/*
 * The bytes F0 0F C7 C8 freeze a Pentium, which keeps the bus locked while it fetches the invalid-opcode
 * gate. If the gate's page is read-only, the locked access is a page fault instead.
 */
void descriptors_protect(void)
{
	paging_write_protect(gates, sizeof gates);
}

bool fault_is_f00f(uintptr_t address)
{
	return address == (uintptr_t)&gates[TRAP_INVALID_OPCODE];
}
