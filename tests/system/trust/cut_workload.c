/*
 * A mixed workload for the power to be cut under: see promise.h.
 *
 *	cut_workload PROMISES-DEVICE DIRECTORY SEED STEPS
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/mman.h"
#include "tests/system/trust/promise.h"
#include "tests/system/trust/seeded.h"

#define SECTOR 512
#define FOLDERS 3
#define LONGEST_WRITE 20000
#define STEPS_PER_REPORT 10

/* A file has data in two windows. With 4 KB blocks, each straddles the start of a tree of indirect blocks. */
#define WINDOW (112 * 1024)
#define FAR_WINDOW ((12 + 1024) * 4096 - 16 * 1024)

#define must(call) ((call) < 0 ? err(1, "%s", #call) : (void)0)

static struct file {
	struct promise promise;
	uint32_t size;
	int fd;
	uint8_t contents[2 * WINDOW];
} files[PROMISES];

static int table;
static uint32_t serial;

static uint32_t place_of(uint32_t offset)
{
	return offset < FAR_WINDOW ? (offset < WINDOW ? offset : WINDOW) : offset - FAR_WINDOW + WINDOW;
}

static void publish(const struct file *file)
{
	char sector[SECTOR] = { 0 };

	memcpy(sector, &file->promise, sizeof(file->promise));
	must(pwrite(table, sector, SECTOR, (file - files) * SECTOR));
}

static void promise_bytes(struct file *file, uint32_t length)
{
	file->promise.length = length;
	file->promise.sum = 0;
	for (uint32_t i = 0, end = place_of(length); i < end; i++)
		file->promise.sum += weigh(file->contents[i], i < WINDOW ? i : i - WINDOW + FAR_WINDOW);
	publish(file);
}

/* Bytes before a change stay safe, though the change may move them on the disk. */
static void prepare_change(struct file *file, uint32_t offset)
{
	if (offset < file->promise.length)
		promise_bytes(file, offset);
}

/* Names are long, so that directories grow. */
static void choose_name(char *path)
{
	int length = snprintf(path, PROMISE_PATH, "%u/%u", (unsigned)below(FOLDERS), (unsigned)++serial);
	int padding = below(150);

	memset(path + length, 'n', padding);
	path[length + padding] = '\0';
}

static uint32_t choose_offset(void)
{
	if (below(16) == 0)
		return FAR_WINDOW + below(32 * 1024);
	return below(below(4) ? 12000 : WINDOW - LONGEST_WRITE);
}

static void write_at(struct file *file, uint32_t offset)
{
	uint32_t length = 1 + below(below(4) ? 2000 : LONGEST_WRITE), version = below(VERSION_BITS + 1);

	if (offset + length > (offset < FAR_WINDOW ? WINDOW : FAR_WINDOW + WINDOW))
		offset = 0;

	uint8_t *bytes = file->contents + place_of(offset);

	prepare_change(file, offset);
	for (uint32_t i = 0; i < length; i++)
		bytes[i] = signature(file->promise.file, offset + i) | version;
	if (pwrite(file->fd, bytes, length, offset) != (ssize_t)length)
		err(1, "write");
	if (file->size < offset + length)
		file->size = offset + length;
}

static void do_append(struct file *file)
{
	write_at(file, file->size);
}

static void do_write(struct file *file)
{
	write_at(file, choose_offset());
}

/* Through a shared mapping, and so perhaps into a hole. */
static void do_store(struct file *file)
{
	uint32_t size = file->size < WINDOW ? file->size : WINDOW, offset = below(size),
	         end = offset + below(3000);
	uint8_t *bytes =
	        (uint8_t *)syscall(SYS_mmap2, 0, WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);

	if (bytes == (uint8_t *)-1)
		err(1, "mmap");
	prepare_change(file, offset);
	for (; offset < end && offset < size; offset++)
		bytes[offset] = file->contents[offset] =
		        signature(file->promise.file, offset) | below(VERSION_BITS + 1);
	must(syscall(SYS_munmap, bytes, WINDOW));
}

static void do_truncate(struct file *file)
{
	uint32_t size = below(4) ? choose_offset() : 0;

	prepare_change(file, size);
	must(ftruncate(file->fd, size));
	memset(file->contents + place_of(size), 0, sizeof(file->contents) - place_of(size));
	file->size = size;
}

