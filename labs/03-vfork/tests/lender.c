/* What may befall a parent in vfork. */
#include "loan.h"

#define LONGEST_WAIT (500 * MILLISECOND)

static volatile int children_made, child_is_done, handled_too_soon;

static void handle(int number)
{
	handled_too_soon += !child_is_done;
	count_signal(number);
}

static uint64_t signal_mask(void)
{
	uint64_t mask = 0;

	for (int number = 1; number <= HIGHEST_SIGNAL; number++)
		mask = mask << 1 | is_blocked(number);
	return mask;
}

/* Some signals would kill or stop the parent, but for its having blocked, caught or ignored them. */
static void signal_parent_with(int number, bool blocked, void (*action)(int))
{
	note("signal %d, which is %s", number,
	     blocked             ? "blocked"
	     : action == SIG_IGN ? "ignored"
	                         : "caught");
	in_child() {
		sigset_t pending;

		must(setpgid(0, 0));
		child_is_done = false;
		set_action(number, action, 0);
		if (blocked)
			block_signal(number);
		uint64_t mask = signal_mask();
		borrow(child) {
			expect_equal(signal_mask(), mask);
			must(kill(getppid(), number));
			linger();
			child_is_done = true;
		}
		expect(child_is_done && !handled_too_soon);
		expect_equal(times_caught[number], action == handle);
		expect_equal(signal_mask(), mask);
		must(sigpending(&pending));
		expect_equal(sigismember(&pending, number), blocked);
		expect_exit(child, 0);
	}
}

static void signal_parent(int flags)
{
	note(flags ? "with SA_RESTART" : "without SA_RESTART");
	children_made = child_is_done = times_caught[SIGUSR1] = times_caught[SIGUSR2] = 0;
	set_action(SIGUSR1, handle, flags);
	set_action(SIGUSR2, handle, flags);
	set_action(SIGHUP, SIG_IGN, 0);
	block_signal(SIGUSR2);
	borrow(child) {
		int signals[] = { SIGUSR1, SIGUSR2, SIGHUP, SIGWINCH };

		expect_equal(++children_made, 1);
		expect(is_blocked(SIGUSR2) && !is_blocked(SIGUSR1));
		shuffle(signals, COUNT(signals));
		for (int i = 0; i < COUNT(signals); i++) {
			must(kill(getppid(), signals[i]));
			linger();
		}
		child_is_done = true;
	}
	expect_equal(handled_too_soon, 0);
	expect(child_is_done);
	expect_equal(times_caught[SIGUSR1], 1);
	expect(is_blocked(SIGUSR2) && !is_blocked(SIGHUP) && !is_blocked(SIGTSTP));
	expect_equal(times_caught[SIGUSR2], 0);
	unblock_signal(SIGUSR2);
	expect_equal(times_caught[SIGUSR2], 1);
	expect_exit(child, 0);
}

/* With nothing else to do, the machine is idle unless the parent spins. */
static void expect_parent_sleeps(void)
{
	borrow(child) {
		must(kill(getppid(), SIGUSR1));
		long long before = gauge("cpu.idle_ticks");
		sleep_for(100 * MILLISECOND);
		note("the parent must sleep, though it has a signal pending");
		expect_between(gauge("cpu.idle_ticks") - before, 5, 20);
	}
	expect_exit(child, 0);
}

CASE(handlers, "the child sends its parent signals that are caught, blocked and ignored")
{
	signal_parent_with(SIGTERM, true, SIG_DFL);
	signal_parent_with(SIGTSTP, true, SIG_DFL);
	signal_parent_with(SIGTERM, false, SIG_IGN);
	signal_parent_with(SIGTSTP, false, SIG_IGN);
	for (int i = 0; i < 5; i++)
		signal_parent_with(
		        (int[]){ SIGTERM, SIGTSTP, SIGCONT, SIGSEGV, random_between(34, HIGHEST_SIGNAL) }[i],
		        false, handle);
	signal_parent(0);
	signal_parent(SA_RESTART);
	expect_parent_sleeps();
}

static void stop_parent(int number, bool cancelled)
{
	const struct pipe started = make_pipe(), go_on = make_pipe();

	note("the parent is sent signal %d%s", number, cancelled ? " and then SIGCONT" : "");
	child_is_done = false;
	spawn(parent) {
		must(setpgid(0, 0)); /* SIGTSTP does nothing in an orphaned group */
		borrow(child) {
			post(started);
			await(go_on);
			child_is_done = true;
		}
		expect(child_is_done);
		expect_exit(child, 0);
	}
	await(started);
	must(kill(parent, number));
	linger();
	expect_equal(waitpid(parent, NULL, WNOHANG | WUNTRACED), 0);
	if (cancelled)
		must(kill(parent, SIGCONT));
	linger();
	post(go_on);
	if (!cancelled) {
		expect_stopped(parent, number);
		must(kill(parent, SIGCONT));
	}
	expect_exit(parent, 0);
}

