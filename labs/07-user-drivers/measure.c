/*
 * Lab 7: the rows by which the MINIX 3 authors priced drivers in user mode. Where the driver runs is chosen
 * at boot, so the comparison takes two boots, one of them with driver.user_ide=1.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <util/measure.h>

#define KILOBYTE 1024
#define FILE_KB 256
#define RAW_KB 128
#define DISK "/dev/hda"

static const uint32_t units_kb[] = { 1, 4, 16, 64 };

static char *buffer;
static const char *command;
static uint32_t unit_kb, total_kb = FILE_KB;
static int fd;

/* Does `work` by PIO, and then by DMA. */
static void each_mode(void (*work)(const char *mode))
{
	need_real_disk(".");
	knob_try("ide.dma", 0);
	work("PIO");
	knob_try("ide.dma", 2);
	work("DMA");
}

static void add_row(const char *what, const char *mode, uint32_t x, int64_t time)
{
	char series[32];

	snprintf(series, sizeof series, mode ? "%s, %s" : "%s", what, mode);
	if (x)
		row_at(series, "KB a call", x);
	else
		row(series);
	figure_time("time", time);
	if (mode)
		figure_counted("switches", "sched.switches");
	if (mode && *mode == 'D' && measure_counted("ide.dma_commands") == 0)
		row_remark("this drive has no DMA");
}

static void call_getpid(void)
{
	getpid();
}

static void call_lseek(void)
{
	lseek(fd, 0, SEEK_SET);
}

static void open_and_close(void)
{
	close(open("file", O_RDONLY));
}

/* Every test starts here. */
static void open_file(void)
{
	measure_beat = SECOND / 10; /* the supervisor's */
	buffer = calloc(units_kb[COUNT_OF(units_kb) - 1], KILOBYTE);
	check(buffer, "out of memory");
	fd = must(open("file", O_RDWR | O_CREAT, 0666), "file");
}

static void calls(void)
{
	open_file();
	add_row("getpid", NULL, 0, measure_loop(call_getpid, 1));
	add_row("lseek", NULL, 0, measure_loop(call_lseek, 1));
	add_row("open and close", NULL, 0, measure_loop(open_and_close, 1));
}

static void read_all(void)
{
	call_lseek();
	for (uint32_t done = 0; done < total_kb; done += unit_kb)
		check(read(fd, buffer, unit_kb * KILOBYTE) == (ssize_t)unit_kb * KILOBYTE,
		      "a read fell short");
}

static void write_all(void)
{
	call_lseek();
	for (uint32_t done = 0; done < total_kb; done += unit_kb)
		check(write(fd, buffer, unit_kb * KILOBYTE) == (ssize_t)unit_kb * KILOBYTE,
		      "a write fell short");
}

static void write_through(void)
{
	write_all();
	must(fsync(fd), "fsync");
}

static void sweep(const char *what, const char *mode, void (*work)(void))
{
	for (size_t i = 0; i < COUNT_OF(units_kb); i++) {
		unit_kb = units_kb[i];
		if (mode)
			drop_caches();
		add_row(what, mode, unit_kb, measure_once(work, total_kb / unit_kb));
	}
}

static void make_file(void)
{
	open_file();
	knob_try("flusher.interval", 3600);
	unit_kb = units_kb[0];
	write_through();
}

static void cached(void)
{
	make_file();
	sweep("read", NULL, read_all);
	sweep("write", NULL, write_all);
}

static void cold_in(const char *mode)
{
	sweep("read", mode, read_all);
	sweep("write", mode, write_through);
}

static void cold(void)
{
	make_file();
	each_mode(cold_in);
}

static void raw_in(const char *mode)
{
	sweep("read", mode, read_all);
}

static void raw(void)
{
	open_file();
	if ((fd = open(DISK, O_RDONLY)) < 0)
		test_skip("needs the hard disk " DISK ", and this machine has none");
	total_kb = RAW_KB;
	each_mode(raw_in);
}

static void run_command(void)
{
	pid_t child = must(fork(), "fork");

	if (child == 0) {
		execl("/bin/sh", "sh", "-c", command, (char *)NULL);
		_exit(EXIT_FAILURE);
	}
	reap(child, 0);
}

static void programs_in(const char *mode)
{
	static const char *const commands[][2] = { { "cp", "cp file copy && sync && rm copy" },
		                                   { "cksum", "cksum file >/dev/null" },
		                                   { "ls -l", "ls -l /bin >/dev/null" } };

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		command = commands[i][1];
		drop_caches();
		add_row(commands[i][0], mode, 0, measure_once(run_command, 1));
	}
}

static void programs(void)
{
	make_file();
	each_mode(programs_in);
}

static const struct test tests[] = {
	{ "calls", calls, "System calls that do not reach a driver." },
	{ "cached", cached, "Reading and rewriting a file of 256 KB that is in the cache." },
	{ "cold", cold, "The same from an empty cache, with an fsync after the writes." },
	{ "raw", raw, "Reading the disk itself, where every call is a request." },
	{ "programs", programs, "Whole commands, with their shell, from an empty cache." },
};

LAB_SUITE(7, tests);
