/* Text that is made when a device is opened, as by Linux's seq_file. It is kept in a list of pages. */
#include "kern/fs/snapshot.h"

#include "kern/lib/format.h"
#include "kern/vm/heap.h"
#include "kern/vm/page.h"

struct snapshot {
	struct list pages;
	size_t size;
	bool incomplete; /* memory ran out */
};

void snapshot_append(void *context, const char *text, size_t length)
{
	struct snapshot *snapshot = context;

	while (length > 0 && !snapshot->incomplete) {
		size_t offset = snapshot->size % PAGE_SIZE, part = MIN(length, PAGE_SIZE - offset);

		if (offset == 0) {
			struct page *page = page_alloc();

			snapshot->incomplete = !page;
			if (!page)
				return;
			list_append(&snapshot->pages, &page->link);
		}
		memcpy((char *)page_data(container_of(snapshot->pages.previous, struct page, link)) + offset,
		       text, part);
		snapshot->size += part;
		text += part;
		length -= part;
	}
}

void snapshot_printf(struct snapshot *snapshot, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	format(snapshot_append, snapshot, pattern, arguments);
	va_end(arguments);
}

int snapshot_open(struct file *file, void (*write_text)(struct snapshot *snapshot))
{
	struct snapshot *snapshot = file->data = heap_alloc_zeroed(sizeof *snapshot);

	if (!snapshot)
		return -ENOMEM;
	list_init(&snapshot->pages);
	if (file->readable)
		write_text(snapshot);
	if (!snapshot->incomplete)
		return 0;
	snapshot_close(file);
	return -ENOMEM;
}

void snapshot_close(struct file *file)
{
	struct snapshot *snapshot = file->data;

	list_for_each_safe (struct page, page, &snapshot->pages, link)
		page_release(page);
	heap_free(snapshot);
}

int snapshot_read(struct file *file, void *user, size_t count)
{
	struct snapshot *snapshot = file->data;
	size_t start = MIN(file->offset, snapshot->size), end = start + MIN(count, snapshot->size - start);
	size_t page_start = 0;

	list_for_each (struct page, page, &snapshot->pages, link) {
		size_t from = MAX(start, page_start), to = MIN(end, page_start + PAGE_SIZE);

		if (from < to && copy_to_user((char *)user + (from - start),
		                              (char *)page_data(page) + from % PAGE_SIZE, to - from) < 0)
			return -EFAULT;
		page_start += PAGE_SIZE;
	}
	file->offset += end - start;
	return end - start;
}

off_t snapshot_size(struct file *file)
{
	return ((const struct snapshot *)file->data)->size;
}

int snapshot_fetch_command(char *command, size_t size, const void *user, size_t count)
{
	if (count == 0 || count >= size)
		return -EINVAL;
	if (copy_from_user(command, user, count) < 0)
		return -EFAULT;
	command[command[count - 1] == '\n' ? count - 1 : count] = '\0';
	return 0;
}

int report_open(struct file *file)
{
	return snapshot_open(file, container_of(file->device, struct report, device)->write_text);
}

const struct file_ops report_ops = {
	.open = report_open, .close = snapshot_close, .read = snapshot_read, .size = snapshot_size
};
