/*
 * Loading an ELF program reads nothing but its headers. Each segment is mapped as by a private mmap() of the
 * file, and demand paging brings its pages in as they are touched.
 */
#include "kern/proc/exec.h"

#include "abi/elf.h"
#include "kern/core/log.h"

/* ENOEXEC cannot say why, so the log does. */
static int refuse(const char *reason)
{
	log_printf("exec: %s\n", reason);
	return -ENOEXEC;
}

/* These two return what is wrong, or null. */
static const char *header_problem(const struct elf_header *header, off_t file_size)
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

static const char *segment_problem(const struct elf_segment *segment, off_t file_size)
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

/*
 * Maps the part of a segment that is in the file. The rest of it, the bss, is zeros: first the remainder of
 * the last page from the file, and then anonymous memory. Where two segments share a page, the later has it.
 */
static int map_segment(struct exec *exec, const struct elf_segment *segment)
{
	uintptr_t file_end = segment->address + segment->file_size;
	struct region region = anonymous_region(ROUND_DOWN(segment->address, PAGE_SIZE),
	                                        ROUND_UP(segment->address + segment->memory_size, PAGE_SIZE),
	                                        segment->flags & PF_W ? PROTECT_WRITE : PROTECT_READ);

	exec->space->heap_start = exec->space->heap_break = MAX(exec->space->heap_break, region.end);
	if (segment->file_size > 0) {
		struct region contents = { .start = region.start,
			                   .end = ROUND_UP(file_end, PAGE_SIZE),
			                   .object = vnode_object(exec->program),
			                   .first_index = segment->offset / PAGE_SIZE,
			                   .protection = region.protection,
			                   .bss_start =
			                           segment->file_size < segment->memory_size ? file_end : 0 };

		if (space_map(exec->space, &contents) < 0)
			return -ENOMEM;
		region.start = contents.end;
	}
	return region.start < region.end ? space_map(exec->space, &region) : 0;
}

int elf_load(struct exec *exec, const void *first_page)
{
	const struct elf_header *header = first_page;
	uintptr_t previous = 0; /* the page at which the last segment started */
	const char *problem;

	if (header->magic != ELF_MAGIC) /* it may be a script, which a shell will now run by itself */
		return -ENOEXEC;
	if ((problem = header_problem(header, exec->program->size)))
		return refuse(problem);
	exec->entry = header->entry;
	exec->segment_count = header->segment_count;

	const struct elf_segment *segment =
	        (const void *)((const char *)first_page + header->segments_offset);
	for (unsigned left = header->segment_count; left > 0; left--, segment++) {
		if (segment->type == PT_INTERP)
			return refuse("the program needs shared libraries; link with -static");
		if (segment->type != PT_LOAD || segment->memory_size == 0)
			continue;
		if ((problem = segment_problem(segment, exec->program->size)))
			return refuse(problem);
		if (segment->address < previous)
			return refuse("the segments are out of order");
		previous = ROUND_DOWN(segment->address, PAGE_SIZE);
		if (map_segment(exec, segment) < 0)
			return -ENOMEM;
		/* If the table of segments lies within this one, the program can find it there. */
		if (header->segments_offset - segment->offset < segment->file_size)
			exec->segments = segment->address + header->segments_offset - segment->offset;
	}
	return previous ? 0 : refuse("the program has no segments");
}
