/* The fields that are not times, and what accounting costs. */
#include <sched.h>

#include "load.h"

#define LAPS 5
#define ROUNDS 100
#define SECTOR 512
#define LOOP_TIME 2 /* of 100 instructions */

CASE(switches, "sleeps alone, and then computes and yields beside a rival")
{
	const int sleeps = random_between(10, 20), yields = random_between(5, 10);

	warm_up();
	note("a process sleeps %d times", sleeps);
	in_child() {
		struct rusage before = usage_of(RUSAGE_SELF);

		for (int i = 0; i < sleeps; i++)
			sleep_for(5 * MILLISECOND);
		expect_equal(since(before, ru_nvcsw), sleeps);
		expect_between(since(before, ru_nivcsw), 0, 3);
	}

	note("a process yields %d times to another that yields", yields);
	spawn(partner)
		for (;;)
			sched_yield();
	struct rusage before = usage_of(RUSAGE_SELF);
	for (int i = 0; i < yields; i++)
		sched_yield();
	expect_between(since(before, ru_nivcsw), yields, yields + 3);
	expect_equal(since(before, ru_nvcsw), 0);
	end_child(partner);

	note("two processes compute at once");
	spawn(rival)
		compute(SECOND);
	before = usage_of(RUSAGE_SELF);
	compute(150 * MILLISECOND);
	expect_between(since(before, ru_nivcsw), 1, 30);
	expect_equal(since(before, ru_nvcsw), 0);
	end_child(rival);
}

CASE(waits, "waits for the disk, and is stopped")
{
	const int count = random_between(10, 20), disk = must(open("/dev/hda", O_RDONLY));
	char sector[SECTOR];

	warm_up();
	note("a process reads %d sectors of a raw disk, one at a time", count);
	struct rusage before = usage_of(RUSAGE_SELF);
	slow_down_disk(10);
	for (int i = 0; i < count; i++)
		must(read(disk, sector, SECTOR));
	expect_between(since(before, ru_nvcsw), count, 3 * count);
	expect_between(since(before, ru_nivcsw), 0, 3);

	note("a process stops itself %d times", count);
	spawn(child) {
		before = usage_of(RUSAGE_SELF);
		for (int i = 0; i < count; i++)
			must(raise(SIGSTOP));
		expect_equal(since(before, ru_nvcsw), count);
	}
	for (int i = 0; i < count; i++) {
		expect_stopped(child, SIGSTOP);
		must(kill(child, SIGCONT));
	}
	expect_exit(child, 0);
}

CASE(clock_reads, "switches for many ticks, without asking the time")
{
	const struct pipe there = make_pipe(), back = make_pipe();

	warm_up();
	spawn(partner)
		for (;; post(back))
			await(there);
	long long ticks = gauge("clock.ticks"), reads = gauge("clock.pit_reads");
	for (int i = 0; i < 200; i++) {
		compute(MILLISECOND);
		post(there);
		await(back);
	}
	observe("reads", "%lld", gauge("clock.pit_reads") - reads);
	observe("ticks", "%lld", gauge("clock.ticks") - ticks);
	end_child(partner);
}

static void transfer(const char *path, int flags, int kilobytes)
{
	static char buffer[KB];
	int fd = must(open(path, flags, 0644));

	for (int i = 0; i < kilobytes; i++)
		expect_equal(flags == O_RDONLY ? read(fd, buffer, KB) : write(fd, buffer, KB), KB);
	close(fd);
}

static void observe_transfer(const char *step, const char *path, int flags, int kilobytes)
{
	struct rusage before = usage_of(RUSAGE_SELF);

	transfer(path, flags, kilobytes);
	observe(step, "%ld", flags == O_RDONLY ? since(before, ru_inblock) : since(before, ru_oublock));
}

