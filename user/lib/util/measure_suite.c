/*
 * Running a suite. Each test gets a process and a directory of its own, so that whatever becomes of it (a
 * wrong answer, a crash, Control-C) its files are removed, the knobs are set back, and the next starts
 * afresh. It sends its results through a pipe when it is over: printing them earlier would disturb what it
 * measures.
 */
#include "user/lib/util/measure_report.h"
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <kstat.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#include <util/copy.h>

#define SETTLING_MICROSECONDS 50000
#define NO_PERIODIC_SYNC 3600 /* seconds */
#define PAGES_PER_MEGABYTE 256

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };

static volatile sig_atomic_t interrupted; /* by which signal */
static volatile pid_t test_process;
static int to_parent;

/* A test's processes form a group, so none of them outlives it. */
static void interrupt(int number)
{
	interrupted = number;
	if (test_process > 0)
		killpg(test_process, SIGKILL);
}

static void handle_ending_signals(sighandler_t handler)
{
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
		sigaction(ending_signals[i],
		          &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART }, NULL);
}

/* A test's own children have no results to send. Their parent sees the status. */
static _Noreturn void end_test(int status)
{
	ssize_t size = results.count * sizeof *results.list;

	if (getpid() == getpgrp() && write(to_parent, results.list, size) != size)
		abort();
	_exit(status);
}

void test_fail(const char *format, ...)
{
	char reason[REMARK_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof reason, format, arguments);
	va_end(arguments);
	test_remark("failed: %s", reason);
	end_test(EXIT_FAILURE);
}

static _Noreturn void be_test(const struct test *test, const char *directory)
{
	setpgid(0, 0);
	handle_ending_signals(SIG_DFL);
	free(results.list);
	results = (struct results){ 0 };
	must(chdir(directory), directory);

	/* Let the disk and the console fall quiet, and keep them so. */
	if (geteuid() == 0)
		knob_try("flusher.interval", NO_PERIODIC_SYNC);
	sync();
	usleep(SETTLING_MICROSECONDS);
	test->run();
	end_test(EXIT_SUCCESS);
}

/* Adds the test's results to ours, and returns its wait status. */
static int run_in_child(const struct test *test, const char *directory)
{
	int ends[2], status;

	if (pipe(ends) < 0 || (test_process = fork()) < 0)
		return -1;
	if (test_process == 0) {
		close(ends[0]);
		to_parent = ends[1];
		be_test(test, directory);
	}
	setpgid(test_process, test_process);
	close(ends[1]);

	FILE *from_child = fdopen(ends[0], "r");
	for (struct result result; from_child && fread(&result, sizeof result, 1, from_child) == 1;)
		results_add(&result);
	if (from_child)
		fclose(from_child);
	else
		close(ends[0]);
	if (waitpid(test_process, &status, 0) < 0)
		status = -1;
	test_process = 0;
	return status;
}

static void restore_knobs(const struct kstat_list *saved)
{
	struct kstat_list now;

	if (kstat_read(&now) < 0)
		return;
	for (const struct kstat *old = saved->entries; old < saved->entries + saved->count; old++) {
		const struct kstat *knob = kstat_find(&now, old->name);

		if (old->kind == KSTAT_KNOB && knob && knob->value != old->value &&
		    kstat_set(old->name, old->value) < 0)
			report("cannot set %s back to %u", old->name, old->value);
	}
	kstat_free(&now);
}

static bool run_test(const struct test *test, const struct kstat_list *knobs)
{
	char directory[] = "/tmp/measure.XXXXXX";
	size_t first = results.count;
	int status = -1;

	results_begin(test->name);
	test_remark("%s", test->description);
	if (!mkdtemp(directory)) {
		test_remark("failed: cannot make a directory in /tmp: %s", strerror(errno));
	} else {
		status = run_in_child(test, directory);
		if (status < 0)
			test_remark("failed: cannot run the test: %s", strerror(errno));
		else if (WIFSIGNALED(status))
			test_remark("failed: killed by signal %d", WTERMSIG(status));
		else if (status != 0 && results.count == first + 1)
			test_remark("failed: exited with status %d", WEXITSTATUS(status));
		restore_knobs(knobs);
		remove_tree(directory, &(struct remove_options){ .recursive = true });
	}
	return status == 0;
}

static uint32_t value_or_zero(const struct kstat_list *list, const char *name)
{
	const struct kstat *entry = kstat_find(list, name);

	return entry ? entry->value : 0;
}

bool suite_run(const struct suite *suite, enum suite_output output)
{
	struct kstat_list start;
	struct utsname system;
	bool passed = true;
	size_t printed = 0;

	if (uname(&system) < 0 || kstat_read(&start) < 0)
		err(failure_status, KSTAT_DEVICE);
	uint32_t stage = value_or_zero(&start, "system.stage");
	/* Rounding up gives back the part of a megabyte that the kernel and the BIOS have taken. */
	uint32_t megabytes =
	        (value_or_zero(&start, "memory.total") + PAGES_PER_MEGABYTE - 1) / PAGES_PER_MEGABYTE;

	if (output & PRINT_RESULT_LINES)
		print_line("begin|suite=%s|stage=%u|machine=%s|memory_mb=%u", suite->name, stage,
		           system.machine, megabytes);
	for (size_t i = 0; i < suite->count; i++) {
		print_flush();
		fprintf(stderr, "test %zu of %zu: %s\n", i + 1, suite->count, suite->tests[i].name);
		tcdrain(STDERR_FILENO);
		handle_ending_signals(interrupt);
		passed &= run_test(&suite->tests[i], &start);
		handle_ending_signals(SIG_DFL);
		if (interrupted)
			raise(interrupted);
		while (output & PRINT_RESULT_LINES && printed < results.count)
			print_result_line(&results.list[printed++]);
	}
	if (output & PRINT_RESULT_LINES)
		print_line("end");
	if (output & PRINT_TABLES) {
		print("\n%s at stage %u, on an %s with %u MB\n", suite->name, stage, system.machine,
		      megabytes);
		print_tables();
	}
	kstat_free(&start);
	return passed;
}
