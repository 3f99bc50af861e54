/*
 * Socket buffers. Each is a circular array of pages, each allocated when it is first written and freed when
 * it has been consumed. All buffers together are limited to a share of memory. Beyond that share each may
 * still have its first two pages, so that every connection keeps moving however much the others hold.
 *
 * When memory has run out, even those two cannot be allocated. So a buffer that must keep moving reserves
 * pages beforehand, and keeps them as spares while it is not using them.
 */
#include "kern/net/buffer.h"

#include "kern/core/kstat.h"
#include "kern/fs/file.h"
#include "kern/lib/string.h"
#include "kern/vm/page.h"
#include "kern/vm/pressure.h"

#define GUARANTEED_PAGES 2

typedef uint16_t record_length;

KNOB(share, "net.memory_percent", 12, 1, 50, "share of memory for network buffers");
GAUGE(pages_held, "net.pages", "pages in network buffers");
COUNTER(refusals, "net.pages_refused", "pages that a network buffer could not have");

bool buffers_are_scarce(void)
{
	return pages_held * 100 >= pages_total * share || memory_is_low();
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

static char *new_page(void)
{
	char *page = stream_page_alloc();

	pages_held += page != NULL;
	return page;
}

/* Spare pages are chained through their first word. */
static char *take_spare(struct buffer *buffer)
{
	void **page = buffer->spares;

	buffer->spares = *page;
	buffer->spare_count--;
	return (char *)page;
}

static void keep_or_free(struct buffer *buffer, void *page)
{
	if (buffer->spare_count < buffer->reserved) {
		*(void **)page = buffer->spares;
		buffer->spares = page;
		buffer->spare_count++;
	} else {
		stream_page_free(page);
		pages_held--;
	}
}

bool buffer_reserve(struct buffer *buffer, unsigned pages)
{
	buffer->reserved = pages;
	while (buffer->spare_count > pages)
		keep_or_free(buffer, take_spare(buffer));
	for (char *page; buffer->spare_count < pages && (page = new_page());)
		keep_or_free(buffer, page);
	return buffer->spare_count == pages;
}

size_t buffer_limit(const struct buffer *buffer)
{
	if (!buffers_are_scarce())
		return BUFFER_CAPACITY;
	if (!memory_is_exhausted())
		return PAGE_SIZE; /* which, wherever it starts, lies within the guaranteed pages */
	return buffer->reserved > 0 ? part_at(buffer->start, PAGE_SIZE) : 0;
}

/* Makes sure that there is a page for `position`. Returns false if the buffer may not have one now. */
static bool provide_page(struct buffer *buffer, uint32_t position)
{
	char **page = &buffer->pages[slot_of(position)];

	if (*page)
		return true;

	/*
	 * The reserve and the guarantee are only for the first pages. If out-of-order data could use them up,
	 * there would be no page for the data that the reader is waiting for.
	 */
	unsigned rank = (position - ROUND_DOWN(buffer->start, PAGE_SIZE)) / PAGE_SIZE;
	if (rank < buffer->reserved && buffer->spare_count > 0)
		*page = take_spare(buffer);
	else if (rank < GUARANTEED_PAGES || buffer->unlimited || !buffers_are_scarce())
		*page = new_page();
	if (*page)
		buffer->page_count++;
	else
		refusals++;
	return *page;
}

static void free_page(struct buffer *buffer, uint32_t position)
{
	char **page = &buffer->pages[slot_of(position)];

	if (*page) {
		keep_or_free(buffer, *page);
		*page = NULL;
		buffer->page_count--;
	}
}

static void free_if_unused(struct buffer *buffer)
{
	if (buffer->start == buffer->end && buffer->pins == 0)
		for (uint32_t position = buffer->start; buffer->page_count > 0; position += PAGE_SIZE)
			free_page(buffer, position);
}

size_t buffer_store(struct buffer *buffer, uint32_t position, const void *data, size_t length)
{
	size_t done = 0;

	for (size_t part; done < length && provide_page(buffer, position + done); done += part) {
		part = part_at(position + done, length - done);
		memcpy(byte_at(buffer, position + done), (const char *)data + done, part);
	}
	return done;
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

int buffer_append_from_user(struct buffer *buffer, struct uio *uio, size_t length)
{
	size_t done = 0;
	int error = 0;

	buffer->pins++; /* while a copy sleeps, the buffer may become empty, and must keep its page */
	while (!error && done < length && provide_page(buffer, buffer->end)) {
		size_t part = part_at(buffer->end, length - done);

		error = uio_copy(uio, byte_at(buffer, buffer->end), part, false);
		if (!error) {
			buffer->end += part;
			done += part;
		}
	}
	buffer->pins--;
	free_if_unused(buffer);
	return done ? (int)done : error;
}

int buffer_fetch_to_user(const struct buffer *buffer, uint32_t position, struct uio *uio, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		part = part_at(position + done, length - done);
		if (uio_copy(uio, byte_at(buffer, position + done), part, true) < 0)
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
	    buffer_store(buffer, buffer->end, &length, sizeof length) < sizeof length ||
	    buffer_store(buffer, at, head, head_length) < head_length ||
	    buffer_store(buffer, at + head_length, body, body_length) < body_length) {
		free_if_unused(buffer);
		return false;
	}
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
	if (buffer_length(buffer) == 0) /* a record that starts a page spans the fewest pages */
		buffer->start = buffer->end = 0;
}
