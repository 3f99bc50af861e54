/*
 * Whole-volume access for newfs and fsck, to a block device or an image file. Any failure ends the program.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The size of a bulk transfer: large enough to stream, small enough for a 4 MB machine. */
#define DEVICE_PIECE 65536u

struct device {
	const char *path;
	int failure_status; /* what the program exits with after an error */
	int fd;
	uint64_t size;
};

enum mount_state { NOT_MOUNTED, MOUNTED_READ_ONLY, MOUNTED_WRITABLE };

/* Opens device->path with open(2)'s `flags`, and finds its size. */
void device_open(struct device *device, int flags);

void device_read(const struct device *device, uint64_t offset, void *buffer, size_t length);
void device_write(const struct device *device, uint64_t offset, const void *buffer, size_t length);

/* Returns once everything written so far is on the medium. */
void device_flush(const struct device *device);

/* A disk counts as mounted when one of its partitions is, and the other way round. */
enum mount_state device_mount_state(const char *path);
