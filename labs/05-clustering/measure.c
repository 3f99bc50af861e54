/*
 * Lab 5: a file's way to and from the disk, as the largest transfer grows. Every figure is for one megabyte.
 *
 * Most of the processor's work here is done in interrupt handlers, which no process is charged for, and which
 * hold up the clock's ticks. So it is found by subtraction. The work is done a second time beside a process
 * that only counts, and whatever time that one did not get is the work's.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <util/measure.h>

#define KILOBYTE 1024
#define MEGABYTE (1024 * KILOBYTE)
#define SECTORS_PER_KB 2
#define PAGE_KB 4
#define CALL_KB 8
#define LARGEST_KB 64
#define SWEEP_MB 2
#define LONG_MB 4
#define RANDOM_STRIDE 197 /* pages; odd, so no page comes twice */
#define CALIBRATION_US 50000
#define DISK "/dev/hda"

enum { PIO = 0, DMA = 2 }; /* values of ide.dma */

static const uint32_t limits_kb[] = { 8, 16, 32, 64 };
static const char *const names[] = { "first", "second" };

static char *buffer;
static int fds[COUNT_OF(names)];
static uint32_t file_count = 1, megabytes = SWEEP_MB, call_kb = CALL_KB;
static bool overwriting;
static int64_t busy, elapsed; /* for one megabyte of the last work that was timed */

/* The process that counts */

struct progress {
	int64_t time;
	uint32_t count;
};

static volatile uint32_t count_so_far;
static int progress_pipe[2];

static void tell_progress(int number)
{
	struct progress progress = { measure_now(), count_so_far };

	(void)number;
	must(write(progress_pipe[1], &progress, sizeof progress), "write");
}

static struct progress progress_of(pid_t counter)
{
	struct progress progress;

	must(kill(counter, SIGUSR1), "kill");
	must(read(progress_pipe[0], &progress, sizeof progress), "read");
	return progress;
}

static pid_t start_counting(void)
{
	struct sigaction action = { .sa_handler = tell_progress };
	pid_t parent = getpid(), counter;

	must(pipe(progress_pipe), "pipe");
	must(sigaction(SIGUSR1, &action, NULL), "sigaction");
	if ((counter = must(fork(), "fork")) > 0)
		return counter;
	while (getppid() == parent) /* which a failed check would end */
		while (++count_so_far % MEGABYTE != 0)
			continue;
	_exit(EXIT_FAILURE);
}

static int64_t processor_time(void (*work)(void))
{
	pid_t counter = start_counting();

	progress_of(counter); /* for its page faults */
	struct progress first = progress_of(counter);
	usleep(CALIBRATION_US);
	struct progress before = progress_of(counter);
	work();
	struct progress after = progress_of(counter);

	kill(counter, SIGKILL);
	must(waitpid(counter, NULL, 0), "waitpid");
	close(progress_pipe[0]);
	close(progress_pipe[1]);

	int64_t picoseconds_each = (before.time - first.time) * 1000 / (before.count - first.count);

	return after.time - before.time - (after.count - before.count) * picoseconds_each / 1000;
}

/* The work */

/* Goes through the files side by side, a call to each in turn. */
static void transfer_all(bool writing)
{
	ssize_t size = call_kb * KILOBYTE;

	for (uint32_t file = 0; file < file_count; file++)
		must(lseek(fds[file], 0, SEEK_SET), "lseek");
	for (uint32_t call = 0; call < megabytes * KILOBYTE / call_kb; call++) {
		int fd = fds[call % file_count];

		check((writing ? write(fd, buffer, size) : read(fd, buffer, size)) == size, "%s fell short",
		      writing ? "a write" : "a read");
	}
}

static void read_all(void)
{
	transfer_all(false);
}

static void write_all(void)
{
	transfer_all(true);
	for (uint32_t file = 0; file < file_count; file++)
		must(fsync(fds[file]), "fsync");
}

static void read_at_random(void)
{
	uint32_t pages = megabytes * KILOBYTE / PAGE_KB;

	for (uint32_t i = 1; i <= pages; i++) {
		must(lseek(fds[0], i * RANDOM_STRIDE % pages * PAGE_KB * KILOBYTE, SEEK_SET), "lseek");
		check(read(fds[0], buffer, PAGE_KB * KILOBYTE) == PAGE_KB * KILOBYTE, "a read fell short");
	}
}

static void empty_files(void)
{
	for (uint32_t file = 0; file < file_count; file++)
		must(ftruncate(fds[file], 0), "ftruncate");
}

