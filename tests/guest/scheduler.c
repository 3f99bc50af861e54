/* The scheduler: nobody can keep the processor, and those who wait for input get it first. */
#include <sched.h>

#include "support/harness.h"

#define HOGS 3

static void start_hog(struct pipe started)
{
	spawn(hog) {
		post(started);
		for (;;)
			continue;
	}
}

CASE(preemption, "a process that never enters the kernel is preempted, and can be killed")
{
	struct pipe started = make_pipe();

	spawn(hog) {
		post(started);
		for (;;)
			continue;
	}
	await(started);
	sleep_for(20 * MILLISECOND);
	expect_equal(sched_yield(), 0);
	must(kill(hog, SIGTERM));
	expect_killed(hog, SIGTERM);
}

CASE(fair_shares, "processes that only compute get about equal shares", .needs = METRIX)
{
	struct pipe results = make_pipe();
	long long end = now() + 1500 * MILLISECOND, total = 0;
	int rounds[HOGS];

	for (int i = 0; i < HOGS; i++) {
		spawn(hog) {
			int count = 0;
			for (; now() < end; count++)
				spin_for(1);
			send_number(results, count);
		}
	}
	for (int i = 0; i < HOGS; i++)
		total += rounds[i] = receive_number(results);
	for (int i = 0; i < HOGS; i++)
		expect_between(rounds[i], total / HOGS / 3, total / HOGS * 2);
}

CASE(interactive, "a process that mostly sleeps runs as soon as it wakes, ahead of the hogs", .needs = METRIX)
{
	enum { NAPS = 20, TWO_TICKS = 20 * MILLISECOND };
	struct pipe started = make_pipe();
	int prompt = 0;

	for (int i = 0; i < HOGS; i++) {
		start_hog(started);
		await(started);
	}
	sleep_for(400 * MILLISECOND); /* for the hogs to show what they are */
	for (int i = 0; i < NAPS; i++) {
		long long start = now();

		sleep_for(MILLISECOND);
		prompt += now() - start <= TWO_TICKS + MILLISECOND;
	}
	expect_between(prompt, NAPS * 3 / 4, NAPS);
}

CASE(no_starvation, "two processes that keep waking each other do not starve a third", .needs = METRIX)
{
	struct pipe there = make_pipe(), back = make_pipe();

	post(there);
	for (int i = 0; i < 2; i++) {
		spawn(player) {
			for (;;) {
				await(i ? there : back);
				post(i ? back : there);
			}
		}
	}
	long long start = now();
	in_child()
		spin_for(300 * MILLISECOND);
	expect_between(now() - start, 300 * MILLISECOND, 3 * SECOND);
}
