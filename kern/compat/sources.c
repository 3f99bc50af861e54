/*
 * A mapped file's pages are the cache's own, so mappings, read() and write() always agree.
 *
 * A shared page is mapped writable only while it is dirty. The first store faults; the page is then given a
 * place on the disk and marked dirty, as by write(). When the cache starts to write it back, it is
 * write-protected again. So sync, fsync and the flusher need to know nothing about mappings.
 */
#include "kern/compat/sources.h"

#include "kern/fs/permission.h"
#include "kern/io/flusher.h"
#include "kern/lib/string.h"
#include "kern/vm/heap.h"

struct file_source {
	struct page_source source;
	struct file *file;
};

/* A task that wants a vnode's lock in the middle of a page fault. */
struct stalled_fault {
	struct list link;
	const struct task *task;
	const struct sleep_lock *lock;
};

static struct list stalled_faults = LIST_INIT(stalled_faults);

/* Whether the holder is the current task, or cannot go on until the current task does. */
static bool waits_for_us(const struct task *holder)
{
	if (holder == current)
		return true;
	list_for_each (struct stalled_fault, fault, &stalled_faults, link)
		if (fault->task == holder)
			return fault->lock->holder && waits_for_us(fault->lock->holder);
	return false;
}

/*
 * read() may fault while it holds a file's lock: this file's, or one that this file's holder is waiting for
 * in the same way. Such a holder is only copying out, and stays put until we finish, so we borrow its lock.
 */
static bool lock_or_borrow(struct sleep_lock *lock)
{
	struct stalled_fault fault = { .task = current, .lock = lock };

	while (lock->holder) {
		if (waits_for_us(lock->holder))
			return false;
		list_append(&stalled_faults, &fault.link);
		wait_on(&lock->queue);
		list_remove(&fault.link);
	}
	sleep_lock_acquire(lock);
	return true;
}

static int fill_hole(struct vnode *vnode, const struct page *page, off_t offset)
{
	bool locked = lock_or_borrow(&vnode->lock);
	int error = page->object && !page->sector && offset < vnode->size
	                    ? vnode->ops->fill_hole(vnode, offset)
	                    : 0;

	if (locked)
		vnode_unlock(vnode);
	return error;
}

/* The file may be truncated during any sleep, so everything is checked again after the last. */
static int get_file_page(struct page_source *source, uint32_t index, bool write, struct page **found)
{
	struct vnode *vnode = source_file(source)->vnode;
	off_t offset = (off_t)index << PAGE_SHIFT;
	int error = 0;

	if (write)
		flusher_throttle();
	while (!error && offset < vnode->size && !(write && is_read_only(vnode))) {
		struct page *page = cache_find(&vnode->object, index);

		if (!page && (error = cache_read(&vnode->object, index, 1, &page)))
			break;
		if (write && !page->sector)
			error = fill_hole(vnode, page, offset);
		if (!error && page->object && offset < vnode->size) {
			if (write) {
				cache_mark_dirty(page, 0, MIN(vnode->size - offset, PAGE_SIZE));
				vnode_mark_modified(vnode);
			}
			*found = page;
			return 0;
		}
		page_release(page);
	}
	return error == -ENOMEM ? error : -EIO; /* past the end, or the disk is full or failing: SIGBUS */
}

static void destroy_file_source(struct page_source *source)
{
	struct file *file = source_file(source);
	struct vnode *vnode = file->vnode;

	if (--vnode->object.mappers == 0) {
		vnode_lock(vnode);
		cache_zero_tail(&vnode->object, vnode->size);
		vnode_unlock(vnode);
	}
	file_release(file);
	heap_free(source);
}

struct page_source *file_source_create(struct file *file)
{
	struct file_source *made = heap_alloc(sizeof *made);

	if (!made)
		return NULL;
	*made = (struct file_source){ { 1, file->writable, get_file_page, destroy_file_source }, file };
	file->references++;
	file->vnode->object.mappers++;
	vnode_mark_accessed(file->vnode);
	return &made->source;
}

struct file *source_file(const struct page_source *source)
{
	return source->get_page == get_file_page ? container_of(source, struct file_source, source)->file
	                                         : NULL;
}

#define PAGES_PER_LIST (PAGE_SIZE / sizeof(struct page *))

/* Like a page directory: its pages, and the pages that list them, are found when first touched. */
struct zero_source {
	struct page_source source;
	uint32_t list_count;
	struct page *lists[];
};

static bool provide_zeros(struct page **slot)
{
	if (!*slot && (*slot = page_alloc_for_user()))
		memset(page_data(*slot), 0, PAGE_SIZE);
	return *slot;
}

static int get_zero_page(struct page_source *source, uint32_t index, bool write, struct page **found)
{
	struct page **list = &container_of(source, struct zero_source, source)->lists[index / PAGES_PER_LIST];

	(void)write;
	if (!provide_zeros(list))
		return -ENOMEM;

	struct page **slot = (struct page **)page_data(*list) + index % PAGES_PER_LIST;
	if (!provide_zeros(slot))
		return -ENOMEM;
	page_hold(*found = *slot);
	return 0;
}

static void destroy_zero_source(struct page_source *source)
{
	struct zero_source *zeros = container_of(source, struct zero_source, source);

	for (uint32_t list = 0; list < zeros->list_count; list++) {
		if (!zeros->lists[list])
			continue;

		struct page **pages = page_data(zeros->lists[list]);
		for (unsigned i = 0; i < PAGES_PER_LIST; i++)
			if (pages[i])
				page_release(pages[i]);
		page_release(zeros->lists[list]);
	}
	heap_free(zeros);
}

struct page_source *zero_source_create(uint32_t pages)
{
	uint32_t list_count = ROUND_UP(pages, PAGES_PER_LIST) / PAGES_PER_LIST;
	struct zero_source *made = heap_alloc_zeroed(sizeof *made + list_count * sizeof(struct page *));

	if (!made)
		return NULL;
	made->source = (struct page_source){ 1, true, get_zero_page, destroy_zero_source };
	made->list_count = list_count;
	return &made->source;
}
