/*
 * A failure is sent to the runner in one write, so that two processes which fail together cannot
 * mix their words. The runner then kills what is left of the case.
 */
#include <stdarg.h>

#include "harness.h"

#define DESCRIPTION_SIZE 160
#define CORE_DUMPED 0x80

typedef char description[DESCRIPTION_SIZE];

static description latest_note;

void note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(latest_note, sizeof latest_note, format, arguments);
	va_end(arguments);
}

void fail(const struct site *site, const char *expected, const char *actual)
{
	char report[1024];

	snprintf(report, sizeof report, "  at:       %s:%d: %s%s%s\n  expected: %s\n  actual:   %s\n",
	         site->file, site->line, site->code, latest_note[0] ? "\n  with:     " : "", latest_note,
	         expected, actual);
	write(REPORT_FD, report, strlen(report));
	_exit(EXIT_FAILURE);
}

static const char *describe_error(description text, int error)
{
	snprintf(text, DESCRIPTION_SIZE, "-1 with errno %d (%s)", error, strerror(error));
	return text;
}

static const char *describe_result(description text, long long result)
{
	if (result == -1)
		return describe_error(text, errno);
	snprintf(text, DESCRIPTION_SIZE, "%lld", result);
	return text;
}

static const char *describe_status(description text, int status)
{
	if (WIFEXITED(status))
		snprintf(text, DESCRIPTION_SIZE, "exit status %d", WEXITSTATUS(status));
	else if (WIFSTOPPED(status))
		snprintf(text, DESCRIPTION_SIZE, "stopped by signal %d", WSTOPSIG(status));
	else
		snprintf(text, DESCRIPTION_SIZE, "killed by signal %d", WTERMSIG(status));
	return text;
}

void expect_equal_at(const struct site *site, long long actual, long long expected)
{
	expect_between_at(site, actual, expected, expected);
}

void expect_between_at(const struct site *site, long long actual, long long low, long long high)
{
	description wanted, got;

	if (low <= actual && actual <= high)
		return;
	if (low == high)
		snprintf(wanted, sizeof wanted, "%lld", low);
	else
		snprintf(wanted, sizeof wanted, "%lld to %lld", low, high);
	fail(site, wanted, describe_result(got, actual));
}

void expect_text_at(const struct site *site, const char *actual, const char *expected)
{
	description wanted, got;

	if (actual && strcmp(actual, expected) == 0)
		return;
	snprintf(wanted, sizeof wanted, "\"%s\"", expected);
	if (!actual)
		fail(site, wanted, describe_error(got, errno));
	snprintf(got, sizeof got, "\"%s\"", actual);
	fail(site, wanted, got);
}

void expect_filled_at(const struct site *site, const void *bytes, size_t size, int value)
{
	const unsigned char *byte = bytes;
	description wanted, got;

	for (size_t i = 0; i < size; i++) {
		if (byte[i] == (unsigned char)value)
			continue;
		snprintf(wanted, sizeof wanted, "%zu bytes of 0x%02x", size, value & 0xff);
		snprintf(got, sizeof got, "0x%02x at offset %zu", byte[i], i);
		fail(site, wanted, got);
	}
}

long long must_at(const struct site *site, long long result)
{
	description got;

	if (result == -1)
		fail(site, "success", describe_error(got, errno));
	return result;
}

void expect_error_at(const struct site *site, long long result, int error)
{
	description wanted, got;

	if (result == -1 && errno == error)
		return;
	describe_result(got, result);
	fail(site, describe_error(wanted, error), got);
}

void expect_status_at(const struct site *site, pid_t child, int expected)
{
	description wanted, got;
	int status = 0;
	pid_t result;

	do
		result = waitpid(child, &status, WIFSTOPPED(expected) ? WUNTRACED : 0);
	while (result == -1 && errno == EINTR);
	must_at(site, result);
	if (WIFSIGNALED(status))
		status &= ~CORE_DUMPED; /* depends on how a Linux host is set up */
	if (status != expected)
		fail(site, describe_status(wanted, expected), describe_status(got, status));
}
