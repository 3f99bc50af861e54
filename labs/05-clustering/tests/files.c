/*
 * Carries out the host's script, a line at a time, and reports each line's results under its number. The host
 * knows what every file should hold, and where it lies on the disk.
 *
 *	read FILE OFFSET LENGTH UNIT [PAUSE_MS]   for each call, RESULT:CHECKSUM:MICROSECONDS
 *	write FILE OFFSET LENGTH UNIT SEED        for each call, its result
 *	map FILE OFFSET                           the checksum of that whole page, through a mapping
 *	time read|write FILE LENGTH UNIT          under a timer; it writes zeros, and ends with an fsync
 *	watch                                     the words of /dev/diskwatch
 *	& LINE                                    the same in another process; `wait` waits for all those
 *	fsync FILE, truncate FILE SIZE, remove FILE, sync, drop, set KNOB VALUE, sleep MILLISECONDS
 */
#include <stdarg.h>

#include "abi/mman.h"
#include "labs/support/lab.h"

#define LARGEST_UNIT (256 * KB)
#define MOST_FILES 16
#define MOST_CHILDREN 8
#define MESSAGE_SIZE 4000
#define LONGEST_RESULT 40
#define SCATTER 2654435761u /* as in script.py */

static uint32_t data[LARGEST_UNIT / sizeof(uint32_t)];
static char line_name[12], message[MESSAGE_SIZE + LONGEST_RESULT];
static int message_length, file_count, child_count;
static pid_t children[MOST_CHILDREN];
static struct {
	char name[16];
	int fd;
} files[MOST_FILES];

/* The host joins a line's messages end to end. */
static void send_results(void)
{
	observe(line_name, "%.*s", message_length, message);
	message_length = 0;
}

static __attribute__((format(printf, 1, 2))) void report(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	message_length += vsnprintf(message + message_length, LONGEST_RESULT, format, values);
	va_end(values);
	if (message_length >= MESSAGE_SIZE)
		send_results();
}

static int or_errno(int result)
{
	return result < 0 ? -errno : result;
}

static const char *word(void)
{
	const char *next = strtok(NULL, " ");

	return next ? next : "0";
}

static uint32_t number(void)
{
	return strtoul(word(), NULL, 10);
}

/* The file that the next word names. It stays open until the next `drop` or `remove`. */
static int file(void)
{
	const char *name = word();

	for (int i = 0; i < file_count; i++)
		if (strcmp(files[i].name, name) == 0)
			return files[i].fd;
	expect(file_count < MOST_FILES);
	strlcpy(files[file_count].name, name, sizeof files->name);
	return files[file_count++].fd = must(open(name, *name == '/' ? O_RDONLY : O_RDWR | O_CREAT, 0644));
}

static void close_files(void)
{
	while (file_count > 0)
		close(files[--file_count].fd);
}

static uint32_t checksum(const uint32_t *words, int bytes)
{
	uint32_t sum = 0;

	for (int i = 0; i < bytes / (int)sizeof *words; i++)
		sum = sum * 31 + words[i];
	return sum;
}

static void transfer(bool writing)
{
	int fd = file();
	uint32_t offset = number(), end = offset + number(), unit = number(), last = number();

	expect(unit <= LARGEST_UNIT);
	for (; offset < end; offset += unit) {
		uint32_t size = end - offset < unit ? end - offset : unit;

		must(lseek(fd, offset, SEEK_SET));
		if (writing) {
			for (uint32_t i = 0; i < size / sizeof *data; i++)
				data[i] = (offset / sizeof *data + i + last) * SCATTER;
			report("%d ", or_errno(write(fd, data, size)));
			continue;
		}
		long long start = now();
		int result = or_errno(read(fd, data, size)), took = now() - start;

		report("%d:%u:%d ", result, checksum(data, result), took);
		if (last > 0)
			sleep_for(last * MILLISECOND);
	}
}

static void map(void)
{
	int fd = file();
	long page = must(syscall(SYS_mmap2, 0, PAGE, PROT_READ, MAP_SHARED, fd, number() / PAGE));

	report("%u", checksum((const uint32_t *)page, PAGE));
	must(syscall(SYS_munmap, page, PAGE));
}

static void time_transfer(void)
{
	bool writing = strcmp(word(), "write") == 0;
	int fd = file(), length = number(), unit = number();

	memset(data, 0, unit);
	must(lseek(fd, 0, SEEK_SET));
	start_timer(line_name);
	for (int done = 0; done < length; done += unit)
		expect_equal(writing ? write(fd, data, unit) : read(fd, data, unit), unit);
	if (writing)
		must(fsync(fd));
	stop_timer(line_name);
}

static void watch(void)
{
	int fd = must(open("/dev/diskwatch", O_RDONLY));

	while ((message_length = must(read(fd, message, MESSAGE_SIZE))) > 0)
		send_results();
	close(fd);
}

/* What this program needs for itself is fetched again at once, or it would wait in line for a slow disk. */
static void drop(void)
{
	extern const volatile char __executable_start[], edata[]; /* from the linker */

	close_files();
	set_knob("memory.drop_caches", 1);
	for (uintptr_t page = (uintptr_t)__executable_start; page < (uintptr_t)edata; page += PAGE)
		(void)*(const volatile char *)page;
	exists("/dev/kstat");
	watch();
}

static void carry_out(const char *verb);

static void start_child(void)
{
	expect(child_count < MOST_CHILDREN);
	spawn(child) {
		close_files(); /* for offsets of its own */
		carry_out(word());
	}
	children[child_count++] = child;
}

static void carry_out(const char *verb)
{
	if (strcmp(verb, "read") == 0 || strcmp(verb, "write") == 0) {
		transfer(*verb == 'w');
	} else if (strcmp(verb, "map") == 0) {
		map();
	} else if (strcmp(verb, "time") == 0) {
		time_transfer();
	} else if (strcmp(verb, "watch") == 0) {
		watch();
	} else if (strcmp(verb, "&") == 0) {
		start_child();
	} else if (strcmp(verb, "wait") == 0) {
		while (child_count > 0)
			expect_exit(children[--child_count], 0);
	} else if (strcmp(verb, "fsync") == 0) {
		report("%d", or_errno(fsync(file())));
	} else if (strcmp(verb, "truncate") == 0) {
		int fd = file();

		must(ftruncate(fd, number()));
	} else if (strcmp(verb, "remove") == 0) {
		close_files();
		must(unlink(word()));
	} else if (strcmp(verb, "sync") == 0) {
		sync();
	} else if (strcmp(verb, "drop") == 0) {
		drop();
	} else if (strcmp(verb, "set") == 0) {
		const char *name = word();

		set_knob(name, number());
	} else {
		expect(strcmp(verb, "sleep") == 0);
		sleep_for(number() * MILLISECOND);
	}
	send_results();
}

CASE(script, "the host's script runs to its end")
{
	char *line;

	for (int count = 0; (line = input_line()); count++) {
		snprintf(line_name, sizeof line_name, "%d", count);
		carry_out(strtok(line, " "));
	}
}