/* Each file lies in one piece, as far as the disk allows. */
static void make_files(uint32_t count)
{
	need_real_disk(".");
	knob_try("flusher.interval", 3600);
	buffer = calloc(LARGEST_KB, KILOBYTE);
	check(buffer, "out of memory");
	for (file_count = 0; file_count < count; file_count++) {
		fds[file_count] = must(open(names[file_count], O_RDWR | O_CREAT, 0666), names[file_count]);
		for (uint32_t done = 0; done < megabytes * KILOBYTE / count; done += LARGEST_KB)
			if (write(fds[file_count], buffer, LARGEST_KB * KILOBYTE) < LARGEST_KB * KILOBYTE)
				test_skip("needs %u MB of free space", megabytes);
	}
}

/* The figures */

static void prepare(void (*work)(void))
{
	if (work == write_all && !overwriting)
		empty_files();
	drop_caches();
}

static void time_work(void (*work)(void))
{
	prepare(work);
	busy = processor_time(work) / megabytes;
	prepare(work);
	elapsed = measure_once(work, megabytes);
}

static void add_figures(void)
{
	figure("requests", "", measure_counted("disk.reads") + measure_counted("disk.writes"), megabytes, 1);
	figure("seek distance", "KB", measure_counted("disk.seek_distance"), megabytes * SECTORS_PER_KB, 0);
	figure("CPU", "ms", busy, MILLISECOND, 1);
	figure("elapsed", "ms", elapsed, MILLISECOND, 1);
}

static void add_row(const char *series, void (*work)(void))
{
	time_work(work);
	row(series);
	add_figures();
}

static void use_dma(void)
{
	knob_try("ide.dma", DMA);
	drop_caches();
	measure_once(read_all, 1);
	if (measure_counted("ide.dma_commands") <= 0)
		test_skip("this drive has no DMA");
}

/* A kernel without the lab has no limit to set, so it is measured once, and gives a flat line. */
static void sweep(const char *series, void (*work)(void))
{
	for (size_t i = 0; i < COUNT_OF(limits_kb); i++) {
		if (knob_try("cluster.limit", limits_kb[i]) || i == 0)
			time_work(work);
		row_at(series, "limit in KB", limits_kb[i]);
		add_figures();
	}
}

static void sweep_both_ways(void (*work)(void))
{
	make_files(1);
	knob_try("ide.dma", PIO);
	sweep("PIO", work);
	use_dma();
	sweep("DMA", work);
	knob_try("memory.runs", 0);
	sweep("DMA, pages apart", work);
}

static void reading(void)
{
	sweep_both_ways(read_all);
}

static void writing(void)
{
	sweep_both_ways(write_all);
}

static void two_files(void)
{
	make_files(2);
	knob_try("ide.dma", PIO);
	sweep("PIO", read_all);
}

static void guessing(void)
{
	make_files(1);
	use_dma();
	add_row("in order", read_all);
	add_row("at random", read_at_random);
	knob_try("cluster.read_ahead", 0);
	add_row("in order, no read-ahead", read_all);
	add_row("at random, no read-ahead", read_at_random);
}

static void placement(void)
{
	make_files(2);
	use_dma();
	for (uint32_t contiguous = 0; contiguous <= 1; contiguous++) {
		knob_try("ufs.contiguous", contiguous);
		empty_files();
		drop_caches();
		write_all();
		file_count = 1;
		megabytes = SWEEP_MB / 2;
		add_row(contiguous ? "by the stretch" : "by the block", read_all);
		file_count = 2;
		megabytes = SWEEP_MB;
	}
}

static void device(void)
{
	megabytes = LONG_MB;
	call_kb = LARGEST_KB;
	make_files(1);
	use_dma();
	add_row("read a file", read_all);
	add_row("write a new file", write_all);
	overwriting = true;
	add_row("overwrite a file", write_all);
	if ((fds[0] = open(DISK, O_RDONLY)) < 0)
		test_skip("needs the hard disk " DISK ", and this machine has none");
	add_row("read the disk", read_all);
}

static const struct test tests[] = {
	{ "read", reading, "Reading a file of 2 MB from an empty cache, 8 KB a call. For one megabyte:" },
	{ "write", writing, "Writing a new one likewise, with an fsync at the end." },
	{ "two-files", two_files, "Reading two files by turns." },
	{ "guessing", guessing, "Reading by DMA in order, and a page at a time at random." },
	{ "placement", placement, "Reading by DMA one of two files that grew side by side." },
	{ "device", device, "A file of 4 MB beside the disk itself, by DMA, 64 KB a call." },
};

LAB_SUITE(5, tests);
