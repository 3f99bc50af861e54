/* The master boot record: a drive's first sector, which ends with a table of four partitions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MBR_SLOTS 4
#define MBR_SIGNATURE 0xAA55
#define MBR_BOOTABLE 0x80

struct mbr_entry {
	uint8_t flags;
	uint8_t first_chs[3]; /* for the BIOS alone, as it depends on the geometry that some BIOS once chose
	                       */
	uint8_t type;
	uint8_t last_chs[3];
	uint32_t start, sectors;
} __attribute__((packed));

struct mbr {
	uint8_t boot_code[446];
	struct mbr_entry entries[MBR_SLOTS];
	uint16_t signature;
} __attribute__((packed));

/* A volume's own boot sector has the signature too, but code where the table would be. */
static inline bool mbr_holds_table(const struct mbr *mbr)
{
	for (int i = 0; i < MBR_SLOTS; i++)
		if (mbr->entries[i].flags & ~MBR_BOOTABLE)
			return false;
	return mbr->signature == MBR_SIGNATURE;
}
