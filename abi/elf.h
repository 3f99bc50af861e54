/* The part of the ELF format that exec reads. */
#pragma once

#include <stdint.h>

#define ELF_MAGIC 0x464c457f /* "\177ELF" */
#define ET_EXEC 2
#define EM_386 3

struct elf_header {
	uint32_t magic;
	uint8_t word_size, byte_order, identification[10];
	uint16_t type, machine;
	uint32_t version, entry, segments_offset, sections_offset, flags;
	uint16_t header_size, segment_size, segment_count, section_size, section_count, section_names;
};

#define PT_LOAD 1
#define PT_INTERP 3
#define PF_W 2

struct elf_segment {
	uint32_t type, offset, address, physical_address, file_size, memory_size, flags, alignment;
};
