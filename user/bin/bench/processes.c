/* Making processes: fork or vfork, with or without exec, from a parent with a heap of a given size. */
#include "bench.h"
#include "job.h"
#include <string.h>
#include <unistd.h>
#include <util/run.h>

/* The paper's "1K env" is 1,065 bytes; here that counts each string's terminator. */
#define VARIABLES 15
#define VARIABLE_SIZE 71

static bool by_vfork;
static volatile bool child_was_here;
static int serial;

static char *job_words[3], *environment[VARIABLES + 1];
static int job_status;

static void start_and_reap(void)
{
	int status = ++serial % STATUS_CANNOT_RUN;

	child_was_here = false;
	pid_t child = by_vfork ? vfork() : fork();
	if (child == 0) {
		child_was_here = true;
		_exit(status);
	}
	reap(must(child, "fork"), status);
}

static struct buffer prepare_parent(void)
{
	by_vfork = benchmark->variant & BY_VFORK;
	if (by_vfork) {
		start_and_reap();
		need_lab(3, child_was_here);
	}
	return new_buffer(benchmark->bytes);
}

static void fork_once(void)
{
	start_and_reap();
	check(child_was_here == by_vfork, by_vfork ? "vfork did not share memory" : "fork shared memory");
}

void time_fork(void)
{
	struct buffer heap = prepare_parent();

	time_operations(fork_once, 1);

	pid_t child = must(fork(), "fork");
	check_pattern(heap); /* in both */
	if (child == 0)
		_exit(0);
	reap(child, 0);
}

static void exec_once(void)
{
	pid_t child = by_vfork ? vfork() : fork();

	if (child == 0) {
		execve(job_words[0], job_words, environment);
		_exit(STATUS_CANNOT_RUN);
	}
	reap(must(child, "fork"), job_status);
}

static void fill_environment(void)
{
	static char variables[VARIABLES][VARIABLE_SIZE];

	for (int i = 0; i < VARIABLES; i++) {
		environment[i] = memset(variables[i], 'A' + i, VARIABLE_SIZE - 1);
		environment[i][1] = '=';
	}
}

void time_exec(void)
{
	bool big = benchmark->variant & BIG_JOB;

	job_words[0] = (char *)program_path(big ? "bench-bigjob" : "bench-nulljob");
	if (benchmark->variant & WITH_ENVIRONMENT)
		fill_environment();
	struct buffer heap = prepare_parent();

	job_words[1] = "check";
	job_status = job_checksum(big ? BIG_JOB_BYTES : NULL_JOB_BYTES, environment);
	exec_once();

	job_words[1] = NULL;
	job_status = JOB_STATUS;
	time_operations(exec_once, 1);
	check_pattern(heap);
}
