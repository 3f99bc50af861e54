/* Pieces of many benchmarks: buffers that can be checked, calls that must succeed, and reporting. */
#include "bench.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <util/run.h>

#define PATTERN_STEP 2654435761u /* odd, so that no word repeats */
#define COMPLAINT_SIZE 120

/* From sbrk(), so that the heap really is that much larger. */
struct buffer blank_buffer(size_t bytes)
{
	size_t padding = bytes > 0 ? -(uintptr_t)sbrk(0) % getpagesize() : 0;
	char *start = sbrk(padding + bytes);

	check(start != (char *)-1, "there is no memory for %zu bytes", bytes);
	return (struct buffer){ (uint32_t *)(start + padding), bytes };
}

struct buffer new_buffer(size_t bytes)
{
	struct buffer buffer = blank_buffer(bytes);
	uint32_t value = 0;

	for (size_t i = 0; i < bytes / sizeof value; i++)
		buffer.words[i] = value += PATTERN_STEP;
	return buffer;
}

void wipe(struct buffer buffer)
{
	memset(buffer.words, 0, buffer.bytes);
}

void check_pattern(struct buffer buffer)
{
	uint32_t value = PATTERN_STEP;

	for (size_t i = 1; i + 1 < buffer.bytes / sizeof value; i++)
		check(buffer.words[i] == (value += PATTERN_STEP), "the data is wrong at byte %zu",
		      i * sizeof value);
}

void put(int fd, const void *bytes, size_t count)
{
	ssize_t written = write(fd, bytes, count);

	check(written == (ssize_t)count, "write: %s",
	      written < 0 ? strerror(errno) : "only a part was written");
}

void get(int fd, void *bytes, size_t count)
{
	while (count > 0) {
		ssize_t got = read(fd, bytes, count);

		check(got > 0, "read: %s", got < 0 ? strerror(errno) : "the data ended early");
		bytes = (char *)bytes + got;
		count -= got;
	}
}

int create_with(const char *path, const void *bytes, size_t count)
{
	int fd = must(open(path, O_RDWR | O_CREAT | O_EXCL, 0644), path);

	if (count > 0)
		put(fd, bytes, count);
	return fd;
}

int64_t size_of(const char *path)
{
	struct stat status;

	must(stat(path, &status), path);
	return status.st_size;
}

uint32_t count_lines(const char *path)
{
	FILE *file = fopen(path, "r");
	uint32_t lines = 0;

	check(file, "%s: %s", path, strerror(errno));
	for (int byte; (byte = getc(file)) != EOF;)
		lines += byte == '\n';
	fclose(file);
	return lines;
}

static _Noreturn void fail_with_output(const char *program, int status, int output)
{
	char complaint[COMPLAINT_SIZE] = "";

	pread(output, complaint, sizeof complaint - 1, 0);
	complaint[strcspn(complaint, "\n")] = '\0';
	if (WIFSIGNALED(status))
		test_fail("%s was killed by signal %d", program, WTERMSIG(status));
	test_fail("%s exited with %d: %s", program, WEXITSTATUS(status), complaint);
}

void run_program(const char *const *words, const char *output)
{
	int fd = must(open(output, O_RDWR | O_CREAT | O_TRUNC, 0644), output), status;
	pid_t child = must(fork(), "fork");

	if (child == 0) {
		dup2(fd, STDOUT_FILENO);
		dup2(fd, STDERR_FILENO);
		execve(words[0], (char *const *)words, (char *[]){ NULL });
		_exit(STATUS_CANNOT_RUN);
	}
	must(waitpid(child, &status, 0), "waitpid");
	if (status != 0)
		fail_with_output(words[0], status, fd);
	close(fd);
}

void report_time(int64_t time)
{
	figure("time", "us", time, MICROSECOND, 3);
	if (show_counters)
		figure_all_counted();
}

void report_rate(int64_t time, size_t bytes)
{
	report_time(time);
	figure("size", "KB", bytes, KB, 0);
	if (time > 0)
		figure("rate", "MB/s", (int64_t)bytes / KB * SECOND, time * KB, 2);
}

void time_operations(void (*work)(void), uint32_t operations)
{
	report_time(measure_loop(work, operations));
}

void time_transfer(void (*work)(void), size_t bytes)
{
	int64_t time = measure_once(work, 1);

	report_rate(time < measure_least_time ? measure_loop(work, 1) : time, bytes);
}
