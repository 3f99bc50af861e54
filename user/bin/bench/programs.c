/*
 * Whole programs on large files: sort and grep, as in the MINIX 3 tests, and the dd of NetBSD's problem
 * report 1718. They are the ones that lie beside bench, so on Linux too the kernel is all that differs.
 */
#include "bench.h"
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define INPUT "input"
#define OUTPUT "output"
#define SORT_MEMORY (512 * KB)
#define SORT_COPIES 4 /* the input, the output, and runs before and after a merge */
#define DD_BLOCK (64 * KB)
#define ARGUMENT_SIZE 32

static const char *words[8];

static void run_words(void)
{
	run_program(words, OUTPUT);
}

#define COMMAND(...) memcpy(words, (const char * [COUNT_OF(words)]){ __VA_ARGS__ }, sizeof words)

void time_sort(void)
{
	static char memory[ARGUMENT_SIZE];

	COMMAND(program_path("sort"), "-T.", memory, INPUT);
	size_t bytes = fit_disk(benchmark->bytes, SORT_COPIES);
	struct text_summary text = write_text(INPUT, bytes);

	snprintf(memory, sizeof memory, "-S%zuk", fit_memory(SORT_MEMORY, "sort's buffer") / KB);
	time_transfer(run_words, bytes);
	check_sorted(OUTPUT, text);
}

void time_grep(void)
{
	COMMAND(program_path("grep"), TEXT_NEEDLE, INPUT);
	size_t bytes = fit_disk(benchmark->bytes, 1);
	struct text_summary text = write_text(INPUT, bytes);

	time_transfer(run_words, bytes);
	check_needles(OUTPUT, text);
}

/* dd's report starts with the number of whole blocks that it read. */
static void check_dd_report(size_t bytes)
{
	char expected[ARGUMENT_SIZE], actual[ARGUMENT_SIZE];
	int length = snprintf(expected, sizeof expected, "%zu+0 records in", bytes / DD_BLOCK);
	int fd = must(open(OUTPUT, O_RDONLY), OUTPUT);

	get(fd, actual, length);
	close(fd);
	check(memcmp(actual, expected, length) == 0, "dd did not report %s", expected);
	check(size_of(INPUT) == bytes, "dd's file has the wrong size");
}

/* Returns the size of the file that the command will make. */
static size_t prepare_dd_write(void)
{
	static char count[ARGUMENT_SIZE];

	COMMAND(program_path("dd"), "if=/dev/zero", "of=" INPUT, "bs=64k", count);
	size_t blocks = fit_disk(benchmark->bytes, 1) / DD_BLOCK;

	snprintf(count, sizeof count, "count=%zu", blocks);
	return blocks * DD_BLOCK;
}

static void write_to_disk(void)
{
	run_words();

	int fd = must(open(INPUT, O_WRONLY), INPUT);
	must(fsync(fd), "fsync");
	close(fd);
}

/* A second dd would find the cache warm or the blocks in use, so both of these run once. */
static void time_dd(void (*work)(void), size_t bytes)
{
	report_rate(measure_once(work, 1), bytes);
	check_dd_report(bytes);
}

void time_dd_write(void)
{
	time_dd(write_to_disk, prepare_dd_write());
}

void time_dd_read(void)
{
	size_t bytes = prepare_dd_write();

	write_to_disk();
	forget_file(INPUT);
	COMMAND(program_path("dd"), "if=" INPUT, "of=/dev/null", "bs=64k");
	time_dd(run_words, bytes);
}
