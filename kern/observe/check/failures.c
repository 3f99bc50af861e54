/*
 * Fault injection, so that a test can walk down every error path: it fails a call's first allocation, then
 * its second, and so on until the call gets through.
 *
 * Only the task that set the knob is affected, and not in its page faults: those have no error to return.
 */
#include "kern/observe/check/internal.h"

static const struct task *victim;
static bool in_page_fault;

static void choose_victim(void)
{
	victim = current;
}

KNOB_WITH_HOOK(allocations_left, "check.fail_allocation", 0, 0, UINT32_MAX,
               "fail this process's n-th allocation from now; counts down", choose_victim);
KNOB_WITH_HOOK(requests_left, "check.fail_request", 0, 0, UINT32_MAX,
               "fail this process's n-th disk request from now; counts down", choose_victim);
KNOB(run_length, "check.fail_run", 1, 1, 1000, "how many in a row fail, from the n-th on, within one call");
COUNTER(failures, "check.failures", "allocations and disk requests that were made to fail");

static struct run {
	const uint32_t *countdown;
	uint32_t left;
} run;

static bool must_fail(uint32_t *countdown)
{
	if (current != victim || in_page_fault || in_interrupt)
		return false;
	if (*countdown > 0 && --*countdown == 0)
		run = (struct run){ countdown, run_length };
	if (run.countdown != countdown || run.left == 0)
		return false;
	run.left--;
	failures++;
	return true;
}

void failures_end_run(void)
{
	if (current == victim)
		run.left = 0;
}

bool check_allocation_fails(void)
{
	/* As when memory really runs out, the reserve is still there for those who may use it. */
	return !current->may_use_reserve && must_fail(&allocations_left);
}

bool check_request_fails(void)
{
	return must_fail(&requests_left);
}

void check_page_fault(bool beginning)
{
	if (current == victim)
		in_page_fault = beginning;
}