CASE(stops, "the parent is told to stop, and then a child is")
{
	const struct pipe stopping = make_pipe();

	stop_parent(SIGSTOP, false);
	stop_parent(SIGTSTP, false);
	stop_parent(SIGTTIN, false);
	stop_parent(SIGTTOU, false);
	stop_parent(SIGSTOP, true);
	stop_parent(SIGTSTP, true);

	note("the child stops itself");
	spawn(helper) {
		pid_t stopped = receive_number(stopping);

		await_state(stopped, 'T');
		linger();
		must(kill(stopped, SIGCONT));
	}
	borrow(child) {
		send_number(stopping, getpid());
		must(kill(getpid(), SIGSTOP));
		child_is_done = true;
	}
	expect(child_is_done);
	expect_exit(helper, 0);
}

static void expect_killed_soon(pid_t parent, int number)
{
	int status = 0;

	for (long long end = now() + LONGEST_WAIT; must(waitpid(parent, &status, WNOHANG)) == 0;) {
		if (now() > end)
			fail(SITE("waitpid(parent)"), "it has died", "it is still waiting for its child");
		sleep_for(MILLISECOND);
	}
	expect_equal(status, number);
}

static void kill_parent(int number, bool child_execs)
{
	const int size = random_between(16, 48) * PAGE, filling = random_between('a', 'z');
	const struct pipe from_child = make_pipe(), go_on = make_pipe();

	note("the parent is sent SIGUSR1, which it catches, and signal %d", number);
	spawn(parent) {
		char *heap = memset(grow_heap(size), filling, size);

		set_action(SIGUSR1, handle, 0);
		borrow(child) {
			post(from_child);
			await(go_on);
			expect_equal(handled_too_soon, 0);
			expect_filled(heap, size, filling);
			touch_pages(grow_heap(size), size, 1);
			post(from_child);
			if (child_execs)
				must(execl("/bin/true", "true", (char *)NULL));
		}
	}
	close(from_child.writer);
	await(from_child);
	must(kill(parent, SIGUSR1));
	must(kill(parent, number));
	expect_killed_soon(parent, number);

	/* This takes over whatever the parent's death has freed: its pages, its stack, its process. */
	spawn(successor) {
		memset(grow_heap(2 * size), 'X', 2 * size);
		borrow(child) {
			post(go_on);
			await(from_child);
			expect_text(read_text(from_child.reader), "");
			linger();
			child_is_done = true;
		}
		expect(child_is_done);
	}
	expect_exit(successor, 0);
}

/* The grandparent may wake at the death or when the memory is free. */
static void kill_borrower(void)
{
	note("a borrower is killed while it has lent the memory on");
	in_child() {
		borrow(child) {
			borrow(grandchild) {
				/* After the kill, the stack may be the grandparent's again, so this uses
				 * none. */
				__asm__ volatile("int $0x80; mov %3, %%eax; int $0x80"
				                 :
				                 : "a"(SYS_kill), "b"(getppid()), "c"(SIGKILL),
				                   "i"(SYS_exit));
			}
		}
		expect_killed(child, SIGKILL);
	}
}

CASE(killed, "the parent is killed, and its child then exits or execs")
{
	bool first_execs = random_between(0, 1);

	kill_parent(SIGKILL, first_execs);
	kill_parent(SIGTERM, !first_execs);
	kill_parent((int[]){ SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, HIGHEST_SIGNAL }[random_between(0, 4)],
	            first_execs);
	kill_borrower();
}

CASE(refused, "zombies fill the table of processes")
{
	set_action(SIGUSR1, count_signal, 0);
	become(ALICE, STAFF);
	long long before = gauge("process.vforks");

	for (;; children_made++) {
		pid_t child = vfork();

		if (child == 0)
			_exit(0);
		if (child < 0)
			break;
	}
	expect_equal(errno, EAGAIN);
	expect_equal(gauge("process.vforks") - before, children_made);
	expect(!is_blocked(SIGUSR1));
	while (children_made--)
		expect_exit(-1, 0);
	borrow(child)
		child_is_done = true;
	expect(child_is_done);
}
