/*
 * Loaded into Bochs, on the host, so that the debugger can keep a copy of the whole machine: a checkpoint.
 *
 * A copy is a fork of Bochs. That copies the processor, the memory and the devices, but not the files that
 * they use. So the disks, and the bytes that COM1 has yet to receive, are kept in Bochs's own memory here.
 *
 * debugger/replica.py gives us orders by having Bochs `source` a file of a special name:
 *
 *     metrix-com1              from now on, COM1 receives only what is typed here
 *     metrix-disk-DIR/hda.img  from now on, hda is a private copy of that file, and Bochs's own is left alone
 *     metrix-clone             fork; the copy connects to the socket "clones" for its commands
 *     metrix-type-HEX          these bytes arrive on COM1
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define MOST_FILES 256
#define DISK_ORDER "metrix-disk-"
#define TYPE_ORDER "metrix-type-"

/* The C library's function of that name, which ours hides. */
#define LIBRARY(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* By file descriptor. A private mapping is copy-on-write, and never changes the file. */
static struct disk {
	char *bytes;
	off_t size;
} disks[MOST_FILES];

static int com1 = -1;
static unsigned char *typed;
static size_t typed_count, received_count;

/* Returns the file descriptor by which Bochs has this file open. */
static int find_open(const char *path)
{
	struct stat named, file;

	if (stat(path, &named) == 0)
		for (int fd = 0; fd < MOST_FILES; fd++)
			if (fstat(fd, &file) == 0 && file.st_dev == named.st_dev &&
			    file.st_ino == named.st_ino)
				return fd;
	abort();
}

static void load_disk(const char *path)
{
	struct disk *disk = &disks[find_open(strrchr(path, '/') + 1)];
	int source = open(path, O_RDONLY);

	if (disk->bytes)
		munmap(disk->bytes, disk->size);
	disk->size = lseek(source, 0, SEEK_END);
	disk->bytes = mmap(NULL, disk->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, source, 0);
	if (disk->bytes == MAP_FAILED)
		abort();
	close(source);
}

static void clone_bochs(void)
{
	/* As a sibling, the copy is the debugger's own child, and so can die with it. */
	if (syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) != 0)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	struct sockaddr_un address = { AF_UNIX, "clones" };
	int channel = socket(AF_UNIX, SOCK_STREAM, 0);

	if (connect(channel, (struct sockaddr *)&address, sizeof address) < 0)
		_exit(EXIT_FAILURE);
	dup2(channel, STDIN_FILENO);
	dup2(channel, STDOUT_FILENO);
	close(channel);
}

static void type_bytes(const char *hex)
{
	unsigned char *longer = realloc(typed, typed_count + strlen(hex));

	if (!(typed = longer))
		abort();
	for (; sscanf(hex, "%2hhx", &typed[typed_count]) == 1; hex += 2)
		typed_count++;
}

FILE *fopen64(const char *path, const char *mode)
{
	if (strcmp(path, "metrix-com1") == 0)
		com1 = find_open("com1");
	else if (strncmp(path, DISK_ORDER, strlen(DISK_ORDER)) == 0)
		load_disk(path + strlen(DISK_ORDER));
	else if (strcmp(path, "metrix-clone") == 0)
		clone_bochs();
	else if (strncmp(path, TYPE_ORDER, strlen(TYPE_ORDER)) == 0)
		type_bytes(path + strlen(TYPE_ORDER));
	else
		return LIBRARY(fopen64)(path, mode);
	return LIBRARY(fopen64)("/dev/null", "r"); /* a file with no commands */
}

/* A build of Bochs calls it by one name or the other. */
FILE *fopen(const char *path, const char *mode) __attribute__((alias("fopen64")));

/*
 * If `fd` is a disk, returns the bytes at its offset, and moves that past them. All copies share the offset,
 * but only one runs at a time, and Bochs seeks before each sector.
 */
static void *disk_bytes(int fd, size_t count)
{
	if (fd < 0 || fd >= MOST_FILES || !disks[fd].bytes)
		return NULL;

	off_t end = lseek(fd, count, SEEK_CUR);

	if (end > disks[fd].size)
		abort();
	return disks[fd].bytes + end - count;
}

/* Bochs reads COM1 a byte at a time, once select() has said that there is one. */
ssize_t read(int fd, void *buffer, size_t count)
{
	const void *source = fd == com1 && typed ? &typed[received_count++] : disk_bytes(fd, count);

	if (!source)
		return syscall(SYS_read, fd, buffer, count);
	memcpy(buffer, source, count);
	return count;
}

ssize_t write(int fd, const void *buffer, size_t count)
{
	void *target = disk_bytes(fd, count);

	if (!target)
		return syscall(SYS_write, fd, buffer, count);
	memcpy(target, buffer, count);
	return count;
}

int select(int count, fd_set *reading, fd_set *writing, fd_set *exceptional, struct timeval *timeout)
{
	if (com1 >= 0 && count == com1 + 1 && reading && FD_ISSET(com1, reading))
		return received_count < typed_count;
	return LIBRARY(select)(count, reading, writing, exceptional, timeout);
}