CASE(disk, "KILOBYTES: writes a file twice, reads it twice, and writes to the second disk")
{
	const int kilobytes = number_argument(0);
	const char *name = random_name(8);

	observe_transfer("writing a new file", name, O_WRONLY | O_CREAT, kilobytes);
	observe_transfer("writing it again while it is dirty", name, O_WRONLY, kilobytes);
	struct rusage before = usage_of(RUSAGE_SELF);
	set_knob("memory.drop_caches", 1);
	observe("flushing it", "%ld", since(before, ru_oublock));
	observe_transfer("reading it from the disk", name, O_RDONLY, kilobytes);
	observe_transfer("reading it from the cache", name, O_RDONLY, kilobytes);
	observe_transfer("writing to a raw disk", "/dev/hdb", O_WRONLY, kilobytes);

	set_knob("memory.drop_caches", 1);
	in_child() {
		transfer(name, O_RDONLY, kilobytes);
		transfer(name, O_WRONLY, kilobytes);
	}
	observe("a child's reading", "%ld", usage_of(RUSAGE_CHILDREN).ru_inblock);
	observe("a child's writing", "%ld", usage_of(RUSAGE_CHILDREN).ru_oublock);
}

static void expect_dirtied(int fd, int offset, int length, int sectors)
{
	static const char bytes[2 * PAGE];
	struct rusage before = usage_of(RUSAGE_SELF);

	note("%d bytes are written at offset %d", length, offset);
	expect_equal(pwrite(fd, bytes, length, offset), length);
	expect_equal(since(before, ru_oublock), sectors);
	expect_equal(since(before, ru_inblock), 0);
}

CASE(sectors, "KILOBYTES: the counts are exact")
{
	transfer("exact", O_WRONLY | O_CREAT, number_argument(0));
	set_knob("memory.drop_caches", 1);
	usage_of(RUSAGE_SELF); /* so that no read of this program comes between the next two */
	long long requested = gauge("disk.sectors_read");
	struct rusage before = usage_of(RUSAGE_SELF);
	transfer("exact", O_RDONLY, number_argument(0));
	transfer("/dev/hda", O_RDONLY, random_between(3, 9));
	long counted = since(before, ru_inblock);
	requested = gauge("disk.sectors_read") - requested;
	note("against the counter disk.sectors_read");
	expect_equal(counted, requested);

	const int fd = must(open("exact", O_WRONLY));
	expect_dirtied(fd, 400, 700, 3);
	expect_dirtied(fd, 400, 700, 0);
	expect_dirtied(fd, 0, PAGE, 5);
	expect_dirtied(fd, 2 * PAGE - 1, 2, 2);
	expect_dirtied(fd, 3 * PAGE + 5 * SECTOR, 1, 1);
	expect_dirtied(fd, 3 * PAGE, 2 * PAGE, 15);

	note("part of a sector is written to a raw disk, and then three whole ones");
	const int raw = must(open("/dev/hdb", O_WRONLY));
	before = usage_of(RUSAGE_SELF);
	must(pwrite(raw, "x", 1, 100));
	expect_equal(since(before, ru_oublock), 1);
	must(pwrite(raw, repeated('x', 3 * SECTOR), 3 * SECTOR, SECTOR));
	expect_equal(since(before, ru_oublock), 4);
}

/* Nobody asks while the memory is large. */
static void expect_peak_remembered(void)
{
	const int pages = random_between(500, 600);
	struct rusage usage;

	for (int how = 0; how < 3; how++) {
		note("a child grows by %d pages and shrinks again; then it %s", pages,
		     (const char *[]){ "asks", "stops", "exits" }[how]);
		spawn(child) {
			long long kilobytes = (listed(getpid(), 2) + pages) * PAGE / KB;

			touch_pages(grow_heap(pages * PAGE), pages * PAGE, 1);
			expect(sbrk(-pages * PAGE) != (void *)-1);
			if (how == 0)
				expect_between(usage_of(RUSAGE_SELF).ru_maxrss, kilobytes, kilobytes + 32);
			if (how == 1)
				must(raise(SIGSTOP));
		}
		int status;
		expect_equal(wait4(child, &status, WUNTRACED, &usage), child);
		expect_equal(WIFSTOPPED(status), how == 1);
		expect_between(usage.ru_maxrss, pages * PAGE / KB, (pages + 100) * PAGE / KB);
		if (how == 1)
			end_child(child);
	}
	note("the parent's own size");
	expect_between(usage_of(RUSAGE_SELF).ru_maxrss, 1, 100 * PAGE / KB);
}

