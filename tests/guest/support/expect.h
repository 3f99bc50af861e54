/*
 * Expectations. Each evaluates its arguments once; one that fails reports where it stands, what was
 * expected and what happened, and does not return.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct site {
	const char *file;
	int line;
	const char *code;
};

#define SITE(code) (&(const struct site){ __FILE__, __LINE__, code })

#define expect(condition) ((condition) ? (void)0 : fail(SITE(#condition), "true", "false"))
#define expect_equal(actual, expected) expect_equal_at(SITE(#actual), (actual), (expected))
#define expect_between(actual, low, high) expect_between_at(SITE(#actual), (actual), (low), (high))
#define expect_text(actual, expected) expect_text_at(SITE(#actual), (actual), (expected))
#define expect_filled(bytes, size, value) expect_filled_at(SITE(#bytes), (bytes), (size), (value))

/* The call must not return -1. Gives its result. */
#define must(call) must_at(SITE(#call), (call))
/* The call must return -1 with this errno. */
#define expect_error(call, error) expect_error_at(SITE(#call), (call), (error))

/* These wait for the child. */
#define expect_exit(child, code) expect_status_at(SITE("wait for " #child), (child), (code) << 8)
#define expect_killed(child, signal) expect_status_at(SITE("wait for " #child), (child), (signal))
#define expect_stopped(child, signal) \
	expect_status_at(SITE("wait for " #child), (child), (signal) << 8 | 0x7f)

/* In a loop, says which round this is; a failure repeats the latest note. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

__attribute__((noreturn)) void fail(const struct site *site, const char *expected, const char *actual);
void expect_equal_at(const struct site *site, long long actual, long long expected);
void expect_between_at(const struct site *site, long long actual, long long low, long long high);
void expect_text_at(const struct site *site, const char *actual, const char *expected);
void expect_filled_at(const struct site *site, const void *bytes, size_t size, int value);
long long must_at(const struct site *site, long long result);
void expect_error_at(const struct site *site, long long result, int error);
void expect_status_at(const struct site *site, pid_t child, int expected);
