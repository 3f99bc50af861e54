/* The open file table: making and destroying open files of every kind. */
#include "kern/fs/file.h"

#include "kern/core/kstat.h"
#include "kern/fs/vnode.h"
#include "kern/vm/heap.h"

GAUGE(open_files, "file.open", "open files");

struct file *file_create(const struct file_ops *ops, int flags)
{
	struct file *file = heap_alloc(sizeof *file);
	int access = flags & O_ACCMODE;

	if (!file)
		return NULL;
	*file = (struct file){ .ops = ops, .references = 1, .flags = flags };
	file->readable = access == O_RDONLY || access == O_RDWR;
	file->writable = access == O_WRONLY || access == O_RDWR;
	open_files++;
	return file;
}

void file_destroy(struct file *file)
{
	if (file->ops && file->ops->close)
		file->ops->close(file);
	if (file->vnode)
		vnode_release(file->vnode);
	open_files--;
	heap_free(file);
}
