/* The counts on their way up a family, and when calls fail. */
#include <sched.h>
#include <sys/times.h>

#include "load.h"

#define SECTOR 512
#define AT_EXIT 4 /* what a count may yet rise by, after a child's last look at it */

#define FIELD(name)                                  \
	{                                            \
#name, offsetof(struct rusage, name) \
	}

static const struct {
	const char *name;
	size_t offset;
} fields[] = { FIELD(ru_minflt),   FIELD(ru_majflt), FIELD(ru_inblock), FIELD(ru_oublock),
	       FIELD(ru_nsignals), FIELD(ru_nvcsw),  FIELD(ru_nivcsw) };

static long field(const struct rusage *usage, int index)
{
	return *(const long *)((const char *)usage + fields[index].offset);
}

/* Each count rises by an amount of its own, so that none can pass for another. */
static void use_everything(const char *file)
{
	static char bytes[20 * SECTOR];
	const int fd = must(open(file, O_RDWR | O_CREAT, 0644));

	touch_pages(grow_heap(200 * PAGE), random_between(150, 200) * PAGE, 1);
	for (int i = random_between(30, 40); i > 0; i--)
		must(raise(SIGUSR1));
	must(write(fd, bytes, sizeof bytes));
	for (int i = 0; i < 2 * AT_EXIT; i++) {
		set_knob("memory.drop_caches", 1); /* our own text goes too, and comes back by major faults */
		must(pread(fd, bytes, sizeof bytes, 0));
	}
	spawn(partner)
		for (;;)
			sched_yield();
	for (int i = random_between(70, 80); i > 0; i--)
		sched_yield();
	end_child(partner);
}

static void expect_fresh(void)
{
	struct rusage own = usage_of(RUSAGE_SELF), children = usage_of(RUSAGE_CHILDREN);

	for (int i = 0; i < COUNT(fields); i++) {
		note("%s of a new process", fields[i].name);
		expect_between(field(&own, i), 0, i == 0 ? 20 : 2);
		expect_equal(field(&children, i), 0);
	}
	expect_equal(children.ru_maxrss, 0);
}

/* Returns what wait4 says of a child that has had one of its own, and has told us what it saw. */
static struct rusage two_generations(void)
{
	const struct pipe answers = make_pipe();
	struct rusage seen[2];

	warm_up();
	spawn(child) {
		expect_fresh();
		spawn(grandchild) {
			touch_pages(grow_heap(300 * PAGE), 300 * PAGE, 1);
			use_everything(numbered("file", getpid()));
		}
		expect_exit(grandchild, 0);
		use_everything(numbered("file", getpid()));
		warm_up();
		seen[0] = usage_of(RUSAGE_CHILDREN);
		seen[1] = usage_of(RUSAGE_SELF);
		must(write(answers.writer, seen, sizeof seen));
	}
	struct rusage reported = collect(child);

	must(read(answers.reader, seen, sizeof seen));
	for (int i = 0; i < COUNT(fields); i++) {
		long sum = field(&seen[0], i) + field(&seen[1], i);

		note("%s, of a child and of the grandchild that it collected", fields[i].name);
		expect(field(&seen[0], i) > 0 && field(&seen[1], i) > 0);
		expect_between(field(&reported, i), sum, sum + AT_EXIT);
	}
	expect(seen[0].ru_maxrss > seen[1].ru_maxrss);
	expect_equal(reported.ru_maxrss, seen[0].ru_maxrss);
	return reported;
}

CASE(generations, "two children, each with a child of its own")
{
	set_action(SIGUSR1, count_signal, 0);
	struct rusage before = usage_of(RUSAGE_SELF), first = two_generations(), second = two_generations();
	struct rusage all = usage_of(RUSAGE_CHILDREN);

	for (int i = 0; i < COUNT(fields); i++) {
		note("%s in RUSAGE_CHILDREN, against wait4's two reports", fields[i].name);
		expect_equal(field(&all, i), field(&first, i) + field(&second, i));
	}
	expect_equal(since(before, ru_nsignals), 0);
	expect_equal(since(before, ru_oublock), 0);
}

static void fail_asking(void)
{
	for_each_failure("getrusage, times and wait4")
	{
		struct rusage usage, children;
		long long before = childrens_time();

		spawn(child)
			compute(MILLISECOND);
		await_state(child, 'Z');
		start_failing();
		bool answered = wait4(child, NULL, 0, &usage) == child &&
		                getrusage(RUSAGE_CHILDREN, &children) == 0 && times(&(struct tms){ 0 }) != -1;
		stop_failing();
		expect(answered);
		expect_between(total(children) - before, MILLISECOND, total(usage) + MILLISECOND);
	}
}

CASE(failures, "each allocation and each disk request fails in turn")
{
	const int raw = must(open("/dev/hdb", O_WRONLY)), pages = 200;

	for_each_failure("a write of two sectors to a raw disk")
	{
		struct rusage before = usage_of(RUSAGE_SELF);

		start_failing();
		int result = pwrite(raw, repeated('x', 2 * SECTOR), 2 * SECTOR, 0), injected = stop_failing();

		expect_equal(since(before, ru_oublock), expect_only_injected(result, injected) ? 2 : 0);
	}
	fail_asking();

	touch_pages(grow_heap(pages * PAGE), pages * PAGE, 1);
	expect(sbrk(-pages * PAGE) != (void *)-1);
	put_file("junk", "\177ELF and nothing more of use");
	must(chmod("junk", 0755));
	for_each_failure("fork, and an execve of a bad file")
	{
		long long before = own_time();

		start_failing();
		pid_t child = fork();
		if (child == 0)
			_exit(0);
		expect_equal(exec_role("junk", ""), -1);
		stop_failing();
		if (child > 0)
			expect_exit(child, 0);
		expect(own_time() > before && usage_of(RUSAGE_SELF).ru_maxrss >= pages * PAGE / KB);
	}
	must(unlink("junk"));
}
