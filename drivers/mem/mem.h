/* The devices that have no hardware behind them. */
#pragma once

/* Registers /dev/null, zero, random and urandom. */
void mem_devices_init(void);

/* ramdisk.c: /dev/ram0, which is the boot loader's module as a disk. */
#define RAMDISK_NAME "ram0"

/* Makes the disk. Logs why if it cannot, and returns -ENODEV. */
int ramdisk_attach(void);

/* Gives the module's memory, if there is one, to the page allocator instead. */
void ramdisk_discard(void);
