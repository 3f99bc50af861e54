/*
 * The checking build, `make CHECK=1`; docs/checking.md is its manual.
 *
 * It stands between the kernel's files without their knowing. For each WRAPPER(type, name, ...) in this
 * folder the linker sends other files' calls of `name` here, and REAL(name) is the function that they asked
 * for.
 */
#pragma once

#include "kern/core/check.h"
#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/task.h"

#define REAL(name) __real_##name
#define WRAPPER(type, name, ...)                    \
	__typeof__(name) REAL(name), __wrap_##name; \
	type __wrap_##name(__VA_ARGS__)

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* As pointers, both lead to unmapped addresses. */
#define FREED_POISON 0xFBFBFBFBu
#define FRESH_POISON 0xFAFAFAFAu

/* The name of the function that a call returns to. */
const char *check_name(uintptr_t return_address);

/* Whether a function is the checking build's own, and so no suspect. */
bool check_is_own(const char *function);

/* Notes who called the caller, and who called that, and so on. Those beyond the last are 0. */
void check_callers(uintptr_t *callers, unsigned count);

/* The ledger of leaks.c. */
enum holding { HEAP_OBJECT, VNODE_REFERENCE };
void ledger_add(enum holding kind, const void *address);
void ledger_remove(enum holding kind, const void *address);
void ledger_note_caches_dropped(void);
void ledger_report_if_due(void);

/* The current task has closed a descriptor. */
void quarantine_note_close(void);

/* Panics if the current task holds a lock; `occasion` says why it should not. */
void check_no_locks(const char *occasion);

/* Counts an allocation, and says whether it is one that must fail. */
bool allocation_must_fail(void);

/* A system call is over, and so is any run of failures that began in it. */
void failures_end_run(void);
