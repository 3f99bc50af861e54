/*
 * Running a suite. Each test gets a process and a directory of its own, so that whatever becomes of it (a
 * wrong answer, a crash, Control-C) its files are removed, the knobs are set back, and the next starts
 * afresh. Its results come through a pipe, and are printed only when it is over, since printing would disturb
 * it.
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

#define FAILED "failed: "
#define SETTLING_MICROSECONDS 50000
#define NO_PERIODIC_SYNC 3600 /* seconds */

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };

static volatile sig_atomic_t interrupted; /* by which signal */
static volatile pid_t test_process;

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

void test_fail(const char *format, ...)
{
	char reason[REMARK_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof reason, format, arguments);
	va_end(arguments);
	test_remark(FAILED "%s", reason);
	_exit(EXIT_FAILURE);
}

static _Noreturn void be_test(const struct test *test, const char *directory)
{
	setpgid(0, 0);
	handle_ending_signals(SIG_DFL);
	must(chdir(directory), directory);

	/* Let the disk and the console fall quiet, and keep them so. */
	if (geteuid() == 0)
		knob_try("flusher.interval", NO_PERIODIC_SYNC);
	sync();
	usleep(SETTLING_MICROSECONDS);
	test->run();
	_exit(EXIT_SUCCESS);
}

/* Adds the test's results to ours, and returns its wait status. */
static int run_in_child(const struct test *test, const char *directory)
{
	int ends[2], status;

	if (pipe(ends) < 0 || (test_process = fork()) < 0)
		return -1;
	if (test_process == 0) {
		close(ends[0]);
		results_send_to(ends[1]);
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
	int status = -1;

	results_begin(test->name);
	test_remark("%s", test->description);
	if (!mkdtemp(directory)) {
		test_remark(FAILED "cannot make a directory in /tmp: %s", strerror(errno));
	} else {
		status = run_in_child(test, directory);
		if (status < 0)
			test_remark(FAILED "cannot run the test: %s", strerror(errno));
		else if (WIFSIGNALED(status))
			test_remark(FAILED "killed by signal %d", WTERMSIG(status));
		else if (status != 0 &&
		         strncmp(results.list[results.count - 1].remark, FAILED, strlen(FAILED)) != 0)
			test_remark(FAILED "exited with status %d", WEXITSTATUS(status));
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
	uint32_t kilobytes = value_or_zero(&start, "memory.total") * (getpagesize() / 1024);

	if (output & PRINT_RESULT_LINES)
		print_line("begin|suite=%s|stage=%u|machine=%s|memory_kb=%u", suite->name, stage,
		           system.machine, kilobytes);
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
		print("\n%s at stage %u, on an %s with %u KB to use\n", suite->name, stage, system.machine,
		      kilobytes);
		print_tables();
	}
	kstat_free(&start);
	return passed;
}
