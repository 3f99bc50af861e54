/* Signals: actions, masks, handlers, and what becomes of the calls that they interrupt. */
#include "support/harness.h"

#define SET_SIZE 8

static volatile bool own_blocked, other_blocked;
static siginfo_t latest_info;
static struct pipe handled;

CASE(default_actions, "by default a signal ends the process, except the few that are ignored or stop it")
{
	for (int number = 1; number < 32; number++) {
		if (number >= SIGSTOP && number <= SIGTTOU)
			continue;
		note("signal %d", number);
		spawn(child)
			must(raise(number));
		if (number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH)
			expect_exit(child, 0);
		else
			expect_killed(child, number);
	}
}

CASE(handler, "a handler runs before kill returns, stays installed, and gets the signal's number")
{
	for (int number = 1; number < 32; number++) {
		if (number == SIGKILL || number == SIGSTOP)
			continue;
		note("signal %d", number);
		set_action(number, count_signal, 0);
		expect_equal(kill(getpid(), number), 0);
		expect_equal(kill(getpid(), number), 0);
		expect_equal(times_caught[number], 2);
	}
}

CASE(old_action, "sigaction returns the action that it replaces")
{
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = SA_RESTART }, old;

	sigaddset(&action.sa_mask, SIGHUP);
	must(sigaction(SIGUSR1, &action, &old));
	expect(old.sa_handler == SIG_DFL);
	must(sigaction(SIGUSR1, NULL, &old));
	expect(old.sa_handler == count_signal);
	expect_equal(old.sa_flags & (SA_RESTART | SA_SIGINFO), SA_RESTART);
	expect(sigismember(&old.sa_mask, SIGHUP));
}

CASE(invalid, "SIGKILL and SIGSTOP cannot be caught or blocked, and bad numbers are EINVAL")
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	uint64_t set = -1, old[3];

	expect_error(sigaction(SIGKILL, &ignore, NULL), EINVAL);
	expect_error(sigaction(SIGSTOP, &ignore, NULL), EINVAL);
	must(syscall(SYS_rt_sigaction, SIGKILL, NULL, old, SET_SIZE));
	expect_error(syscall(SYS_rt_sigaction, 0, NULL, old, SET_SIZE), EINVAL);
	expect_error(syscall(SYS_rt_sigaction, HIGHEST_SIGNAL + 1, NULL, old, SET_SIZE), EINVAL);
	expect_error(syscall(SYS_rt_sigaction, SIGHUP, NULL, old, 4), EINVAL);
	expect_error(syscall(SYS_rt_sigprocmask, 3, &set, NULL, SET_SIZE), EINVAL);
	expect_error(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, 4), EINVAL);
	expect_error(syscall(SYS_rt_sigsuspend, &set, 4), EINVAL);
	expect_error(kill(getpid(), -1), EINVAL);
	expect_error(kill(getpid(), HIGHEST_SIGNAL + 1), EINVAL);
	must(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &set, NULL, SET_SIZE));
	must(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, old, SET_SIZE));
	expect_equal(~old[0], 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1));
}

CASE(blocked, "blocked signals wait, each at most once, and all arrive before unblocking returns")
{
	sigset_t none;

	sigemptyset(&none);
	for (int i = 0; i < 6; i++) {
		int number = i % 2 ? SIGUSR1 : SIGUSR2;

		set_action(number, count_signal, 0);
		block_signal(number);
		must(raise(number));
	}
	expect_equal(times_caught[SIGUSR1] + times_caught[SIGUSR2], 0);
	must(sigprocmask(SIG_SETMASK, &none, NULL));
	expect_equal(times_caught[SIGUSR1], 1);
	expect_equal(times_caught[SIGUSR2], 1);
}

CASE(ignored, "ignoring a signal discards it if pending; one sent later waits while it is blocked")
{
	block_signal(SIGUSR1);
	block_signal(SIGUSR2);
	must(raise(SIGUSR1));
	set_action(SIGUSR1, SIG_IGN, 0);
	set_action(SIGUSR2, SIG_IGN, 0);
	must(raise(SIGUSR2));
	set_action(SIGUSR1, count_signal, 0);
	set_action(SIGUSR2, count_signal, 0);
	unblock_signal(SIGUSR1);
	unblock_signal(SIGUSR2);
	expect_equal(times_caught[SIGUSR1], 0);
	expect_equal(times_caught[SIGUSR2], 1);
}

static void inspect_mask(int number)
{
	own_blocked = is_blocked(number);
	other_blocked = is_blocked(SIGUSR2);
	block_signal(SIGHUP);
}

