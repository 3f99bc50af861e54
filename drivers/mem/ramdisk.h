/* /dev/ram0: the boot loader's module, as a disk. */
#pragma once

#define RAMDISK_NAME "ram0"

/* Makes the disk. Logs why if it cannot, and returns -ENODEV. */
int ramdisk_attach(void);

/* Gives the module's memory, if there is one, to the page allocator instead. */
void ramdisk_discard(void);
