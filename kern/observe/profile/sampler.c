/*
 * Sampling: the battery clock interrupts at a steady rate, and each time we note the call stack. The
 * scheduler's tick would not do, since work that a tick starts would never be found running by one.
 *
 * A 486 has no interrupt that cannot be masked, so a sample that falls due in masked code is held up until
 * that code ends. We cannot say where in it the sample fell, but can tell that it was held up, and by what.
 */
#include "arch/x86/paging.h"
#include "arch/x86/pic.h"
#include "kern/core/clock.h"
#include "kern/core/task.h"
#include "kern/observe/profile/internal.h"
#include "kern/vm/heap.h"

#define DEEPEST 40
#define OPCODE_POPF 0x9d
#define OPCODE_SYSCALL 0x80cd /* int 0x80 */

/* Two handlers that run around those of another line, to see whether a sample falls due in between. */
struct bracket {
	struct interrupt_handler before, after;
	const struct interrupt_handler *inside;
	bool was_waiting; /* QEMU raises all its overdue timers at once, which is not that driver's doing */
};

static struct sampler {
	struct interrupt_handler handler;
	struct bracket brackets[IRQ_COUNT];
	const struct interrupt_handler *held_by; /* what was running when the waiting sample fell due */
	uint32_t period;                         /* in microseconds */
	uint64_t last_due;
} * sampler;

extern const char return_to_user[], trap_return[]; /* in entry.asm */

/* Adds a handler after the last on a line, and returns that one. On a line with none it does nothing. */
static const struct interrupt_handler *interrupt_follow(unsigned irq, struct interrupt_handler *handler)
{
	struct interrupt_handler *last = irq_handlers[irq];

	while (last && last->next)
		last = last->next;
	handler->next = NULL;
	if (last)
		last->next = handler;
	return last;
}

static void look_before(struct interrupt_handler *handler)
{
	container_of(handler, struct bracket, before)->was_waiting = pic_is_requesting(RTC_IRQ);
}

static void look_after(struct interrupt_handler *handler)
{
	const struct bracket *bracket = container_of(handler, struct bracket, after);

	if (!bracket->was_waiting && pic_is_requesting(RTC_IRQ))
		sampler->held_by = bracket->inside;
}

/* Our own frame pointers lead to the interrupted registers, so other interrupts need not pass them along. */
static const struct trap_frame *interrupted_frame(void)
{
	const uintptr_t *saved = __builtin_frame_address(0);

	while (saved[1] != (uintptr_t)trap_return)
		saved = (const uintptr_t *)saved[0];
	return (const struct trap_frame *)&saved[2];
}

static bool follows_system_call(uintptr_t eip)
{
	const uint16_t *instruction = (const uint16_t *)eip - 1;

	return eip <= USER_END && paging_is_mapped((uintptr_t)instruction) && paging_is_mapped(eip - 1) &&
	       *instruction == OPCODE_SYSCALL;
}

/* Fills `places`, innermost first, and returns how many. */
static unsigned take_call_stack(const struct trap_frame *frame, uintptr_t *places)
{
	places[0] = PLACE_MASKED;
	if (sampler->held_by) {
		places[1] = (uintptr_t)sampler->held_by->handle;
		return 2;
	}
	if (trap_is_from_user(frame)) {
		places[1] = (uintptr_t)return_to_user;
		return follows_system_call(frame->eip) ? 2 : 0;
	}

	unsigned masked = ((const uint8_t *)frame->eip)[-1] == OPCODE_POPF; /* interrupts_restore() */
	return masked + callers_collect(frame, places + masked, DEEPEST - masked);
}

/* Only one interrupt waits, however many fall due. The clock tells how many this one stands for. */
static uint32_t samples_due(bool held_up)
{
	uint64_t now = clock_now();

	if (!held_up || now < sampler->last_due + sampler->period) {
		sampler->last_due = now;
		return 1;
	}

	uint32_t periods = (uint32_t)(now - sampler->last_due) / sampler->period;
	sampler->last_due += periods * sampler->period;
	return periods;
}

static void take_sample(struct interrupt_handler *handler)
{
	uintptr_t places[DEEPEST];

	(void)handler;
	if (!rtc_acknowledge())
		return;

	unsigned count = take_call_stack(interrupted_frame(), places);
	uint32_t weight = samples_due(count > 0 && places[0] == PLACE_MASKED);
	struct call_node *node = sampler->held_by ? tree_root(PLACE_INTERRUPT) : tree_root_of_task();

	for (struct call_node *child; count > 0 && (child = tree_child(node, places[count - 1])); count--)
		node = child;
	node->self += weight;
	sampler->held_by = NULL;
}

int sampler_start(uint32_t rate, struct profile_scale *scale)
{
	if (rate < RTC_SLOWEST || rate > RTC_FASTEST || (rate & (rate - 1)))
		return -ERANGE;
	sampler = heap_alloc_zeroed(sizeof *sampler);
	if (!sampler)
		return -ENOMEM;
	*scale = (struct profile_scale){ .mode = "sampled", .unit = "samples", .rate = rate };

	uint32_t saved = interrupts_save();
	for (unsigned irq = 0; irq < IRQ_COUNT; irq++) {
		struct bracket *bracket = &sampler->brackets[irq];

		bracket->before.handle = look_before;
		bracket->after.handle = look_after;
		bracket->inside = interrupt_follow(irq, &bracket->after);
		if (bracket->inside)
			interrupt_attach(irq, &bracket->before);
	}
	sampler->period = MICROSECONDS_PER_SECOND / rate;
	sampler->last_due = clock_now();
	sampler->handler.handle = take_sample;
	interrupt_attach(RTC_IRQ, &sampler->handler);
	rtc_start_interrupts(rate);
	interrupts_restore(saved);
	return 0;
}

void sampler_stop(void)
{
	uint32_t saved = interrupts_save();

	rtc_stop_interrupts();
	interrupt_detach(RTC_IRQ, &sampler->handler);
	for (unsigned irq = 0; irq < IRQ_COUNT; irq++) {
		interrupt_detach(irq, &sampler->brackets[irq].before);
		interrupt_detach(irq, &sampler->brackets[irq].after);
	}
	interrupts_restore(saved);
	heap_free(sampler);
}
