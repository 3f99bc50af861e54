/* A device whose contents are a text, written once when it is opened, so that a reader sees one moment. */
#pragma once

#include "kern/fs/file.h"
#include "kern/io/device.h"

struct snapshot;

void snapshot_printf(struct snapshot *snapshot, const char *pattern, ...) PRINTF_LIKE(2);
void snapshot_append(void *snapshot, const char *text, size_t length);

/* For a device's file_ops. Opening calls `write_text`, unless the file is only for writing. */
int snapshot_open(struct file *file, void (*write_text)(struct snapshot *snapshot));
void snapshot_close(struct file *file);
int snapshot_read(struct file *file, void *user, size_t count);
off_t snapshot_size(struct file *file);

/* For one that takes commands: makes a write a string, less its newline. Fails with -EINVAL or -EFAULT. */
int snapshot_fetch_command(char *command, size_t size, const void *user, size_t count);

/* A device that is nothing more than such a text. Its `ops` are report_ops, or use report_open(). */
struct report {
	struct device device;
	void (*write_text)(struct snapshot *snapshot);
};

extern const struct file_ops report_ops;
int report_open(struct file *file);