CASE(handler_mask, "a handler runs with its signal and sa_mask blocked; its return restores the mask")
{
	struct sigaction action = { .sa_handler = inspect_mask };

	block_signal(HIGHEST_SIGNAL);
	sigaddset(&action.sa_mask, SIGUSR2);
	for (int i = 0; i < 4; i++) {
		action.sa_flags = (i & 1 ? SA_NODEFER : 0) | (i & 2 ? SA_SIGINFO : 0);
		note("flags 0x%x", (unsigned)action.sa_flags);
		must(sigaction(SIGUSR1, &action, NULL));
		must(raise(SIGUSR1));
		expect_equal(own_blocked, !(action.sa_flags & SA_NODEFER));
		expect(other_blocked && is_blocked(HIGHEST_SIGNAL));
		expect(!is_blocked(SIGUSR1) && !is_blocked(SIGUSR2) && !is_blocked(SIGHUP));
	}
}

CASE(reset_handler, "SA_RESETHAND gives a handler one turn")
{
	set_action(SIGUSR1, count_signal, SA_RESETHAND);
	must(raise(SIGUSR1));
	expect_equal(times_caught[SIGUSR1], 1);
	spawn(child)
		raise(SIGUSR1);
	expect_killed(child, SIGUSR1);
}

static void recurse(int number)
{
	int depth = ++times_caught[number];

	if (depth < 40)
		raise(number);
	expect_equal(times_caught[number], 40);
}

CASE(nested, "handlers nest, on a stack that grows to hold their frames")
{
	set_action(SIGUSR1, recurse, SA_NODEFER);
	must(raise(SIGUSR1));
	expect_equal(times_caught[SIGUSR1], 40);
}

static void keep_info(int number, siginfo_t *info, void *context)
{
	enum { MASK_OFFSET = 108 };
	uint64_t mask_before;

	memcpy(&mask_before, (char *)context + MASK_OFFSET, sizeof mask_before);
	expect(mask_before & 1 << (number - 1));
	latest_info = *info;
	count_signal(number);
}

CASE(siginfo, "with SA_SIGINFO a handler learns who sent the signal, or what became of a child")
{
	enum { FROM_KILL = 0, CHILD_EXITED = 1 };
	const struct sigaction action = { .sa_sigaction = keep_info, .sa_flags = SA_SIGINFO };

	must(sigaction(SIGUSR1, &action, NULL));
	must(sigaction(SIGCHLD, &action, NULL));
	block_signal(SIGUSR1);
	block_signal(SIGCHLD);
	spawn(sender) {
		must(kill(getppid(), SIGUSR1));
		_exit(7);
	}
	await_signal(SIGUSR1);
	expect_equal(latest_info.si_signo, SIGUSR1);
	expect_equal(latest_info.si_code, FROM_KILL);
	expect_equal(latest_info.si_pid, sender);
	expect_equal(latest_info.si_uid, getuid());
	await_signal(SIGCHLD);
	expect_equal(latest_info.si_code, CHILD_EXITED);
	expect_equal(latest_info.si_pid, sender);
	expect_equal(latest_info.si_status, 7);
}

CASE(siginfo_of_sigpipe, "the SIGPIPE for a write that nobody will read comes from the writer itself")
{
	const struct sigaction action = { .sa_sigaction = keep_info, .sa_flags = SA_SIGINFO };
	int ends[2];

	must(sigaction(SIGPIPE, &action, NULL));
	block_signal(SIGPIPE);
	must(pipe(ends));
	must(close(ends[0]));
	expect_error(write(ends[1], "x", 1), EPIPE);
	await_signal(SIGPIPE);
	expect_equal(latest_info.si_signo, SIGPIPE);
	expect_equal(latest_info.si_code, SI_USER);
	expect_equal(latest_info.si_pid, getpid());
	expect_equal(latest_info.si_uid, getuid());
}

CASE(siginfo_is_fresh, "a SIGPIPE tells who the writer is now, not who sent the last one", .needs = ROOT)
{
	const struct sigaction action = { .sa_sigaction = keep_info, .sa_flags = SA_SIGINFO };
	struct pipe ends = make_pipe();

	must(sigaction(SIGPIPE, &action, NULL));
	block_signal(SIGPIPE);
	must(close(ends.reader));
	in_child() {
		in_child()
			must(kill(getppid(), SIGPIPE));
		await_signal(SIGPIPE);
		expect(latest_info.si_signo == SIGPIPE && latest_info.si_pid != getpid());
		become(ALICE, GUESTS);
		expect_error(write(ends.writer, "x", 1), EPIPE);
		await_signal(SIGPIPE);
		expect_equal(latest_info.si_pid, getpid());
		expect_equal(latest_info.si_uid, ALICE);
	}
}

