/*
 * Calls on files, after the MINIX 3 authors' tests. A file is read or written in one call if a buffer of its
 * size fits in memory, and otherwise in the largest pieces that do.
 */
#include "bench.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FILE_NAME "file"
#define SEEK_STEP 4

static int fd;
static struct buffer buffer;
static off_t offset;
static uint32_t pieces;
static uint32_t first_stamp; /* of the file's first piece; each of the others has the next number */

static void seek_once(void)
{
	offset = (offset + SEEK_STEP) & (buffer.bytes - 1);
	check(lseek(fd, offset, SEEK_SET) == offset, "lseek gave the wrong offset");
}

void time_lseek(void)
{
	uint32_t word;

	buffer = new_buffer(benchmark->bytes);
	fd = create_with(FILE_NAME, buffer.words, buffer.bytes);
	time_operations(seek_once, 1);
	get(fd, &word, sizeof word);
	check(word == buffer.words[offset / sizeof word], "a read after lseek came from the wrong place");
}

static void open_and_close(void)
{
	check(open(FILE_NAME, O_RDONLY) == fd && close(fd) == 0, "open did not give the lowest descriptor");
}

void time_open(void)
{
	char byte;

	fd = create_with(FILE_NAME, "x", 1);
	close(fd);
	time_operations(open_and_close, 1);
	check(read(fd, &byte, 1) < 0 && errno == EBADF, "close left the file open");
}

static void rewind_file(void)
{
	check(lseek(fd, 0, SEEK_SET) == 0, "lseek gave the wrong offset");
}

static void write_file(void)
{
	rewind_file();
	first_stamp += pieces;
	for (uint32_t i = 0; i < pieces; i++) {
		stamp(buffer, first_stamp + i);
		put(fd, buffer.words, buffer.bytes);
	}
}

static void read_file(void)
{
	rewind_file();
	for (uint32_t i = 0; i < pieces; i++) {
		stamp(buffer, 0);
		get(fd, buffer.words, buffer.bytes);
		check(has_stamp(buffer, first_stamp + i), "the file holds the wrong data");
	}
}

/* Returns the file's size. It is on the disk by then, so that writing it is no part of what is timed. */
static size_t prepare_file(void)
{
	size_t bytes = fit_disk(benchmark->bytes, 1);

	buffer = new_buffer(fit_memory(bytes, "the buffer"));
	pieces = bytes / buffer.bytes;
	fd = create_with(FILE_NAME, NULL, 0);
	write_file();
	must(fsync(fd), "fsync");
	return pieces * buffer.bytes;
}

/* Reads the file into a buffer that no longer holds the right answer. */
static void verify_file(void)
{
	wipe(buffer);
	read_file();
	check_pattern(buffer);
	check(size_of(FILE_NAME) == (int64_t)pieces * buffer.bytes, "the file has the wrong size");
}

void time_read(void)
{
	size_t bytes = prepare_file();

	wipe(buffer);
	time_transfer(read_file, bytes);
	check_pattern(buffer);
}

void time_write(void)
{
	time_transfer(write_file, prepare_file());
	verify_file();
}

/* O_EXCL makes the next round fail if this one's file survives. */
static void create_write_delete(void)
{
	must(close(create_with(FILE_NAME, buffer.words, buffer.bytes)), "close");
	must(unlink(FILE_NAME), "unlink");
}

void time_create(void)
{
	prepare_file();
	verify_file();
	close(fd);
	must(unlink(FILE_NAME), "unlink");
	time_operations(create_write_delete, 1);
}
