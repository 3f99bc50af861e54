/*
 * Lab 4: is the time that a process is charged the time that it took? Each test runs a load whose true
 * figures the monotonic clock can tell, and sets them beside what getrusage() says, in each mode of
 * accounting.
 */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <util/measure.h>

#define BUSY_TIME SECOND
#define SPLIT_ROUNDS 2
#define SPLIT_ROUND_TIME (350 * MILLISECOND)
#define DODGES 25
#define DODGE_PERCENT 80 /* of each tick is spent running */
#define SHORT_SLEEP (500 * MICROSECOND)
#define FORK_TIME (500 * MILLISECOND)
#define SPINS 15000 /* between looks at the clock, which is a system call */
#define ZEROS (64 * 1024)

static const char *const modes[] = { "1 whole ticks", "2 convert at exit", "3 convert on demand" };

/* A reading of the clock and of the usage of this process and its children, or the difference of two. */
struct times {
	int64_t elapsed, user, system;
};

static int64_t from_timeval(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static struct times read_times(void)
{
	struct rusage own, children;

	must(getrusage(RUSAGE_CHILDREN, &children), "getrusage");
	must(getrusage(RUSAGE_SELF, &own), "getrusage");
	return (struct times){ measure_now(), from_timeval(own.ru_utime) + from_timeval(children.ru_utime),
		               from_timeval(own.ru_stime) + from_timeval(children.ru_stime) };
}

static struct times times_since(struct times start)
{
	struct times now = read_times();

	check(now.user >= start.user && now.system >= start.system, "user or system time went backwards");
	return (struct times){ now.elapsed - start.elapsed, now.user - start.user,
		               now.system - start.system };
}

/* Each of these keeps the processor busy until `end`, and returns when it really stopped. */
static int64_t compute_until(int64_t end)
{
	int64_t now;

	while ((now = measure_now()) < end)
		for (volatile int i = 0; i < SPINS; i++)
			;
	return now;
}

static int64_t read_zeros_until(int64_t end)
{
	static char zeros[ZEROS];
	int device = must(open("/dev/zero", O_RDONLY), "/dev/zero");
	int64_t now;

	while ((now = measure_now()) < end)
		check(read(device, zeros, ZEROS) == ZEROS, "a read of /dev/zero fell short");
	close(device);
	return now;
}

static int64_t watch_clock_until(int64_t end)
{
	int64_t now;

	while ((now = measure_now()) < end)
		;
	return now;
}

/* Passes a byte to a child and back, so that there are thousands of switches to account for. */
static int64_t converse_until(int64_t end)
{
	int there[2], back[2];
	char byte = 0;

	must(pipe(there), "pipe");
	must(pipe(back), "pipe");
	pid_t child = must(fork(), "fork");
	if (child == 0) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1)
			must(write(back[1], &byte, 1), "write");
		_exit(0);
	}
	close(back[1]);
	while (measure_now() < end)
		check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1,
		      "the child did not answer");
	close(there[1]);
	reap(child, 0);
	return measure_now();
}

/* Sleeps end only at ticks, so a short one ends at the next. A load that starts there repeats exactly. */
static int64_t sleep_until_tick(void)
{
	must(nanosleep(&(struct timespec){ .tv_nsec = SHORT_SLEEP }, NULL), "nanosleep");
	return measure_now();
}

/* Sets the knob for the current row, or says that this kernel has none. */
static bool use_mode(size_t index)
{
	bool possible = knob_try("rusage.mode", index + 1);

	if (!possible)
		row_needs_lab(4);
	return possible;
}

static void for_each_mode(void (*measure)(void))
{
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		row(modes[i]);
		if (use_mode(i))
			measure();
	}
}

static void figure_shortfall(struct times taken)
{
	figure_percent("shortfall", taken.elapsed - taken.user - taken.system, taken.elapsed, 3);
}

static void measure_busy(void)
{
	static int64_t (*const workers[])(int64_t) = { compute_until, read_zeros_until, converse_until };
	pid_t children[COUNT_OF(workers)];

	sleep_until_tick();
	struct times start = read_times();

	for (size_t i = 0; i < COUNT_OF(workers); i++) {
		children[i] = must(fork(), "fork");
		if (children[i] == 0) {
			workers[i](start.elapsed + BUSY_TIME);
			_exit(0);
		}
	}
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		reap(children[i], 0);

	struct times taken = times_since(start);
	figure("elapsed", "ms", taken.elapsed, MILLISECOND, 2);
	figure("accounted", "ms", taken.user + taken.system, MILLISECOND, 2);
	figure_shortfall(taken);
}