static void grow_and_exec(int pages, int signals)
{
	char *heap = grow_heap(pages * PAGE);
	struct rusage before = usage_of(RUSAGE_SELF);

	touch_pages(heap, pages * PAGE, 1);
	expect_between(since(before, ru_minflt), pages, pages + 10);
	expect_between(usage_of(RUSAGE_SELF).ru_maxrss, pages * PAGE / KB, (pages + 100) * PAGE / KB);
	for (int i = 0; i < signals; i++)
		must(raise(SIGUSR1));
	expect_equal(since(before, ru_nsignals), signals);
	/* This takes our own text too. Exec alone need cause no major fault, as it may read ahead. */
	set_knob("memory.drop_caches", 1);
	must(execl("/bin/sh", "sh", "-c", ":", (char *)NULL));
}

CASE(events, "two children grow, catch signals, empty the cache, and exec a smaller program")
{
	const int pages[] = { random_between(300, 400), random_between(150, 200) };
	const int signals = random_between(3, 9);
	struct rusage used[2];

	set_action(SIGUSR1, count_signal, 0);
	for (int i = 0; i < 2; i++) {
		note("a child touches %d pages and catches %d signals", pages[i], signals);
		spawn(child)
			grow_and_exec(pages[i], signals);
		used[i] = collect(child);
		expect_between(used[i].ru_maxrss, pages[i] * PAGE / KB, (pages[i] + 100) * PAGE / KB);
		expect_between(used[i].ru_minflt, pages[i], pages[i] + 100);
		expect_between(used[i].ru_majflt, 1, 50);
		expect_equal(used[i].ru_nsignals, signals);
	}

	note("RUSAGE_CHILDREN, against wait4's two reports");
	struct rusage all = usage_of(RUSAGE_CHILDREN);
	expect_equal(all.ru_maxrss, used[0].ru_maxrss);
	expect_equal(all.ru_minflt, used[0].ru_minflt + used[1].ru_minflt);
	expect_equal(all.ru_majflt, used[0].ru_majflt + used[1].ru_majflt);
	expect_equal(all.ru_nsignals, 2 * signals);
	expect_equal(all.ru_nvcsw, used[0].ru_nvcsw + used[1].ru_nvcsw);
	expect_equal(all.ru_nivcsw, used[0].ru_nivcsw + used[1].ru_nivcsw);
	expect_equal(
	        all.ru_ixrss | all.ru_idrss | all.ru_isrss | all.ru_nswap | all.ru_msgsnd | all.ru_msgrcv, 0);
	expect_peak_remembered();
}

CASE(calls, "times getpid, and a loop")
{
	for (int lap = 0; lap < LAPS; lap++) {
		start_timer("getpid");
		for (int i = 0; i < ROUNDS; i++)
			getpid();
		stop_timer("getpid");
		timed_compute(ROUNDS * LOOP_TIME);
	}
}

static void pass_byte(int to, int from)
{
	char byte = 0;

	if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
		fail(SITE("pass_byte"), "a byte goes through a pipe", strerror(errno));
}

CASE(round_trips, "times pipes within one process, and between two")
{
	const struct pipe there = make_pipe(), back = make_pipe();

	for (int lap = 0; lap < LAPS; lap++) {
		start_timer("alone");
		for (int i = 0; i < ROUNDS; i++) {
			pass_byte(there.writer, there.reader);
			pass_byte(back.writer, back.reader);
		}
		stop_timer("alone");
	}
	spawn(partner)
		for (;;)
			pass_byte(back.writer, there.reader);
	must(read(back.reader, &(char){ 0 }, 1));
	for (int lap = 0; lap < LAPS; lap++) {
		start_timer("together");
		for (int i = 0; i < ROUNDS; i++)
			pass_byte(there.writer, back.reader);
		stop_timer("together");
	}
	end_child(partner);
}
