/*
 * The process in which one test runs. It is a new copy of this program, with no environment and an empty
 * heap, because the size of a process decides what its forks cost. A plain child would inherit the results so
 * far, and whatever else its parent happened to hold.
 */
#include "user/lib/util/measure_report.h"
#include <err.h>
#include <errno.h>
#include <kstat.h>
#include <paths.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/path.h>

#define TEST_OPTION "--one-test"
#define SETTLING_MICROSECONDS 50000
#define MOST_SETTLINGS 100
#define NO_PERIODIC_SYNC 3600 /* seconds */

/* From the linker: every TEST_SETTING. Together they must fit in a pipe. */
extern char __start_test_settings[], __stop_test_settings[];
#define SETTINGS_SIZE ((ssize_t)((uintptr_t)__stop_test_settings - (uintptr_t)__start_test_settings))

TEST_SETTING char test_program[SETTING_SIZE];
TEST_SETTING static void (*test_function)(void);
static char *program_name; /* by which the RAM disk's multi-call binary knows what to be */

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

void test_skip(const char *format, ...)
{
	char reason[REMARK_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof reason, format, arguments);
	va_end(arguments);
	row_remark("skipped: %s", reason);
	_exit(EXIT_SUCCESS);
}

/* What was printed before may still be on its way down a serial line. Linux has no such counter. */
static void wait_for_quiet(void)
{
	uint32_t before, now = 0;

	for (int i = 0; i < MOST_SETTLINGS; i++) {
		before = now;
		if (kstat_get("interrupt.device", &now) < 0 || now == before)
			return;
		usleep(SETTLING_MICROSECONDS);
	}
}

static _Noreturn void be_test(void)
{
	if (read(STDIN_FILENO, __start_test_settings, SETTINGS_SIZE) != SETTINGS_SIZE)
		errx(failure_status, TEST_OPTION " is not for use by hand");

	/* Let the disk and the console fall quiet, and keep them so. Linux's disks are other people's too. */
	if (geteuid() == 0)
		knob_try("flusher.interval", NO_PERIODIC_SYNC);
	if (access(KSTAT_DEVICE, F_OK) == 0)
		sync();
	wait_for_quiet();
	measure_rehearse();
	test_function();
	_exit(EXIT_SUCCESS);
}

/* Where the shell found a program of this name; NULL if it is nowhere. */
static char *search_path(const char *name)
{
	const char *search = getenv("PATH") ? getenv("PATH") : _PATH_DEFPATH;
	char *copy = must_copy(search, strlen(search)), *found = NULL;

	for (char *rest = copy; rest && !found;) {
		const char *folder = strsep(&rest, ":");

		found = path_join(*folder ? folder : ".", name);
		if (access(found, X_OK) < 0 || is_directory(found)) {
			free(found);
			found = NULL;
		}
	}
	free(copy);
	return found;
}

void setting_copy(char setting[SETTING_SIZE], const char *text)
{
	if (strlcpy(setting, text, SETTING_SIZE) >= SETTING_SIZE)
		errx(failure_status, "%s: longer than %d bytes", text, SETTING_SIZE - 1);
}

void tests_start(char **argv)
{
	if (argv[1] && strcmp(argv[1], TEST_OPTION) == 0)
		be_test();

	char *found = strchr(argv[0], '/') ? must_copy(argv[0], strlen(argv[0])) : search_path(argv[0]);
	char *absolute = found ? path_resolve(found) : NULL;

	if (!absolute)
		errx(failure_status, "cannot find its own file, which each test runs afresh");
	setting_copy(test_program, absolute);
	program_name = path_base(found);
	free(absolute);
	free(found);
}

void become_test(void (*run)(void), const char *directory)
{
	int ends[2];

	/* What earlier tests left in the caches would lengthen this one's searches. */
	if (geteuid() == 0 && access(KSTAT_DEVICE, F_OK) == 0)
		drop_caches();
	test_function = run;
	must(chdir(directory), directory);
	must(pipe(ends), "pipe");
	must(write(ends[1], __start_test_settings, SETTINGS_SIZE), "write");
	must(dup2(ends[0], STDIN_FILENO), "dup2");
	close(ends[0]);
	close(ends[1]);
	execve(test_program, (char *[]){ program_name, TEST_OPTION, NULL }, (char *[]){ NULL });
	test_fail("%s: %s", test_program, strerror(errno));
}