CASE(sigsuspend, "sigsuspend takes a signal that was already pending, and puts the old mask back")
{
	set_action(SIGUSR1, count_signal, SA_RESTART);
	block_signal(SIGUSR1);
	must(raise(SIGUSR1));
	await_signal(SIGUSR1);
	expect(is_blocked(SIGUSR1));
}

static void announce(int number)
{
	count_signal(number);
	post(handled);
}

/* Returns once `child` has been asleep, and has run its handler. */
static void interrupt(pid_t child)
{
	await_state(child, 'S');
	must(kill(child, SIGUSR1));
	await(handled);
}

static void prepare_interruptions(int flags)
{
	handled = make_pipe();
	set_action(SIGUSR1, announce, flags);
}

CASE(interrupted, "without SA_RESTART, a handler makes read, write and wait fail with EINTR")
{
	struct pipe empty = make_pipe(), full = make_pipe();
	char byte;

	prepare_interruptions(0);
	fill_pipe(full);
	spawn(child) {
		start_idler();
		expect_error(read(empty.reader, &byte, 1), EINTR);
		expect_error(write(full.writer, "x", 1), EINTR);
		expect_error(wait(NULL), EINTR);
	}
	for (int i = 0; i < 3; i++)
		interrupt(child);
	expect_exit(child, 0);
}

CASE(restarted, "with SA_RESTART, read and wait go on after the handler")
{
	struct pipe ends = make_pipe();

	prepare_interruptions(SA_RESTART);
	spawn(child) {
		expect_text(read_text(ends.reader), "text");
		spawn(grandchild)
			await(ends);
		post(handled);
		expect_equal(wait(NULL), grandchild);
	}
	interrupt(child);
	interrupt(child);
	put_text(ends.writer, "text");
	await(handled);
	interrupt(child);
	post(ends);
	expect_exit(child, 0);
}

CASE(never_restarted, "poll and nanosleep fail with EINTR in spite of SA_RESTART")
{
	prepare_interruptions(SA_RESTART);
	spawn(child) {
		struct timespec left;

		expect_error(poll(NULL, 0, -1), EINTR);
		expect_error(nanosleep(&(struct timespec){ .tv_sec = 100 }, &left), EINTR);
		expect_between(left.tv_sec, 100 - TIME_LIMIT_SECONDS, 100);
	}
	interrupt(child);
	interrupt(child);
	expect_exit(child, 0);
}

CASE(partial_write, "a write that is interrupted after some progress returns how far it got")
{
	static char data[200 * KB];
	struct pipe ends = make_pipe();

	prepare_interruptions(SA_RESTART);
	spawn(child)
		expect_between(write(ends.writer, data, sizeof data), 1, sizeof data - 1);
	interrupt(child);
	expect_exit(child, 0);
}

CASE(undisturbed, "a signal that is ignored or blocked does not interrupt a call")
{
	prepare_interruptions(0);
	set_action(SIGUSR2, SIG_IGN, 0);
	block_signal(SIGHUP);
	spawn(child) {
		expect_error(poll(NULL, 0, -1), EINTR);
		expect_equal(times_caught[SIGUSR1], 1);
	}
	await_state(child, 'S');
	must(kill(child, SIGUSR2));
	must(kill(child, SIGHUP));
	must(kill(child, SIGWINCH));
	interrupt(child);
	expect_exit(child, 0);
}

#define DIRECTION_FLAG 0x400

static void spoil_registers(int number)
{
	expect_equal(__builtin_ia32_readeflags_u32() & DIRECTION_FLAG, 0);
	expect_equal(((uintptr_t)__builtin_frame_address(0) + 8) % 16, 0);
	__asm__ volatile("xor %%eax, %%eax; xor %%ecx, %%ecx; xor %%edx, %%edx" ::
	                         : "eax", "ecx", "edx", "cc");
	count_signal(number);
}

CASE(registers, "a handler starts as a C function expects, and the interrupted code loses nothing")
{
	for (int flags = 0; flags <= SA_SIGINFO; flags += SA_SIGINFO) {
		/* -512 is what a kernel may use inside to mean "restart the call". */
		int a = -512, c = 2, d = 3, s = 4, saved_flags;

		times_caught[SIGALRM] = 0;
		set_action(SIGALRM, spoil_registers, flags | SA_RESTART);
		set_timer(5 * MILLISECOND, 0);
		__asm__ volatile("std; 1: cmpl $0, %5; je 1b; pushf; pop %4; cld"
		                 : "+a"(a), "+c"(c), "+d"(d), "+S"(s), "=b"(saved_flags)
		                 : "m"(times_caught[SIGALRM])
		                 : "cc");
		expect(a == -512 && c == 2 && d == 3 && s == 4);
		expect(saved_flags & DIRECTION_FLAG);
	}
}
