/*
 * Operations beside a crowd of processes. Each member sleeps with an alarm set. SIGUSR1 makes it answer
 * through a pipe, and SIGUSR2 makes it yield many times first.
 */
#include "scaling.h"
#include <sched.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define FEW 50
#define MANY (10 * FEW)
#define FAR_OFF 3000 /* seconds */
#define YIELDS 200
#define TICKS 210    /* a turn of the kernel's wheel of timers */
#define LEAST_GAP 50 /* cycles: more than a turn of the loop that looks for ticks, and less than a tick */
#define STATUS_OF_CHILD 7

static pid_t members[MANY];
static uint32_t member_count;
static int answers[2];
static volatile sig_atomic_t must_yield;

static void set_alarm(long seconds, long microseconds)
{
	must(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { seconds, microseconds } }, NULL),
	     "setitimer");
}

static void note_order(int signal)
{
	must_yield = signal == SIGUSR2;
}

static _Noreturn void be_member(void)
{
	sigset_t none;

	sigemptyset(&none);
	set_alarm(FAR_OFF + member_count, 0);
	for (;;) {
		must(write(answers[1], "", 1), "write");
		sigsuspend(&none);
		for (int i = 0; must_yield && i < YIELDS; i++)
			sched_yield();
	}
}

static void await_answer(void)
{
	char byte;

	check(read(answers[0], &byte, 1) == 1, "a child did not answer");
}

static pid_t start_child(void)
{
	pid_t child = must(fork(), "fork");

	if (child == 0)
		_exit(STATUS_OF_CHILD);
	return child;
}

static void fork_and_wait_for_it(void)
{
	reap(start_child(), STATUS_OF_CHILD);
}

static void fork_and_wait_for_any(void)
{
	pid_t child = start_child();

	check(wait(NULL) == child, "wait gave the wrong child");
}

/* As a shell runs a command: in a process group of its own. */
static void run_job(void)
{
	pid_t child = must(fork(), "fork");

	if (child == 0) {
		must(setpgid(0, 0), "setpgid");
		execve("/bin/true", (char *[]){ "true", NULL }, (char *[]){ NULL });
		_exit(STATUS_OF_CHILD);
	}
	reap(child, 0);
}

static void poll_children(void)
{
	check(waitpid(-1, NULL, WNOHANG) == 0, "a child has ended");
}

static void send_ignored_signal(void)
{
	must(kill(members[next_scattered(member_count)], SIGWINCH), "kill");
}

static void wake_one(void)
{
	must(kill(members[next_scattered(member_count)], SIGUSR1), "kill");
	await_answer();
}

static void set_and_cancel_alarm(void)
{
	set_alarm(FAR_OFF, 0);
	set_alarm(0, 0);
}

static void let_all_yield(void)
{
	must(kill(0, SIGUSR2), "kill");
	for (uint32_t i = 0; i < member_count; i++)
		await_answer();
}

static void time_switches(void)
{
	int64_t time = measure_once(let_all_yield, 1), switches = measure_counted("sched.switches");

	check(switches >= member_count * YIELDS / 2, "the children did not take turns");
	report_row("switch, with all runnable", time / switches);
}

static uint32_t read_cycles(void)
{
	uint32_t low, high;

	__asm__ volatile(".byte 0x0f, 0x31" : "=a"(low), "=d"(high)); /* rdtsc, which a 486 lacks */
	return low;
}

/* An interrupt shows as a gap between two readings of the time-stamp counter. */
static void time_ticks(void)
{
	uint32_t khz = gauge_read("clock.tsc_khz"), stolen = 0;

	check(khz > 0, "there is no time-stamp counter");
	for (uint32_t ticks = 0, before = read_cycles(), now; ticks < TICKS; before = now) {
		now = read_cycles();
		if (now - before >= LEAST_GAP) {
			stolen += now - before;
			ticks++;
		}
	}
	report_row("clock tick", stolen * MILLISECOND / khz / TICKS);
}

static void among(uint32_t count)
{
	for (; member_count < count; member_count++) {
		if ((members[member_count] = must(fork(), "fork")) == 0)
			be_member();
		await_answer();
	}
	time_row("fork, exit, waitpid", fork_and_wait_for_it);
	time_row("the same with setpgid and exec", run_job);
	time_row("fork, exit, wait for any", fork_and_wait_for_any);
	time_row("wait with WNOHANG", poll_children);
	time_row("kill", send_ignored_signal);
	time_row("wake one, and get its answer", wake_one);
	time_row("set and cancel a timer", set_and_cancel_alarm);
	time_ticks();
	time_switches();
}

void scale_processes(void)
{
	struct sigaction action = { .sa_handler = note_order };
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigaddset(&blocked, SIGUSR2);
	must(sigprocmask(SIG_BLOCK, &blocked, NULL), "sigprocmask");
	must(sigaction(SIGUSR1, &action, NULL), "sigaction");
	must(sigaction(SIGUSR2, &action, NULL), "sigaction");
	must(pipe(answers), "pipe");
	at_both_loads("processes", FEW, among);
}
