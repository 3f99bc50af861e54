/* System calls that map memory and files. regions.c does the editing, and sources.c finds the pages. */
#include "abi/mman.h"
#include "kern/compat/regions.h"
#include "kern/compat/sources.h"
#include "kern/fs/descriptor.h"
#include "kern/fs/mount.h"
#include "kern/fs/regular.h"
#include "kern/sys/syscalls.h"

#define ZERO_DEVICE makedev(1, 5)

static bool fits_below(uintptr_t address, size_t length, uintptr_t limit)
{
	return length <= limit && address <= limit - length;
}

static int check_file(const struct file *file, int protection, bool shared)
{
	if (!file->readable || (shared && (protection & PROT_WRITE) && !file->writable))
		return -EACCES;
	if (file->ops != &regular_file_ops)
		return file->vnode && S_ISCHR(file->vnode->mode) && file->vnode->device == ZERO_DEVICE
		               ? 0
		               : -ENODEV;
	return (protection & PROT_EXEC) && (file->vnode->mount->flags & MS_NOEXEC) ? -EPERM : 0;
}

static int place(struct region *region, uintptr_t address, size_t length, int flags)
{
	if (length > STACK_FLOOR)
		return -ENOMEM;
	length = ROUND_UP(length, PAGE_SIZE);
	if (!(flags & MAP_FIXED)) {
		if (!(address = regions_find_room(ROUND_DOWN(address, PAGE_SIZE), length)))
			return -ENOMEM;
	} else if (!fits_below(address, length, STACK_FLOOR)) {
		return -ENOMEM;
	} else if (address % PAGE_SIZE != 0) {
		return -EINVAL;
	} else if (address < USER_START) {
		return -EPERM;
	}
	region->start = address;
	region->end = address + length;
	return 0;
}

/* `file` is null for pages of zeros. */
static int attach_source(struct region *region, struct file *file, uint32_t page_offset, int flags)
{
	uint32_t pages = (region->end - region->start) / PAGE_SIZE;

	if (file) {
		if (page_offset > UINT32_MAX - pages)
			return -EOVERFLOW;
		region->object = &file->vnode->object;
		region->first_index = page_offset;
		region->source = file_source_create(file);
	} else if (region->writable && pages > pages_total && !(flags & MAP_NORESERVE)) {
		return -ENOMEM; /* as for the heap: with no swap, a sure mistake */
	} else if (region->shared) {
		region->source = zero_source_create(pages);
	} else {
		return 0;
	}
	return region->source ? 0 : -ENOMEM;
}

int sys_mmap2(uintptr_t address, size_t length, int protection, int flags, int fd, uint32_t page_offset)
{
	struct file *file = NULL;
	struct region region = { .writable = protection & PROT_WRITE,
		                 .inaccessible = protection == PROT_NONE,
		                 .shared = (flags & MAP_TYPE) == MAP_SHARED };

	if (!(flags & MAP_ANONYMOUS) && !(file = descriptor_file(fd)))
		return -EBADF;
	if (length == 0 || (!region.shared && (flags & MAP_TYPE) != MAP_PRIVATE))
		return -EINVAL;

	int error = place(&region, address, length, flags);
	if (!error && file)
		error = check_file(file, protection, region.shared);
	if (!error)
		error = attach_source(&region, file && S_ISREG(file->vnode->mode) ? file : NULL, page_offset,
		                      flags);
	if (!error)
		error = regions_replace(&region);
	page_source_release(region.source);
	return error ? error : (int)region.start;
}

int sys_munmap(uintptr_t address, size_t length)
{
	if (address % PAGE_SIZE != 0 || length == 0 || !fits_below(address, length, STACK_FLOOR))
		return -EINVAL;
	return regions_remove(address, address + ROUND_UP(length, PAGE_SIZE));
}

/* Gets the end of a range, all of which must be mapped. */
static int check_range(uintptr_t address, size_t length, uintptr_t *end)
{
	if (address % PAGE_SIZE != 0)
		return -EINVAL;
	*end = address + ROUND_UP(length, PAGE_SIZE);
	return length == 0 || (fits_below(address, length, USER_END) && regions_cover(address, *end))
	               ? 0
	               : -ENOMEM;
}

int sys_mprotect(uintptr_t address, size_t length, int protection)
{
	uintptr_t end;
	int error = (protection & ~(PROT_READ | PROT_WRITE | PROT_EXEC)) ? -EINVAL
	                                                                 : check_range(address, length, &end);

	if (error || length == 0)
		return error;
	if (end > STACK_FLOOR && !(protection & PROT_WRITE)) /* the stack is always writable */
		return -EACCES;
	return regions_protect(address, MIN(end, STACK_FLOOR), protection);
}

/* Mappings are the cache itself, so only MS_SYNC has anything to do. */
int sys_msync(uintptr_t address, size_t length, int flags)
{
	uintptr_t end;

	if ((flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC)) || ((flags & MS_ASYNC) && (flags & MS_SYNC)))
		return -EINVAL;

	int error = check_range(address, length, &end);
	if (error || !(flags & MS_SYNC))
		return error;
	list_for_each (struct region, region, &current->space->regions, link) {
		if (!error && region->shared && region->object && region_overlaps(region, address, end)) {
			struct file *file = source_file(region->source);

			error = file->ops->sync(file);
		}
	}
	return error;
}
