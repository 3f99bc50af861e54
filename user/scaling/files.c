/* Operations among many open files, many names, or many bytes. */
#include "scaling.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FEW_OPEN_FILES 50
#define MOST_NAMES 10000
#define PIECE KB
#define APPENDS 256

typedef char name_text[sizeof "file00000"];

static name_text present[MOST_NAMES], absent[MOST_NAMES];
static uint32_t count; /* of files, or of pieces in the one file */
static struct stat status;

static void make_up_names(void)
{
	for (unsigned i = 0; i < MOST_NAMES; i++) {
		snprintf(present[i], sizeof *present, "file%05u", i);
		snprintf(absent[i], sizeof *absent, "none%05u", i);
	}
}

static void open_and_close(void)
{
	must(close(must(open(present[next_scattered(count)], O_RDONLY), "open")), "close");
}

/* Open files */

static int descriptors[10 * FEW_OPEN_FILES]; /* in rising order */

static int any_descriptor(void)
{
	return descriptors[next_scattered(count)];
}

static void dup_and_close(void)
{
	must(close(must(dup(any_descriptor()), "dup")), "close");
}

/* The second search for a free descriptor has all the taken ones in its way. */
static void refill_lowest_and_dup(void)
{
	must(close(descriptors[0]), "close");
	check(dup(descriptors[1]) == descriptors[0], "dup did not give the lowest descriptor");
	dup_and_close();
}

static void pipe_and_close(void)
{
	int ends[2];

	must(pipe(ends), "pipe");
	must(close(ends[0]), "close");
	must(close(ends[1]), "close");
}

static void stat_descriptor(void)
{
	must(fstat(any_descriptor(), &status), "fstat");
}

static void read_descriptor(void)
{
	char byte;

	check(pread(any_descriptor(), &byte, 1, 0) == 1 && byte == 'x', "pread gave the wrong data");
}

static void fork_and_wait(void)
{
	pid_t child = must(fork(), "fork");

	if (child == 0)
		_exit(0);
	reap(child, 0);
}

static void with_open_files(uint32_t wanted)
{
	for (; count < wanted; count++) {
		descriptors[count] = must(open(present[count], O_RDWR | O_CREAT, 0644), "open");
		must(write(descriptors[count], "x", 1), "write");
	}
	time_row("open, close", open_and_close);
	time_row("dup, close", dup_and_close);
	time_row("refill the lowest, dup, close", refill_lowest_and_dup);
	time_row("pipe, close twice", pipe_and_close);
	time_row("fstat", stat_descriptor);
	time_row("read 1 byte", read_descriptor);
	time_row("fork, exit, waitpid", fork_and_wait);
}

void scale_open_files(void)
{
	make_up_names();
	at_both_loads("open files", FEW_OPEN_FILES, with_open_files);
}

/* Cached names */

static void find_present(void)
{
	must(stat(present[next_scattered(count)], &status), "stat");
}

static void miss_absent(void)
{
	check(stat(absent[next_scattered(count)], &status) < 0 && errno == ENOENT,
	      "stat found an absent name");
}

static void time_when_cached(const char *name, void (*lookup)(void))
{
	for (uint32_t i = 0; i < count; i++)
		lookup();
	time_row(name, lookup);
	check(measure_counted("dir.scans") == 0, "the names were not all cached");
}

static void with_cached_names(uint32_t wanted)
{
	for (; count < wanted; count++)
		create_file(present[count]);
	time_when_cached("stat", find_present);
	time_when_cached("open, close", open_and_close);
	time_when_cached("stat of an absent name", miss_absent);
}

void scale_cached_names(void)
{
	make_up_names();
	at_both_loads("names", 300, with_cached_names);
}

/* File size */

static int file;
static uint32_t piece[PIECE / sizeof(uint32_t)]; /* each starts with its number */

static void seek(void)
{
	off_t offset = next_scattered(count) * PIECE;

	check(lseek(file, offset, SEEK_SET) == offset, "lseek gave the wrong offset");
}

static void read_piece(void)
{
	uint32_t number = next_scattered(count);

	check(pread(file, piece, PIECE, number * PIECE) == PIECE && piece[0] == number, "pread was wrong");
}

static void write_piece(uint32_t number)
{
	piece[0] = number;
	check(pwrite(file, piece, PIECE, number * PIECE) == PIECE, "pwrite failed");
}

static void overwrite_piece(void)
{
	write_piece(next_scattered(count));
}

static void append_pieces(void)
{
	for (uint32_t i = 0; i < APPENDS; i++)
		write_piece(count + i);
}

static void append_and_cut(void)
{
	write_piece(count);
	must(ftruncate(file, count * PIECE), "ftruncate");
}

static void open_stat_close(void)
{
	int fd = must(open("file", O_RDWR), "open");

	check(fstat(fd, &status) == 0 && status.st_size == count * PIECE, "the file has the wrong size");
	must(close(fd), "close");
}

static void with_file_size(uint32_t kilobytes)
{
	while (count < kilobytes * KB / PIECE)
		write_piece(count++);
	must(fsync(file), "fsync");
	time_row("lseek", seek);
	time_row("read 1 KB", read_piece);
	time_row("overwrite 1 KB", overwrite_piece);
	check(measure_counted("flusher.early_writes") == 0, "the dirty pages did not all fit in the cache");
	time_row("open, fstat, close", open_stat_close);
	time_row("append 1 KB, truncate it away", append_and_cut);
	report_row("append 1 KB", measure_once(append_pieces, APPENDS));
}

void scale_file_size(void)
{
	file = must(open("file", O_RDWR | O_CREAT, 0644), "open");
	/* Writing back depends on how much is dirty, and make bench measures that. */
	check(knob_try("flusher.dirty_limit", 4096), "there is no flusher.dirty_limit");
	at_both_loads("KB", 400, with_file_size);
}

/* A directory */

static void create_all(void)
{
	for (uint32_t i = 0; i < count; i++)
		create_file(present[i]);
}

static void miss_all(void)
{
	for (uint32_t i = 0; i < count; i++)
		miss_absent();
}

static void unlink_all(void)
{
	for (uint32_t i = 0; i < count; i++)
		must(unlink(present[next_scattered(count)]), "unlink");
}

static void with_directory(uint32_t files)
{
	count = files;
	must(mkdir("directory", 0755), "mkdir");
	must(chdir("directory"), "chdir");
	report_row("create", measure_once(create_all, count));
	report_row("stat of a new, absent name", measure_once(miss_all, count));
	report_row("unlink, in scattered order", measure_once(unlink_all, count));
	must(chdir(".."), "chdir");
	must(rmdir("directory"), "rmdir");
}

void scale_directory(void)
{
	make_up_names();
	at_both_loads("files", MOST_NAMES / 10, with_directory);
}
