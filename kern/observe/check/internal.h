/*
 * The checking build, `make CHECK=1`; docs/checking.md is its manual. The kernel calls it through the check_
 * functions of kern/observe/observe.h, which are empty in an ordinary kernel.
 */
#pragma once

#include "kern/core/kstat.h"
#include "kern/core/log.h"
#include "kern/core/task.h"
#include "kern/observe/internal.h"
#include "kern/observe/symbol.h"

/* In a check_ function: where it returns to, and where the function that called it returns to. */
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define CALLER_OF_CALLER check_caller_of_caller(__builtin_frame_address(0))

static inline uintptr_t check_caller_of_caller(const struct call_frame *frame)
{
	return ((const struct call_frame *)frame->caller_frame)->return_address;
}

/* As pointers, both lead to unmapped addresses. */
#define FREED_POISON 0xFBFBFBFBu
#define FRESH_POISON 0xFAFAFAFAu

/* The name of the function that a call returns to. */
const char *check_name(uintptr_t return_address);

/* Whether a function only passes on its caller's request, and so is no suspect. */
bool check_is_bystander(const char *function);

/* Notes who called the caller, and who called that, and so on. Those beyond the last are 0. */
void check_callers(uintptr_t *callers, unsigned count);

/* The leak detector; see ledger.h. For a check_ function, the first gives the number of its callers' chain.
 */
unsigned check_chain(void);
void ledger_init(void);
void ledger_add_object(const void *address, size_t size, unsigned chain);
void ledger_remove_object(const void *address);
void ledger_note_page(const struct page *page, unsigned chain);
void ledger_note_caches_dropped(void);
void ledger_end_call(bool was_close);

/* The current task has closed a descriptor. */
void quarantine_note_close(void);

/* Panics if the current task holds a lock; `occasion` says why it should not. */
void check_no_locks(const char *occasion);

/* A system call is over, and so is any run of failures that began in it. */
void failures_end_run(void);
