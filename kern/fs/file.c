/* Open files of every kind. */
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
	*file = (struct file){
		.ops = ops,
		.references = 1,
		.flags = flags,
		.readable = access == O_RDONLY || access == O_RDWR,
		.writable = access == O_WRONLY || access == O_RDWR,
	};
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

off_t file_seek(struct file *file, off_t offset, int whence, off_t limit)
{
	off_t base = 0;

	if (whence < SEEK_SET || whence > SEEK_END)
		return -EINVAL;
	if (!file->ops->size)
		return file->ops->ignores_seeks ? 0 : -ESPIPE;
	if (whence == SEEK_CUR)
		base = file->offset;
	else if (whence == SEEK_END)
		base = file->ops->size(file);

	if (__builtin_add_overflow(base, offset, &offset) || offset < 0)
		return -EINVAL;
	if (offset > limit)
		return -EOVERFLOW;
	return file->offset = offset;
}
