/*
 * Feeds the kernel's ELF loader and partition reader seeded mutations of sound input, under sanitizers:
 * `mutations PROGRAM COUNT`. What they accept must be safe, and what they refuse must be logged with a cause.
 */
#include "abi/elf.h"
#include "kern/core/log.h"
#include "kern/io/disk.h"
#include "kern/lib/string.h"
#include "kern/proc/exec.h"

/* The host's headers would clash with the kernel's types. */
int vprintf(const char *pattern, va_list arguments);
int open(const char *path, int flags, ...);
int read(int fd, void *buffer, size_t size);
int atoi(const char *text);
NORETURN void exit(int status);

#define TABLE_OFFSET 446
#define DRIVE_SECTORS 10000
#define PROGRAM_SIZE MB
#define MUTATED_ELF_BYTES 180 /* the header, and four segments */

static uint64_t state;
static unsigned lines_logged;

static uint32_t below(uint32_t limit)
{
	state = state * 6364136223846793005u + 1442695040888963407u;
	return (state >> 32) * limit >> 32;
}

static void mutate(uint8_t *bytes, size_t size)
{
	static const uint32_t edges[] = { 0, 1, PAGE_SIZE, 0x7fffffff, USER_END, -PAGE_SIZE, -1 };

	for (int left = 1 + below(4); left > 0; left--) {
		if (below(2))
			bytes[below(size)] ^= 1 << below(8);
		else
			memcpy(bytes + below(size / 4) * 4, &edges[below(ARRAY_SIZE(edges))], sizeof *edges);
	}
}

void log_printf(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	vprintf(pattern, arguments);
	va_end(arguments);
	lines_logged++;
}

void assertion_failed(const char *file, int line, const char *condition)
{
	log_printf("%s:%d: failed: %s\n", file, line, condition);
	exit(1);
}

const struct pager vnode_pager;
struct object zero_object;
static unsigned region_count;

/* What the real one takes on trust. */
int space_map(struct address_space *space, const struct region *region)
{
	(void)space;
	assert(USER_START <= region->start && region->start < region->end && region->end <= STACK_FLOOR);
	assert((region->start | region->end) % PAGE_SIZE == 0);
	if (region->object != &zero_object)
		assert((off_t)region->first_index * PAGE_SIZE + (region->end - PAGE_SIZE - region->start) <
		       container_of(region->object, struct vnode, object)->size);
	region_count++;
	return 0;
}

static void try_program(const uint8_t *sound)
{
	static uint8_t page[PAGE_SIZE] __attribute__((aligned(4)));
	struct vnode file = { .size = below(8) ? PROGRAM_SIZE : below(2 * PAGE_SIZE) };
	struct address_space space = { 0 };

	memcpy(page, sound, sizeof page);
	mutate(page + sizeof(uint32_t), MUTATED_ELF_BYTES); /* without its magic, it is no ELF file at all */
	region_count = lines_logged = 0;

	int error = elf_load(&(struct exec){ .program = &file, .space = &space }, page);

	assert(error ? error == -ENOEXEC && lines_logged == 1 : lines_logged == 0 && region_count > 0);
}

/*
 * partitions_read() wants a page from the allocator; this one is placed so that page_data() finds `sector`.
 */
static uint8_t sector[PAGE_SIZE] __attribute__((aligned(PAGE_SIZE)));
static struct page only_page;
struct page *page_array;

struct page *page_alloc(void)
{
	page_array =
	        (void *)((uintptr_t)&only_page - kernel_to_physical(sector) / PAGE_SIZE * sizeof only_page);
	only_page.references = 1;
	return &only_page;
}

void page_unused(struct page *page)
{
	assert(page == &only_page);
}

static void try_table(void)
{
	static const uint32_t sound[DISK_PARTITIONS][4] = { { 0x80, 0xa5, 63, 1000 },
		                                            { 0, 0x83, 2048, 2048 },
		                                            { 0, 6, 4096, 4096 },
		                                            { 0, 0xa5, 8192, 1808 } };
	struct disk whole = { .name = "hda", .whole = &whole, .sectors = DRIVE_SECTORS };
	struct disk found[DISK_PARTITIONS] = { 0 };

	memcpy(sector + TABLE_OFFSET, sound, sizeof sound);
	memcpy(sector + TABLE_OFFSET + sizeof sound, "\x55\xaa", 2);
	mutate(sector + TABLE_OFFSET, sizeof sound);
	partitions_read(&whole, found);
	for (const struct disk *one = found; one < found + DISK_PARTITIONS; one++) {
		uint64_t end = (uint64_t)one->start + one->sectors;

		assert(one->sectors == 0 || (one->start > 0 && end <= DRIVE_SECTORS));
		for (const struct disk *other = found; one->sectors > 0 && other < one; other++)
			assert(other->start >= end || other->start + other->sectors <= one->start);
	}
}

/* The sector is in place already. */
int disk_transfer(struct disk *disk, enum disk_operation operation, uint32_t number,
                  struct disk_segment segment)
{
	assert(disk && operation == DISK_READ && number == 0 && page_data(segment.page) == sector);
	return 0;
}

int main(int argc, char **argv)
{
	static uint8_t program[PAGE_SIZE];

	assert(argc == 3 && read(open(argv[1], 0), program, sizeof program) == sizeof program);
	for (int left = atoi(argv[2]); left > 0; left--) {
		try_program(program);
		try_table();
	}
	return 0;
}
