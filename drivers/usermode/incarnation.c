/*
 * Creating a driver's process, starting each incarnation of it, and its death.
 *
 * A restart cannot wait for the disk, and so cannot wait for memory either, since making some may mean
 * writing to the disk. So the program is part of the kernel's image, and a process that dies gives nothing
 * back: its next incarnation has the same struct process, kernel stack, page tables and pages, under a new
 * pid.
 */
#include "drivers/usermode/internal.h"
#include "kern/core/clock.h"
#include "kern/core/log.h"
#include "kern/core/task.h"
#include "kern/lib/string.h"
#include "kern/vm/pagetable.h"

struct wait_queue driver_changed = WAIT_QUEUE_INIT(driver_changed);

/* Drivers are in a group and a session of their own, which have no number and no terminal. */
static struct session session;
static struct process_group group = { .session = &session, .members = LIST_INIT(group.members) };

COUNTER(starts, "driver.starts", "times that a driver's process was started");
COUNTER(crashes, "driver.crashes", "drivers that died of a CPU exception, as for a bad pointer or port");

static size_t memory_size(const struct driver *driver)
{
	return ROUND_UP(driver->program->end, PAGE_SIZE) - DRIVER_ADDRESS(FIRST_STACK_PAGE);
}

void *driver_memory(const struct driver *driver, uintptr_t address, size_t size)
{
	size_t offset = address - DRIVER_ADDRESS(FIRST_STACK_PAGE), all = memory_size(driver);

	return offset <= all && size <= all - offset ? driver->memory + offset : NULL;
}

/* Maps all of its memory now. The space has no regions, so a page fault is fatal and no page is evicted. */
static void map_memory(struct driver *driver, struct address_space *space)
{
	static struct region no_stack;
	const struct program_header *program = driver->program;

	space->stack = &no_stack;
	driver->memory = table_alloc(memory_size(driver));
	driver->mailbox = driver_memory(driver, DRIVER_ADDRESS(MAILBOX_PAGE), PAGE_SIZE);
	for (uintptr_t at = DRIVER_ADDRESS(FIRST_STACK_PAGE); at < program->end; at += PAGE_SIZE) {
		bool is_text = at >= DRIVER_ADDRESS(FIRST_PROGRAM_PAGE) && at < program->text_end;
		const struct page *page = page_containing(driver_memory(driver, at, PAGE_SIZE));

		if (pagetable_map(space, at, pte_make(page, is_text ? PTE_READ_ONLY : PTE_READ_WRITE)) < 0)
			panic("no page table for %s: too little memory", driver->name);
	}
	driver->page_table = paging_find(space->directory, DRIVER_BASE);
}

/* A fatal signal ends a driver here, and not in exit: nothing is freed, and no parent is told. */
static NORETURN void die(struct driver *driver, int signal)
{
	struct process *process = driver->process;

	driver->was_killed = !driver->kill_reason && process->causes[signal].code == SI_USER;
	if (driver->kill_reason) {
		log_printf("%s: killed, as %s\n", driver->name, driver->kill_reason);
	} else if (driver->was_killed) {
		log_printf("%s: killed by process %u\n", driver->name, process->causes[signal].source);
	} else {
		log_printf("%s: died of signal %d at %#x\n", driver->name, signal,
		           context_user_frame(&current->context)->eip);
		crashes++;
	}

	interrupts_disable();
	list_detach(&process->changed_link); /* init has heard, if it was stopped */
	pid_remove(&process->pid_link);
	list_remove(&process->link);
	driver->was_ready = driver->state == DRIVER_READY;
	driver->state = DRIVER_DEAD;
	wake_all(&driver_changed);
	scheduler_block(TASK_DEAD);
	panic("a dead driver ran again");
}

void usermode_exit_if_driver(int signal)
{
	if (current->context.driver)
		die(current->context.driver, signal);
}

bool usermode_is_driver(const struct process *process)
{
	return process->task->context.driver;
}

void driver_create(struct driver *driver)
{
	struct process *process = driver->process = process_alloc();
	struct address_space *space = process ? space_create() : NULL;

	if (!space)
		panic("no process for %s: too little memory", driver->name);
	assert(driver->program->end <= DRIVER_ADDRESS(FIRST_LENT_PAGE));
	map_memory(driver, space);
	grants_init(driver);
	calls_init(driver);

	strlcpy(process->name, driver->name, sizeof process->name);
	process_set_space(process, space);
	process->parent = process_find(INIT_PID); /* which does not count it among its children */
	signal_inherit(process, process->parent);
	group_join(process, &group);
}

static void load_program(struct driver *driver)
{
	const struct program_header *program = driver->program;
	uintptr_t start = DRIVER_ADDRESS(FIRST_PROGRAM_PAGE);

	memset(driver->memory, 0, memory_size(driver));
	memcpy(driver_memory(driver, start, 0), program, program->data_end - start);
	for (unsigned page = 0; page < FIRST_LENT_PAGE; page++)
		driver->mailbox->physical[page] = pte_physical(driver->page_table[page]);
}

void driver_start(struct driver *driver)
{
	struct process *process = driver->process;
	struct context *context = &process->task->context;
	uint32_t saved = interrupts_save();

	assert(driver->state == DRIVER_DEAD);
	starts++;
	load_program(driver);
	driver->mailbox->earlier_incarnations = driver->incarnations++;
	driver->state = DRIVER_STARTING;
	driver->kill_reason = NULL;
	driver->dma_count = driver->knob_count = driver->counter_count = 0;
	driver->busy_since = clock_ticks;
	driver->ops->grant(driver);

	process->task->pending_signals = 0;
	context_start_program(context, driver->program->entry, DRIVER_ADDRESS(MAILBOX_PAGE));
	context->driver = driver;
	context_prepare(context, NULL);
	process->task->state = TASK_NEW;
	process_start(process);
	interrupts_restore(saved);
}

void driver_kill(struct driver *driver, const char *reason)
{
	if (driver->state != DRIVER_DEAD && !driver->kill_reason) {
		driver->kill_reason = reason;
		signal_send(driver->process, SIGKILL, NULL);
	}
}

void usermode_trim(void)
{
	if (starts == 0) {
		pages_add(kernel_to_physical(programs_start), kernel_to_physical(programs_end));
		pages_add(kernel_to_physical(io_bitmaps), kernel_to_physical(io_bitmaps + MOST_DRIVERS));
	}
}
