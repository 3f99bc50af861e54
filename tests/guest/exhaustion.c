/* Running out of memory and processes, and what makes memory last. None of this runs on a Linux host. */
#include "support/harness.h"

#define TABLE_PAGES 96

/* Part of the program's file: read-only, so that it is shared and can be evicted, as code is. */
static const char contents[TABLE_PAGES * PAGE] = { 1, [TABLE_PAGES * PAGE - 1] = 2 };
static const volatile char *const table = contents;

static int sum_of_table(void)
{
	int sum = 0;

	for (int page = 0; page < TABLE_PAGES; page++)
		sum += table[page * PAGE] + table[(page + 1) * PAGE - 1];
	return sum;
}

/* Takes memory until brk refuses, or the kernel kills the process. */
static void eat_memory(void)
{
	for (char *more; (more = sbrk(16 * PAGE)) != (char *)-1;)
		touch_pages(more, 16 * PAGE, 1);
	_exit(ENOMEM);
}

static void expect_starved(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0));
	if (WIFEXITED(status))
		expect_equal(WEXITSTATUS(status), ENOMEM);
	else
		expect_equal(WTERMSIG(status), SIGKILL);
}

CASE(many_sleepers, "500 processes can sleep in 32 MB, and all wake", .needs = METRIX | ROOMY)
{
	enum { SLEEPERS = 500 };
	struct pipe asleep = make_pipe(), alarm_bell = make_pipe();
	long long before = gauge("process.count");

	for (int i = 0; i < SLEEPERS; i++) {
		spawn(sleeper) {
			close(alarm_bell.writer);
			post(asleep);
			expect_text(read_text(alarm_bell.reader), "");
		}
		await(asleep);
	}
	expect_equal(gauge("process.count"), before + SLEEPERS);
	close(alarm_bell.writer);
	for (int i = 0; i < SLEEPERS; i++)
		expect_exit(-1, 0);
}

CASE(memory, "a process that takes all memory is refused or killed, and a bystander is not", .needs = CRAMPED)
{
	pid_t bystander = start_idler();

	await_state(bystander, 'S');
	spawn(glutton)
		eat_memory();
	expect_starved(glutton);
	must(kill(bystander, SIGTERM));
	expect_killed(bystander, SIGTERM);
}

CASE(memory_in_a_call, "memory may also run out while the kernel fills a buffer", .needs = CRAMPED)
{
	spawn(glutton) {
		int zero = must(open("/dev/zero", O_RDONLY));

		for (char *more; (more = sbrk(MB)) != (char *)-1;)
			if (read(zero, more, MB) != MB)
				break;
		_exit(ENOMEM);
	}
	expect_starved(glutton);
}

CASE(copy_on_write, "memory may run out when shared pages are written, or copied by fork",
     .needs = CRAMPED | ROOT)
{
	int size = free_pages() * 6 / 10 * PAGE;
	long long usual = gauge("fork.copy_on_write");
	char *heap = grow_heap(size);

	touch_pages(heap, size, 1);
	set_knob("fork.copy_on_write", 0);
	pid_t copy = fork();
	if (copy == 0)
		_exit(0);
	int error = errno;
	set_knob("fork.copy_on_write", 1);
	spawn(writer)
		touch_pages(heap, size, 2);
	expect_starved(writer);
	set_knob("fork.copy_on_write", usual);
	expect_equal(copy, -1);
	expect_equal(error, ENOMEM);
	for (int offset = 0; offset < size; offset += PAGE)
		expect_equal(heap[offset], 1);
}

/* Whoever needs a page when there is none may be killed, so the forking is left to a group of its own. */
CASE(processes, "fork fails cleanly when there is no more room, and works again afterwards", .needs = CRAMPED)
{
	long long before = gauge("process.count");

	spawn(breeder) {
		pid_t child;

		must(setpgid(0, 0));
		while ((child = fork()) > 0)
			continue;
		if (child == 0)
			idle();
		int error = errno;
		signal(SIGTERM, SIG_IGN);
		kill(0, SIGTERM);
		_exit(error == EAGAIN ? ENOMEM : error);
	}
	int status;
	pid_t collected = waitpid(breeder, &status, 0);
	kill(-breeder, SIGKILL);
	expect_equal(collected, breeder);
	expect_equal(status, WIFEXITED(status) ? ENOMEM << 8 : SIGKILL);
	while (gauge("process.count") > before)
		sleep_for(10 * MILLISECOND);
	end_child(start_idler());
}

CASE(cache_yields, "a file larger than memory can be written, and then the cache makes way",
     .needs = CRAMPED | ROOT)
{
	static int block[4 * PAGE / sizeof(int)];
	int pages = free_pages(), fd = open_new("f");
	int blocks = (pages < 6 * MB / PAGE ? pages * PAGE * 3 / 2 : 4 * MB) / sizeof block;

	for (int i = 0; i < blocks; i++) {
		block[0] = block[COUNT(block) - 1] = i;
		expect_equal(write(fd, block, sizeof block), sizeof block);
	}
	in_child() {
		int size = (pages - pages / 16 - 100) * PAGE;
		touch_pages(grow_heap(size), size, 1);
	}
	must(lseek(fd, 0, SEEK_SET));
	for (int i = 0; i < blocks; i++) {
		expect_equal(read(fd, block, sizeof block), sizeof block);
		expect(block[0] == i && block[COUNT(block) - 1] == i);
	}
}

ROLE(reader)
{
	send_number((struct pipe){ 3, 4 }, sum_of_table());
	idle();
}

static void start_reader(struct pipe sums)
{
	spawn(reader)
		must(exec_role(this_program, "reader"));
	expect_equal(receive_number(sums), 3);
}

CASE(text_shared, "a program's text is read when needed, and once for all who run it", .needs = METRIX | ROOT)
{
	struct pipe sums = make_pipe();
	long long untouched = free_pages();

	start_reader(sums);
	long long with_one = gauge("memory.free");
	start_reader(sums);
	expect_between(untouched - with_one, TABLE_PAGES - 16, 3 * TABLE_PAGES);
	expect_between(with_one - gauge("memory.free"), 1, TABLE_PAGES / 3);
}

CASE(text_evicted, "under pressure a running program's text is dropped, and read again later",
     .needs = CRAMPED)
{
	expect_equal(sum_of_table(), 3);
	spawn(glutton)
		eat_memory();
	expect_starved(glutton);
	gauge("disk.sectors_read"); /* brings back the code that reads counters, and what lies near it */
	long long before = gauge("disk.sectors_read");
	expect_equal(sum_of_table(), 3);
	expect_between(gauge("disk.sectors_read") - before, TABLE_PAGES / 4 * (PAGE / 512),
	               4 * TABLE_PAGES * (PAGE / 512));
}
