/*
 * A buffer is a ring of pages, each allocated when it is first written and freed when it has been consumed.
 * All buffers together are limited to a share of memory. Beyond that each may still have its first two pages,
 * so that every connection keeps moving however much the others are hoarding.
 */
#include "kern/net/buffer.h"

#include "arch/x86/user.h"
#include "kern/core/kstat.h"
#include "kern/lib/string.h"
#include "kern/vm/page.h"

#define GUARANTEED_PAGES 2

typedef uint16_t record_length;

KNOB(share, "net.memory_percent", 12, 1, 50, "share of memory for network buffers");
GAUGE(pages_held, "net.pages", "pages in network buffers");
COUNTER(refusals, "net.pages_refused", "pages that a network buffer could not have");

bool buffers_are_scarce(void)
{
	return pages_held * 100 >= pages_total * share;
}

static unsigned slot_of(uint32_t position)
{
	return position / PAGE_SIZE % BUFFER_PAGES;
}

/* How many of `length` bytes from `position` lie in one page. */
static size_t part_at(uint32_t position, size_t length)
{
	return MIN(length, PAGE_SIZE - position % PAGE_SIZE);
}

static char *byte_at(const struct buffer *buffer, uint32_t position)
{
	return buffer->pages[slot_of(position)] + position % PAGE_SIZE;
}

static bool provide_page(struct buffer *buffer, uint32_t position)
{
	if (buffer->pages[slot_of(position)])
		return true;

	/* Data that came early must not use up the pages for what the reader is waiting for. */
	bool is_first = position - ROUND_DOWN(buffer->start, PAGE_SIZE) < GUARANTEED_PAGES * PAGE_SIZE;
	const struct page *page =
	        is_first || buffer->unlimited || !buffers_are_scarce() ? page_alloc_for_user() : NULL;
	if (!page) {
		refusals++;
		return false;
	}
	buffer->pages[slot_of(position)] = page_data(page);
	buffer->page_count++;
	pages_held++;
	return true;
}

static void free_page(struct buffer *buffer, uint32_t position)
{
	char **page = &buffer->pages[slot_of(position)];

	if (*page) {
		page_release(page_containing(*page));
		*page = NULL;
		buffer->page_count--;
		pages_held--;
	}
}

static void free_if_unused(struct buffer *buffer)
{
	if (buffer->start == buffer->end && buffer->pins == 0)
		for (uint32_t position = buffer->start; buffer->page_count > 0; position += PAGE_SIZE)
			free_page(buffer, position);
}

bool buffer_store(struct buffer *buffer, uint32_t position, const void *data, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		if (!provide_page(buffer, position + done)) {
			free_if_unused(buffer);
			return false;
		}
		part = part_at(position + done, length - done);
		memcpy(byte_at(buffer, position + done), (const char *)data + done, part);
	}
	return true;
}

void buffer_fetch(const struct buffer *buffer, uint32_t position, void *data, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		part = part_at(position + done, length - done);
		memcpy((char *)data + done, byte_at(buffer, position + done), part);
	}
}

void buffer_consume(struct buffer *buffer, size_t length)
{
	uint32_t page = ROUND_DOWN(buffer->start, PAGE_SIZE);

	buffer->start += length;
	for (; page != ROUND_DOWN(buffer->start, PAGE_SIZE); page += PAGE_SIZE)
		free_page(buffer, page);
	free_if_unused(buffer);
}

void buffer_clear(struct buffer *buffer)
{
	buffer->pins = 0;
	buffer_consume(buffer, buffer_length(buffer));
}

int buffer_append_from_user(struct buffer *buffer, const void *user, size_t length)
{
	size_t done = 0;
	int error = 0;

	buffer->pins++; /* while a copy sleeps, all that came before may be consumed */
	while (!error && done < length && provide_page(buffer, buffer->end)) {
		size_t part = part_at(buffer->end, length - done);

		error = copy_from_user(byte_at(buffer, buffer->end), (const char *)user + done, part);
		if (!error) {
			buffer->end += part;
			done += part;
		}
	}
	buffer->pins--;
	free_if_unused(buffer);
	return done ? (int)done : error;
}

int buffer_fetch_to_user(const struct buffer *buffer, uint32_t position, void *user, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		part = part_at(position + done, length - done);
		if (copy_to_user((char *)user + done, byte_at(buffer, position + done), part) < 0)
			return -EFAULT;
	}
	return 0;
}

bool buffer_add_record(struct buffer *buffer, const void *head, size_t head_length, const void *body,
                       size_t body_length)
{
	record_length length = head_length + body_length;
	uint32_t at = buffer->end + sizeof length;

	if (sizeof length + length > BUFFER_CAPACITY - buffer_length(buffer) ||
	    !buffer_store(buffer, buffer->end, &length, sizeof length) ||
	    !buffer_store(buffer, at, head, head_length) ||
	    !buffer_store(buffer, at + head_length, body, body_length))
		return false;
	buffer->end = at + length;
	return true;
}

size_t buffer_first_record(const struct buffer *buffer, uint32_t *position)
{
	record_length length;

	buffer_fetch(buffer, buffer->start, &length, sizeof length);
	*position = buffer->start + sizeof length;
	return length;
}

void buffer_drop_record(struct buffer *buffer)
{
	uint32_t position;

	buffer_consume(buffer, sizeof(record_length) + buffer_first_record(buffer, &position));
}