static void do_fsync(struct file *file)
{
	must(fsync(file->fd));
	promise_bytes(file, file->size);
}

static void do_sync(struct file *file)
{
	sync();
	for (file = files; file < files + PROMISES; file++) {
		if (file->promise.file && file->promise.length < file->size)
			promise_bytes(file, file->size);
	}
}

static const char *data_path(const struct promise *promise)
{
	static char path[PROMISE_PATH + sizeof(INNER_NAME)];

	snprintf(path, sizeof(path), "%s%s", promise->name, promise->is_directory ? "/" INNER_NAME : "");
	return path;
}

static void create(struct file *file)
{
	memset(file, 0, sizeof(*file));
	file->promise.file = ++serial;
	file->promise.is_directory = below(4) == 0;
	choose_name(file->promise.name);
	must(setgid(file->promise.file));
	if (file->promise.is_directory)
		must(mkdir(file->promise.name, 0755));
	must(file->fd = open(data_path(&file->promise), O_RDWR | O_CREAT | O_EXCL, 0644));
	publish(file);
	do_append(file);
}

static void withdraw(struct file *file)
{
	file->promise.file = 0;
	publish(file);
}

static void do_remove(struct file *file)
{
	withdraw(file);
	must(unlink(data_path(&file->promise)));
	if (file->promise.is_directory)
		must(rmdir(file->promise.name));
	if (below(2))
		must(fsync(file->fd)); /* puts an inode with no links on the disk */
	must(close(file->fd));
}

static void move(struct file *file)
{
	struct promise *promise = &file->promise;

	publish(file);
	must(rename(promise->name, promise->new_name));
	strcpy(promise->name, promise->new_name);
	promise->new_name[0] = '\0';
	promise->new_name_is_taken = false;
	publish(file);
}

static void do_rename(struct file *file)
{
	choose_name(file->promise.new_name);
	file->promise.new_name_is_taken = file->promise.is_directory && below(2);
	if (file->promise.new_name_is_taken)
		must(mkdir(file->promise.new_name, 0755));
	move(file);
}

static void do_replace(struct file *file)
{
	struct file *victim = &files[below(PROMISES)];

	if (victim == file || !victim->promise.file || victim->promise.is_directory ||
	    file->promise.is_directory)
		return;
	victim->promise.replacement = file->promise.file;
	publish(victim);
	strcpy(file->promise.new_name, victim->promise.name);
	move(file);
	withdraw(victim);
	must(close(victim->fd));
}

/* Second names, symbolic links and FIFOs come and go around the files. */
static void do_other_name(struct file *file)
{
	static char others[8][PROMISE_PATH];
	char *name = others[below(8)];

	if (name[0])
		must(unlink(name));
	choose_name(name);
	if (below(2))
		must(link(data_path(&file->promise), name));
	else
		must(below(4) ? symlink(file->promise.name, name) : mkfifo(name, 0644));
}

int main(int argc, char **argv)
{
	static void (*const steps[])(struct file *) = {
		do_append,   do_append, do_append, do_append, do_append,  do_write,      do_write,
		do_store,    do_write,  do_fsync,  do_fsync,  do_fsync,   do_fsync,      do_truncate,
		do_truncate, do_remove, do_rename, do_rename, do_replace, do_other_name, do_other_name,
	};

	if (argc != 5)
		errx(2, "usage: cut_workload PROMISES-DEVICE DIRECTORY SEED STEPS");
	must(table = open(argv[1], O_RDWR));
	must(chdir(argv[2]));
	seed(atoi(argv[3]));
	for (char folder[] = "0"; folder[0] < '0' + FOLDERS; folder[0]++)
		must(mkdir(folder, 0755));
	for (int step = 1, last = atoi(argv[4]); step <= last; step++) {
		struct file *file = &files[below(PROMISES)];

		if (!file->promise.file)
			create(file);
		else
			(below(60) ? steps[below(sizeof(steps) / sizeof(*steps))] : do_sync)(file);
		if (step % STEPS_PER_REPORT == 0) {
			printf("step %d\n", step);
			fflush(stdout);
		}
	}
	return 0;
}
