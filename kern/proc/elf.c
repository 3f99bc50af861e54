/*
 * Loading reads nothing but the headers. Each segment becomes a region, and its pages come in as they are
 * touched.
 */
#include "kern/proc/elf.h"

#include "abi/elf.h"
#include "kern/core/log.h"

/* ENOEXEC cannot say why, so the log does. */
static int refuse(const char *reason)
{
	log_printf("exec: %s\n", reason);
	return -ENOEXEC;
}

/* These two return what is wrong, or null. */
static const char *header_fault(const struct elf_header *header, off_t file_size)
{
	size_t table_size = header->segment_count * sizeof(struct elf_segment),
	       room = MIN(file_size, PAGE_SIZE);

	if (header->machine != EM_386)
		return "the program is not for the i386";
	if (header->type != ET_EXEC)
		return "the file is not a program with fixed addresses; link with -static -no-pie";
	if (header->segment_size != sizeof(struct elf_segment) || header->segments_offset > room ||
	    table_size > room - header->segments_offset || header->segments_offset % sizeof(uint32_t))
		return "the table of segments is damaged, or not in the first page";
	return NULL;
}

static const char *segment_fault(const struct elf_segment *segment, off_t file_size)
{
	if (segment->address < USER_START || (uint64_t)segment->address + segment->memory_size > STACK_FLOOR)
		return "a segment lies outside a program's addresses";
	if (segment->file_size > segment->memory_size)
		return "a segment is larger in the file than in memory";
	if (segment->file_size > 0 && (off_t)segment->offset + segment->file_size > file_size)
		return "a segment goes past the end of the file";
	if (segment->file_size > 0 && segment->offset % PAGE_SIZE != segment->address % PAGE_SIZE)
		return "a segment is misaligned";
	return NULL;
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
	const char *fault;

	if (header->magic != ELF_MAGIC) /* it may be a script, which a shell will now run by itself */
		return -ENOEXEC;
	if ((fault = header_fault(header, file->size)))
		return refuse(fault);
	*image = (struct elf_image){ .entry = header->entry, .segment_count = header->segment_count };

	const struct elf_segment *segments =
	        (const void *)((const char *)first_page + header->segments_offset);
	for (const struct elf_segment *segment = segments; segment < segments + header->segment_count;
	     segment++) {
		if (segment->type == PT_INTERP)
			return refuse("the program needs shared libraries; link with -static");
		if (segment->type != PT_LOAD || segment->memory_size == 0)
			continue;
		if ((fault = segment_fault(segment, file->size)))
			return refuse(fault);

		/* Segments come in order of address. Where two share a page, the later has it. */
		struct region region = region_for(segment, file);
		if (last && region.start < last->start)
			return refuse("the segments are out of order");
		if (last)
			last->end = MIN(last->end, region.start);
		last = space_add_region(space, &region);
		if (!last)
			return -ENOMEM;
		if (header->segments_offset - segment->offset < segment->file_size)
			image->segments = segment->address + header->segments_offset - segment->offset;
	}
	if (!last)
		return refuse("the program has no segments");

	space->heap_break = last->end;
	space->heap = space_add_region(
	        space, &(struct region){ .start = last->end, .end = last->end, .writable = true });
	return space->heap ? 0 : -ENOMEM;
}
