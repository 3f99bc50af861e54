/*
 * A process's descriptors, working directory and umask. Only the process itself touches them, so a file that
 * it has looked up stays open for the rest of the system call, with no further reference.
 */
#pragma once

#include "kern/fs/file.h"

#define BITS_PER_WORD 32

struct files {
	struct vnode *directory; /* referenced */
	mode_t umask;

	struct file **table;
	unsigned capacity;
	unsigned count; /* of entries that have been set; the last is not null */

	/* A bit for each descriptor. Only the first word of in_use is valid until the table has grown. */
	uint32_t in_use[OPEN_MAX / BITS_PER_WORD];
	uint32_t full_words; /* a bit for each word of in_use that is all ones */
	uint32_t close_on_exec[OPEN_MAX / BITS_PER_WORD];
	struct file *small_table[16]; /* until it is outgrown */
};

/* These return null if memory is short. */
struct files *files_create(struct vnode *directory);
struct files *files_copy(const struct files *files);

/* These may sleep. */
void files_destroy(struct files *files);
void files_close_on_exec(struct files *files);

/* The rest are about the current process. Returns null if `fd` is not open. */
static inline struct file *descriptor_file(int fd)
{
	const struct files *files = current->files;

	return (unsigned)fd < files->count ? files->table[fd] : NULL;
}

/* Returns the lowest free descriptor from `least` on, with room made for it; or -EMFILE or -ENOMEM. */
int descriptor_find_free(int least);

/* `fd` must have come from descriptor_find_free(). Takes over the caller's reference. */
void descriptor_install(int fd, struct file *file, bool close_on_exec);

/* These may sleep, and fail with -EBADF. */
int descriptor_close(int fd);
int descriptor_replace(int fd, struct file *file); /* adds a reference; may also fail with -ENOMEM */

bool descriptor_closes_on_exec(int fd);
void descriptor_set_close_on_exec(int fd, bool close);
