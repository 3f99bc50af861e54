/* Handing interrupts to their drivers. */
#include "kern/core/interrupt.h"

#include "arch/x86/pic.h"
#include "arch/x86/pit.h"
#include "kern/core/kstat.h"
#include "kern/core/random.h"
#include "kern/core/scheduler.h"

COUNTER(device_interrupts, "interrupt.device", "interrupts other than the clock's");
COUNTER(spurious_interrupts, "interrupt.spurious", "interrupts that no device had asked for");
COUNTER(soft_interrupts, "interrupt.soft", "soft interrupts run");

enum cpu_mode interrupted_mode;
bool in_interrupt;

static struct interrupt_handler *handlers[IRQ_COUNT];
static struct soft_interrupt *first_pending, **last_pending = &first_pending;

void interrupt_attach(unsigned irq, struct interrupt_handler *handler)
{
	uint32_t saved = interrupts_save();

	handler->next = handlers[irq];
	handlers[irq] = handler;
	pic_unmask(irq);
	interrupts_restore(saved);
}

const struct interrupt_handler *interrupt_follow(unsigned irq, struct interrupt_handler *handler)
{
	struct interrupt_handler *last = handlers[irq];

	while (last && last->next)
		last = last->next;
	handler->next = NULL;
	if (last)
		last->next = handler;
	return last;
}

void interrupt_detach(unsigned irq, const struct interrupt_handler *handler)
{
	struct interrupt_handler **link = &handlers[irq];

	while (*link && *link != handler)
		link = &(*link)->next;
	if (*link)
		*link = handler->next;
}

void interrupt_dispatch(unsigned irq, bool from_user)
{
	bool in_soft_interrupt = in_interrupt;

	if (pic_dismiss_spurious(irq)) {
		spurious_interrupts++;
		return;
	}
	if (irq != PIT_IRQ) {
		device_interrupts++;
		random_stir(cpu.has_tsc ? tsc_read() : pit_elapsed());
	}

	interrupted_mode = from_user ? MODE_USER : in_soft_interrupt ? MODE_INTERRUPT : MODE_SYSTEM;
	in_interrupt = true;
	for (struct interrupt_handler *handler = handlers[irq]; handler; handler = handler->next)
		handler->handle(handler);
	in_interrupt = in_soft_interrupt;
	pic_acknowledge(irq);
}

void soft_interrupt_raise(struct soft_interrupt *soft)
{
	uint32_t saved = interrupts_save();

	if (!soft->pending) {
		soft->pending = true;
		soft->next = NULL;
		*last_pending = soft;
		last_pending = &soft->next;
		attention_needed = true;
	}
	interrupts_restore(saved);
}

void soft_interrupts_run(void)
{
	while (first_pending) {
		struct soft_interrupt *soft = first_pending;

		first_pending = soft->next;
		if (!first_pending)
			last_pending = &first_pending;
		soft->pending = false;
		soft_interrupts++;

		in_interrupt = true;
		interrupts_enable();
		soft->run(soft);
		interrupts_disable();
		in_interrupt = false;
	}
}
