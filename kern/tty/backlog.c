/*
 * The backlog: input that has arrived, but that there is no room to edit until a program reads.
 *
 * The simple answer to a full buffer is to stop the sender. But ^C comes down the same wire, and would then
 * wait for ever behind a paste that nobody reads. So we go on receiving, into a queue of pages.
 *
 * That queue must have a limit too. At the limit we do stop the sender, and lose nothing for as long as a
 * program keeps reading. If none does, the only way left to reach a ^C is to drop what comes before it.
 */
#include "kern/core/kstat.h"
#include "kern/tty/internal.h"
#include "kern/vm/page.h"

#define MEMORY_SHARE 8 /* all backlogs together may take one part in this many */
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

uint8_t backlog_take(struct backlog *backlog)
{
	const uint8_t *bytes = page_data(list_first(&backlog->pages, struct page, link));
	uint8_t byte = bytes[backlog->out++ % PAGE_SIZE];

	if (backlog->out == backlog->in)
		backlog_clear(backlog);
	else if (backlog->out % PAGE_SIZE == 0)
		release_first_page(backlog);
	backlog->holds_sender = false; /* somebody is reading, so the timeout starts afresh */
	return byte;
}

void backlog_clear(struct backlog *backlog)
{
	while (backlog->page_count > 0)
		release_first_page(backlog);
	backlog->in = backlog->out = backlog->newest = 0;
	backlog->holds_sender = backlog->overflowed = false;
	timer_cancel(&backlog->timeout);
}

void backlog_control_flow(struct tty *tty, bool out_of_memory)
{
	static const char warning[] = "\n[Nothing is reading this terminal, and further input is being lost. "
	                              "^C discards it all.]\n";
	struct backlog *backlog = &tty->backlog;
	/* Our own pages count twice, so we never take more than we leave for the other terminals. */
	bool full = out_of_memory || (backlog->page_count > 0 &&
	                              backlog->page_count + total_pages > page_count / MEMORY_SHARE);

	if (!full || backlog->overflowed) {
		backlog->holds_sender = false;
	} else if (!backlog->holds_sender) {
		backlog->holds_sender = true;
		timer_start(&backlog->timeout, READER_TIMEOUT_MS);
	} else if (!timer_is_pending(&backlog->timeout)) {
		backlog->overflowed = true;
		tty_emit(tty, warning, sizeof(warning) - 1);
		soft_interrupt_raise(&tty->soft);
	}
}

static void time_out(struct timer *timer)
{
	soft_interrupt_raise(&container_of(timer, struct tty, backlog.timeout)->soft);
}

void backlog_init(struct backlog *backlog)
{
	list_init(&backlog->pages);
	timer_init(&backlog->timeout, time_out);
}
