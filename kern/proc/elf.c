/*
 * Loading reads nothing but the headers. Each segment becomes a region, and its pages come in as they are
 * touched.
 */
#include "kern/proc/elf.h"

#include "abi/elf.h"

static bool header_is_valid(const struct elf_header *header, off_t file_size)
{
	size_t table_size = header->segment_count * sizeof(struct elf_segment),
	       room = MIN(file_size, PAGE_SIZE);

	return header->magic == ELF_MAGIC && header->type == ET_EXEC && header->machine == EM_386 &&
	       header->segment_size == sizeof(struct elf_segment) && header->segments_offset <= room &&
	       table_size <= room - header->segments_offset;
}

static bool segment_is_valid(const struct elf_segment *segment, off_t file_size)
{
	return segment->address >= USER_START &&
	       (uint64_t)segment->address + segment->memory_size <= STACK_FLOOR &&
	       segment->file_size <= segment->memory_size &&
	       (segment->file_size == 0 || ((off_t)segment->offset + segment->file_size <= file_size &&
	                                    segment->offset % PAGE_SIZE == segment->address % PAGE_SIZE));
}

static struct region region_for(const struct elf_segment *segment, struct vnode *file)
{
	struct region region = {
		.start = ROUND_DOWN(segment->address, PAGE_SIZE),
		.end = ROUND_UP(segment->address + segment->memory_size, PAGE_SIZE),
		.writable = segment->flags & PF_W,
	};

	if (segment->file_size > 0) {
		region.object = &file->object;
		region.first_index = segment->offset / PAGE_SIZE;
		/* If nothing has to read as zero, the last page can be shared whole. */
		region.file_end = segment->file_size < segment->memory_size
		                          ? segment->address + segment->file_size
		                          : region.end;
	}
	return region;
}

int elf_load(struct address_space *space, struct vnode *file, const void *first_page, struct elf_image *image)
{
	const struct elf_header *header = first_page;
	struct region *last = NULL;

	if (!header_is_valid(header, file->size))
		return -ENOEXEC;
	*image = (struct elf_image){ .entry = header->entry, .segment_count = header->segment_count };

	const struct elf_segment *segments =
	        (const void *)((const char *)first_page + header->segments_offset);
	for (const struct elf_segment *segment = segments; segment < segments + header->segment_count;
	     segment++) {
		if (segment->type == PT_INTERP) /* there are no shared libraries */
			return -ENOEXEC;
		if (segment->type != PT_LOAD || segment->memory_size == 0)
			continue;
		if (!segment_is_valid(segment, file->size))
			return -ENOEXEC;

		/* Segments come in order of address. Where two share a page, the later has it. */
		struct region region = region_for(segment, file);
		if (last && region.start < last->start)
			return -ENOEXEC;
		if (last)
			last->end = MIN(last->end, region.start);
		last = space_add_region(space, &region);
		if (!last)
			return -ENOMEM;
		if (header->segments_offset - segment->offset < segment->file_size)
			image->segments = segment->address + header->segments_offset - segment->offset;
	}
	if (!last)
		return -ENOEXEC;

	space->heap_break = last->end;
	space->heap = space_add_region(
	        space, &(struct region){ .start = last->end, .end = last->end, .writable = true });
	return space->heap ? 0 : -ENOMEM;
}
