/* The parts of install-metrix. Each ends the program if it fails. */
#pragma once

#include "abi/mbr.h"
#include "user/lib/device.h"

#define SECTOR 512
#define MEGABYTE_SECTORS 2048
#define HEADS 16
#define TRACK_SECTORS 63
#define CYLINDER_SECTORS (HEADS * TRACK_SECTORS)

#define TYPE_FAT16 0x06
#define TYPE_BSD 0xa5

enum { ROOT_SLOT, BOOT_SLOT, RESULTS_SLOT };

/* Makes the partition a FAT16 volume with a blank RESULTS.TXT. It needs RESULTS_SECTORS. */
#define RESULTS_SECTORS 4200
void format_results(const struct device *drive, const struct mbr_entry *partition, uint32_t serial);

/* A UFS volume's identifier, which the boot menu has as two halves of eight hexadecimal digits. */
struct identifier {
	uint32_t halves[2];
};

/* The running system's boot files: GRUB, its menu and the kernels. */
#define OLD_BOOT "/boot"
void read_menu(void);

/* Copies them to a folder, with a menu that names another root. */
void write_boot_files(const char *to, struct identifier root);
