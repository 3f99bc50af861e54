/*
 * A BIOS's memory map may be unsorted, overlapping and unaligned, or missing altogether. So we add up all
 * that is called RAM, and then take away all that is called anything else.
 */
#include "arch/x86/multiboot.h"

#include "arch/x86/layout.h"

#define HAS_MEMORY_SIZES (1 << 0)
#define HAS_MAP (1 << 6)
#define TYPE_RAM 1
#define VIDEO_AND_BIOS 0xa0000 /* up to 1 MB */

struct multiboot_info {
	uint32_t flags;
	uint32_t lower_kb, upper_kb; /* from 0, and from 1 MB to the first hole */
	uint32_t boot_device, command_line, module_count, modules, symbols[4];
	uint32_t map_length, map;
};

struct map_entry {
	uint32_t size; /* of the rest of the entry */
	uint64_t start, length;
	uint32_t type;
} __attribute__((packed));

/* boot/start.asm fills these in, and knows their sizes. */
struct multiboot_info multiboot_info;
char multiboot_command_line[512];
struct memory_range multiboot_first_module;
uint8_t multiboot_map[1536];

size_t multiboot_line_length;

char *multiboot_line(void)
{
	multiboot_command_line[sizeof multiboot_command_line - 1] = '\0';
	while (multiboot_command_line[multiboot_line_length])
		multiboot_line_length++;
	return multiboot_command_line;
}

struct memory_range multiboot_module(void)
{
	struct memory_range module = multiboot_first_module;

	if (module.start >= module.end || module.end > PHYSICAL_LIMIT || module.start % PAGE_SIZE)
		return (struct memory_range){ 0, 0 };
	return (struct memory_range){ module.start, ROUND_UP(module.end, PAGE_SIZE) };
}

static uint32_t clip(uint64_t address)
{
	return MIN(address, PHYSICAL_LIMIT);
}

/* A map too ragged for the table loses some memory, which is safe. */
static void append(struct memory_map *map, uint32_t start, uint32_t end)
{
	if (start < end && map->count < MEMORY_RANGES_MAX)
		map->ranges[map->count++] = (struct memory_range){ start, end };
}

static void reserve(struct memory_map *map, uint32_t start, uint32_t end)
{
	struct memory_map before = *map;

	start = ROUND_DOWN(start, PAGE_SIZE);
	end = ROUND_UP(end, PAGE_SIZE);
	if (start >= end)
		return;
	map->count = 0;
	for (unsigned i = 0; i < before.count; i++) {
		append(map, before.ranges[i].start, MIN(before.ranges[i].end, start));
		append(map, MAX(before.ranges[i].start, end), before.ranges[i].end);
	}
}

static void add_ram(struct memory_map *map, uint32_t start, uint32_t end)
{
	start = ROUND_UP(start, PAGE_SIZE);
	end = ROUND_DOWN(end, PAGE_SIZE);
	reserve(map, start, end);
	append(map, start, end);
}

static void apply_entries(struct memory_map *map, bool ram)
{
	size_t length = MIN(multiboot_info.map_length, sizeof multiboot_map);

	for (size_t at = 0; at + sizeof(struct map_entry) <= length;) {
		const struct map_entry *entry = (const void *)&multiboot_map[at];
		uint32_t start = clip(entry->start), end = clip(start + (uint64_t)clip(entry->length));

		if (ram && entry->type == TYPE_RAM)
			add_ram(map, start, end);
		else if (!ram && entry->type != TYPE_RAM)
			reserve(map, start, end);
		at += MIN(entry->size, length) + sizeof entry->size;
	}
}

void multiboot_find_memory(struct memory_map *map)
{
	map->count = 0;
	if (multiboot_info.flags & HAS_MAP) {
		apply_entries(map, true);
		apply_entries(map, false);
	}
	if (map->count == 0 && (multiboot_info.flags & HAS_MEMORY_SIZES)) {
		add_ram(map, 0, clip((uint64_t)multiboot_info.lower_kb * KB));
		add_ram(map, 1 * MB, clip(1 * MB + (uint64_t)multiboot_info.upper_kb * KB));
	}
	reserve(map, 0, PAGE_SIZE); /* the BIOS's data */
	reserve(map, VIDEO_AND_BIOS, kernel_to_physical(kernel_end));
	reserve(map, multiboot_module().start, multiboot_module().end);
}
