/*
 * The backlog: a FIFO queue, in pages, of input that has arrived while the input queue is full.
 *
 * The simple answer to a full buffer is to stop the sender. But ^C comes down the same wire, and would then
 * wait for ever behind a paste that nobody reads. So we go on receiving, into the backlog.
 *
 * That must have a limit too. At the limit we do stop the sender (flow control), and lose nothing while a
 * program keeps reading. If none does, the only way left to reach a ^C is to drop what comes before it.
 */
#include "kern/core/kstat.h"
#include "kern/tty/internal.h"
#include "kern/vm/page.h"

#define MEMORY_SHARE 8 /* all backlogs together may take this fraction of memory: 1/8 */
#define READER_TIMEOUT_MS 10000

GAUGE(total_pages, "tty.backlog_pages", "pages of terminals' input that wait for a program to read");
COUNTER(dropped_bytes, "tty.dropped", "bytes of input dropped because a full backlog was not being read");

static void release_first_page(struct backlog *backlog)
{
	struct page *page = list_first(&backlog->pages, struct page, link);

	list_remove(&page->link);
	page_release(page);
	backlog->page_count--;
	total_pages--;
}

/* Returns false if there is no memory for the byte. */
bool backlog_add(struct backlog *backlog, uint8_t byte)
{
	if (backlog->overflowed) {
		dropped_bytes++;
		return true;
	}
	if (backlog->in % PAGE_SIZE == 0) {
		struct page *page = page_alloc_for_user();

		if (!page)
			return false;
		list_append(&backlog->pages, &page->link);
		backlog->page_count++;
		total_pages++;
	}

	uint8_t *bytes = page_data(container_of(backlog->pages.previous, struct page, link));
	bytes[backlog->in++ % PAGE_SIZE] = backlog->newest = byte;
	return true;
}

/* Removes the oldest byte. There must be one: page_count is 0 exactly when there is none. */
uint8_t backlog_take(struct backlog *backlog)
{
	const uint8_t *bytes = page_data(list_first(&backlog->pages, struct page, link));
	uint8_t byte = bytes[backlog->out++ % PAGE_SIZE];

	if (backlog->out == backlog->in)
		backlog_clear(backlog);
	else if (backlog->out % PAGE_SIZE == 0)
		release_first_page(backlog);
	backlog->throttled = false; /* somebody is reading, so the timeout starts afresh */
	return byte;
}

void backlog_clear(struct backlog *backlog)
{
	while (backlog->page_count > 0)
		release_first_page(backlog);
	backlog->in = backlog->out = backlog->newest = 0;
	backlog->throttled = backlog->overflowed = false;
	timer_cancel(&backlog->timeout);
}

/* After bytes were added or taken: decides whether to accept input, to stop the sender, or to drop input. */
void backlog_control_flow(struct tty *tty, bool out_of_memory)
{
	static const char warning[] = "\n[Nothing is reading this terminal, and further input is being lost. "
	                              "^C discards it all.]\n";
	struct backlog *backlog = &tty->backlog;
	/*
	 * This backlog's pages are counted twice, so it never takes more than it leaves for other terminals.
	 */
	bool full = out_of_memory || (backlog->page_count > 0 &&
	                              backlog->page_count + total_pages > page_count / MEMORY_SHARE);

	if (!full || backlog->overflowed) {
		backlog->throttled = false;
	} else if (!backlog->throttled) {
		backlog->throttled = true;
		timer_start(&backlog->timeout, READER_TIMEOUT_MS);
	} else if (!timer_is_pending(&backlog->timeout)) {
		backlog->overflowed = true;
		tty_emit(tty, warning, sizeof(warning) - 1);
		soft_interrupt_raise(&tty->soft);
	}
}

/* A timer runs in an interrupt, so it leaves the decision to the soft interrupt. */
static void time_out(struct timer *timer)
{
	soft_interrupt_raise(&container_of(timer, struct tty, backlog.timeout)->soft);
}

void backlog_init(struct backlog *backlog)
{
	list_init(&backlog->pages);
	timer_init(&backlog->timeout, time_out);
}
