/* What the storage code needs from the rest of the kernel, on the host: tasks, memory and one disk. */
#pragma once

#include <stdarg.h>

#include "abi/fcntl.h"
#include "kern/core/log.h"
#include "kern/fs/vnode.h"
#include "kern/io/disk.h"

/* Each rate is "one in this many", and each is 0 for never. */
struct faults {
	uint32_t read_rate, write_rate, memory_rate;
	uint32_t power_cut_rate; /* of writes; those not yet flushed may be undone, and the program ends */
	uint32_t injected;
};

/* Requests of more than one page. */
struct traffic {
	uint32_t read_clusters, write_clusters, failed_clusters;
};

extern struct faults faults;
extern struct traffic traffic;
extern struct disk test_disk;
extern uint32_t heap_objects;

/* A user buffer is followed by a page that is not there, for as far as this. */
#define USER_BUFFER_SIZE (256 * KB)
char *user_buffer_create(void);

void machine_start(const char *image, uint32_t pages, uint32_t seed);
uint32_t random_below(uint32_t limit);
void yield(void);

/* The host's C library, whose own headers would clash with abi/. */
int printf(const char *pattern, ...) PRINTF_LIKE(1);
int vprintf(const char *pattern, va_list arguments);
NORETURN void exit(int status);
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void free(void *memory);
char *getenv(const char *name);
int atoi(const char *text);
void *mmap(void *address, size_t size, int protection, int flags, int descriptor, long offset);
int open64(const char *path, int flags, ...);
int close(int descriptor);
off_t lseek64(int descriptor, off_t offset, int whence);
ssize_t pread64(int descriptor, void *buffer, size_t count, off_t offset);
ssize_t pwrite64(int descriptor, const void *buffer, size_t count, off_t offset);
int ftruncate64(int descriptor, off_t size);
ssize_t readlink(const char *path, char *target, size_t size);
int access(const char *path, int mode);
int mkdir(const char *path, mode_t mode);
int symlink(const char *target, const char *path);
int link(const char *old_path, const char *new_path);
int rename(const char *old_path, const char *new_path);
int remove(const char *path);
int chdir(const char *path);
