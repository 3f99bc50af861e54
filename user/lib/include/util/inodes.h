/* Remembering files by their volume and inode number, whatever their names. All zeros is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct inode_table {
	struct inode_entry **buckets;
	size_t bucket_count, count;
};

/* Returns the bytes kept for a file, or NULL. */
void *inode_table_find(const struct inode_table *table, dev_t device, ino_t inode);

/* Returns `size` zeros, to be kept for the file in place of anything earlier. */
void *inode_table_add(struct inode_table *table, dev_t device, ino_t inode, size_t size);

void inode_table_clear(struct inode_table *table);

/* A set of files. Neighbouring inodes take about a bit each. */
struct file_set {
	struct inode_table bitmaps;
};

bool file_set_has(const struct file_set *set, const struct stat *file);
void file_set_add(struct file_set *set, const struct stat *file);
void file_set_remove(struct file_set *set, const struct stat *file);
bool file_sets_meet(const struct file_set *small, const struct file_set *large);
void file_set_clear(struct file_set *set);
