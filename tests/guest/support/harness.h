/*
 * The harness of the guest tests: programs that are built once and run both on Metrix and on Linux, which
 * says what is right. docs/testing.md shows how to run and write them.
 *
 * A case runs in a process group and an empty directory of its own, with umask 022 and default signal
 * actions. It need not tidy up. The first expectation that fails, in any of its processes, ends it.
 */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "expect.h"
#include "helpers.h"

/* What a case needs. Without it, the case is skipped and says why. */
enum need {
	METRIX = 1 << 0, /* tests what Linux lacks, or would disturb a host: mounts, the date, all memory */
	ROOT = 1 << 1,
	FPU = 1 << 2,
	DISK = 1 << 3,    /* Metrix, and $TEST_DISK names a small disk that may be erased */
	ROOMY = 1 << 4,   /* a machine with 32 MB or more */
	CRAMPED = 1 << 5, /* Metrix with at most 64 MB, so that using it all is quick */
};

struct test_case {
	const char *name;
	void (*run)(void);
	int line;
	const char *rule;
	unsigned needs;
	int lab;          /* this lab must be solved */
	int before_lab;   /* this lab must be unsolved */
	const char *knob; /* the kernel must have this one */
};

struct role {
	const char *name;
	int (*run)(int argc, char **argv);
};

/* CASE(name, "the rule that it checks"[, .needs = ROOT][, .lab = 1]) { ... } */
#define CASE(id, ...)                                                                                   \
	static void case_##id(void);                                                                    \
	static const struct test_case about_##id = {                                                    \
		.name = #id, .run = case_##id, .line = __LINE__, .rule = __VA_ARGS__                    \
	};                                                                                              \
	static const struct test_case *const entry_##id __attribute__((used, section("guest_cases"))) = \
	        &about_##id;                                                                            \
	static void case_##id(void)

/* ROLE(name) { ... } is this program's main function when it is executed as `PROGRAM --role name ...`. */
#define ROLE(id)                                                                    \
	static int role_##id(int argc, char **argv);                                \
	static const struct role part_##id                                          \
	        __attribute__((used, section("guest_roles"))) = { #id, role_##id }; \
	static int role_##id(int argc __attribute__((unused)), char **argv __attribute__((unused)))

/* How many entries the linker has gathered in guest_cases or guest_roles. */
#define SECTION_COUNT(name) \
	((int)(((uintptr_t)__stop_##name - (uintptr_t)__start_##name) / sizeof *__start_##name))

#define TIME_LIMIT_SECONDS 60

/* Every process of a case holds this descriptor, and writes the verdict to it. */
#define REPORT_FD 19

extern const char *this_program; /* an absolute path */
extern bool on_metrix;

/* Whether the system has this lab's feature. Linux has them all. */
bool lab_solved(int lab);
