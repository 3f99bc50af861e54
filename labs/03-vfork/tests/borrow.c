/* What a child of vfork may do, and what ends its loan. */
#include "loan.h"

static char *volatile const UNMAPPED = (char *)16;
static volatile int shared;

ROLE(wait_for_parent)
{
	shared = -1;
	await((struct pipe){ 3, 4 });
	return 0;
}

CASE(shares, "the parent sees what the child wrote, in old pages and in new ones")
{
	static char *volatile heap;
	const int secret = new_secret(), size = random_between(2, 20) * PAGE, code = random_between(1, 100);
	volatile int on_stack = 0;

	borrow(child) {
		shared = getpid();
		on_stack = secret;
		heap = memset(grow_heap(size), code, size);
		_exit(code);
	}
	expect_exit(child, code);
	expect_equal(shared, child);
	expect_equal(on_stack, secret);
	expect_equal(syscall(SYS_brk, 0), (long)(heap + size));
	expect_filled(heap, size, code);

	note("with fork.copy_on_write=0, which is for fork alone");
	set_knob("fork.copy_on_write", 0);
	borrow(second)
		shared = secret;
	expect_exit(second, 0);
	expect_equal(shared, secret);
	long long copied = gauge("fork.pages_copied");
	in_child()
		shared = 0;
	expect_equal(shared, secret);
	expect_between(gauge("fork.pages_copied") - copied, size / PAGE, 1000);
}

CASE(waits, "tells the host the order in which things happen")
{
	borrow(child) {
		linger();
		observe("event", "the child has slept");
		spin_for(random_between(50, 90) * MILLISECOND);
		observe("event", "the child has computed");
	}
	observe("event", "vfork returns in the parent");
	expect_exit(child, 0);
}

/* A parent that is woken only by the exit hangs here, since the new program waits for it. */
CASE(exec, "the parent runs beside the new program")
{
	const struct pipe go_on = make_pipe();
	const int secret = new_secret();

	borrow(child) {
		shared = secret;
		start_timer("waking");
		must(exec_role(this_program, "wait_for_parent"));
	}
	stop_timer("waking");
	await_state(child, 'S');
	expect_equal(shared, secret);
	post(go_on);
	expect_exit(child, 0);
	expect_equal(shared, secret);
}

static void die_of(int number)
{
	note("the child dies of signal %d", number);
	shared = 0;
	borrow(child) {
		shared = number;
		if (number == SIGILL)
			__asm__ volatile("ud2");
		if (number == SIGSEGV)
			*(volatile int *)UNMAPPED = 0;
		if (number == SIGALRM)
			set_timer(10 * MILLISECOND, 0);
		else
			kill(getpid(), number);
		idle();
	}
	expect_equal(shared, number);
	expect_killed(child, number);
}

CASE(child_killed, "a signal from the child itself, from a fault or from a timer")
{
	int signals[] = { SIGKILL, SIGTERM, SIGILL, SIGSEGV, SIGALRM };

	shuffle(signals, COUNT(signals));
	for (int i = 0; i < COUNT(signals); i++)
		die_of(signals[i]);
}

CASE(failed_exec, "a missing file, a bad one, and a bad argument")
{
	const char *junk = random_name(8);
	const int secret = new_secret();

	put_file(junk, "\177ELF and nothing more of use");
	must(chmod(junk, 0755));
	borrow(child) {
		expect_error(exec_role("./missing", ""), ENOENT);
		expect_error(exec_role(junk, ""), ENOEXEC);
		expect_error(execve(this_program, (char *[]){ "name", UNMAPPED, NULL }, NULL), EFAULT);
		linger();
		shared = secret;
	}
	note("the child sets this just before it exits");
	expect_equal(shared, secret);
	expect_exit(child, 0);
}

CASE(only_memory, "the child changes all that it has, and the parent looks at its own")
{
	const char *name = random_name(8), *text = random_name(20);
	const int fd = open_new(name), other = random_between(10, 15);

	set_action(SIGUSR1, count_signal, 0);
	borrow(child) {
		put_text(fd, text);
		must(close(fd));
		must(dup2(STDIN_FILENO, other));
		set_action(SIGUSR1, SIG_IGN, 0);
		block_signal(SIGUSR1);
		expect_equal(umask(0), 022);
		must(chdir(".."));
		become(ALICE, STAFF);
	}
	expect_exit(child, 0);
	expect_equal(lseek(fd, 0, SEEK_CUR), strlen(text));
	expect_error(close(other), EBADF);
	must(raise(SIGUSR1));
	expect_equal(times_caught[SIGUSR1], 1);
	expect_equal(umask(0), 022);
	expect_equal(geteuid(), 0);
	expect_text(file_text(name), text);
}

static void nest(void)
{
	note("a borrower calls vfork and fork");
	shared = 0;
	borrow(child) {
		borrow(grandchild)
			shared = 1;
		linger();
		in_child()
			shared = 100;
		linger();
		shared++;
	}
	expect_equal(shared, 2);
	expect_exit(child, 0);
}

static void after_fork(void)
{
	const struct pipe written = make_pipe();

	note("a process that was forked earlier looks at its own memory, and exits during the loan");
	shared = 1;
	spawn(brother) {
		await(written);
		expect_equal(shared, 1);
	}
	borrow(child) {
		shared = 2;
		post(written);
		linger();
		shared = 3;
	}
	expect_equal(shared, 3);
	expect_exit(brother, 0);
	expect_exit(child, 0);
}

static void after_exec(struct pipe go_on)
{
	note("an earlier borrower, which has called exec, exits during the next loan");
	shared = 0;
	borrow(first)
		must(exec_role(this_program, "wait_for_parent"));
	borrow(second) {
		post(go_on);
		await_state(first, 'Z');
		linger();
		shared = 1;
	}
	expect_equal(shared, 1);
	expect_exit(first, 0);
	expect_exit(second, 0);
}

static void lend_for(int milliseconds)
{
	borrow(child) {
		sleep_for(milliseconds * MILLISECOND);
		shared = milliseconds;
	}
	expect_equal(shared, milliseconds);
	expect_exit(child, 0);
}

static void side_by_side(void)
{
	int milliseconds[] = { 20, 40, 60, 80 };

	note("several processes lend their memory at once");
	shuffle(milliseconds, COUNT(milliseconds));
	for (int i = 0; i < COUNT(milliseconds); i++) {
		spawn(lender)
			lend_for(milliseconds[i]);
	}
	for (int i = 0; i < COUNT(milliseconds); i++)
		expect_exit(-1, 0);
}

/* Nobody has to wait for this child, so it may be freed before its parent, which runs last, has woken. */
static void child_is_gone(void)
{
	note("the parent ignores SIGCHLD and has a low priority");
	in_child() {
		set_action(SIGCHLD, SIG_IGN, 0);
		for (int round = 0; round < 4; round++) {
			spin_for(60 * MILLISECOND);
			borrow(child)
				shared = getpid();
			expect_equal(child, shared);
		}
	}
}

CASE(family, "loans among other processes")
{
	after_exec(make_pipe());
	nest();
	after_fork();
	side_by_side();
	child_is_gone();
}
