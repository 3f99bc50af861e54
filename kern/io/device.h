/* The device switch: the table that leads from a device file's major and minor number to its driver. */
#pragma once

#include "kern/lib/list.h"

struct device {
	const char *name; /* as under /dev */
	dev_t number;
	struct disk *disk;          /* a block device has this, and is served by raw_disk_ops */
	const struct file_ops *ops; /* a character device has these; see kern/fs/file.h */
	struct list link;
};

/* `device` must stay valid for ever. */
void device_register(struct device *device);

/* Returns the device that a file of this mode and number stands for, or null. */
struct device *device_find(mode_t mode, dev_t number);

/* All devices, by `link`, in the order of registration. */
extern struct list devices;