/* Runs in a new process, whose whole life is this load, and sends how long it really spent in each way. */
static _Noreturn void be_split(int user_percent, int to_parent)
{
	struct times truth = { 0 };
	int64_t now = sleep_until_tick();

	for (int i = 0; i < SPLIT_ROUNDS; i++) {
		int64_t start = now, middle = compute_until(start + SPLIT_ROUND_TIME * user_percent / 100);

		now = read_zeros_until(start + SPLIT_ROUND_TIME);
		truth.user += middle - start;
		truth.system += now - middle;
	}
	_exit(write(to_parent, &truth, sizeof truth) != sizeof truth);
}

static void measure_split(int user_percent)
{
	struct times truth;
	struct rusage usage;
	int ends[2], status;

	must(pipe(ends), "pipe");
	sleep_until_tick();
	pid_t child = must(fork(), "fork");
	if (child == 0)
		be_split(user_percent, ends[1]);
	close(ends[1]);
	must(wait4(child, &status, 0, &usage), "wait4");
	check(status == 0 && read(ends[0], &truth, sizeof truth) == sizeof truth, "the load did not finish");
	close(ends[0]);

	int64_t user = from_timeval(usage.ru_utime), all = user + from_timeval(usage.ru_stime);
	check(all > 0, "wait4 says that a busy child took no time");
	figure_percent("true user", truth.user, truth.user + truth.system, 1);
	figure_percent("reported user", user, all, 1);
}

static void measure_dodger(void)
{
	int64_t tick = SECOND / sysconf(_SC_CLK_TCK), ran = 0;

	sleep_until_tick();
	struct times start = read_times();
	for (int i = 0; i < DODGES; i++) {
		int64_t woke = sleep_until_tick();

		ran += watch_clock_until(woke + tick * DODGE_PERCENT / 100) - woke;
	}

	struct times taken = times_since(start);
	check(taken.elapsed > (DODGES - 1) * tick, "sleeps did not last until the next tick");
	figure("elapsed", "ms", taken.elapsed, MILLISECOND, 2);
	figure("ran", "ms", ran, MILLISECOND, 2);
	figure_percent("charged", taken.user + taken.system, ran, 1);
}

static void fork_and_wait(void)
{
	pid_t child = must(fork(), "fork");

	if (child == 0)
		_exit(0);
	reap(child, 0);
}

/* The shortfall needs a loop of its own, since measure_loop() sleeps before it starts. */
static void measure_forks(void)
{
	figure_time("time", measure_loop(fork_and_wait, 1));
	figure_counted("pages shared", "fork.pages_shared");

	sleep_until_tick();
	struct times start = read_times();
	for (uint32_t i = measure_operations(); i > 0; i--)
		fork_and_wait();

	struct times taken = times_since(start);
	if (taken.user + taken.system > 0)
		figure_shortfall(taken);
	else
		row_remark("shortfall skipped: " NEEDS_LAB, 4);
}

static void busy(void)
{
	for_each_mode(measure_busy);
}

static void split(void)
{
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		for (int user_percent = 25; user_percent < 100; user_percent += 50) {
			row_at(modes[i], "aim (%)", user_percent);
			if (use_mode(i))
				measure_split(user_percent);
		}
	}
}

static void dodger(void)
{
	for_each_mode(measure_dodger);
}

static void forks(void)
{
	measure_least_time = MAX(measure_least_time, FORK_TIME);
	drop_caches(); /* which also maps every page of this program, so that each row forks as many */
	row("as booted");
	measure_forks();
	for_each_mode(measure_forks);
}

static const struct test tests[] = {
	{ "fork-wait", forks, "John Baldwin's loop: fork a child that exits at once, and wait for it." },
	{ "busy", busy,
	  "Four processes keep the machine busy: one computes, one reads /dev/zero, two talk through pipes. "
	  "The "
	  "shortfall is the share of the elapsed time that is in nobody's user or system time." },
	{ "split", split,
	  "A process computes and reads /dev/zero by turns. The clock tells its true share of user time, and "
	  "wait4 what the kernel believes." },
	{ "dodger", dodger,
	  "A process runs for 80% of each clock tick, and sleeps through the tick itself. 'charged' is a "
	  "share "
	  "of the time that it saw itself run, which leaves out going to sleep and waking." },
};

LAB_SUITE(4, tests);
