/* What the parts of the leak detector share: leaks.c, chains.c, references.c and allocations.c. */
#pragma once

#include "kern/observe/check/internal.h"

#define MOST_REPORTED 4 /* of each kind, so that the report fits in the log */

/* leaks.c */

extern bool ledger_is_open;
extern unsigned ledger_missed; /* times that a table was full */
extern uint16_t ledger_drops;  /* times that the caches were dropped. Only what has outlived a drop is lost */

/* chains.c. A chain is a stack of callers, known by its number. Chain 0 is not known, and has no callers. */

#define CHAIN_LENGTH 10

void chains_clear(void);
void chain_credit(unsigned chain, unsigned given_back);

/* For the report: the callers, starting with the first that is not merely a function for taking. */
const uintptr_t *chain_callers(unsigned chain);

/* How many callers the two have in common, from the innermost. */
unsigned chains_shared(unsigned one, unsigned other);

/* How many references were given back, of those taken by any chain that begins where this one does. */
unsigned chain_place_given_back(unsigned chain);

/* Ends a line with the names of so many callers, and logs another with their addresses. */
void chain_log(unsigned chain, unsigned length);

/* references.c */

void references_clear(void);
void references_end_call(void);
void references_note_drop(void);

/* For the report: a living process owns one of this vnode's references. */
void references_note_owner(const struct vnode *vnode);

/* Forgets a vnode, since its references belong to an object that is lost itself. Accepts any address. */
void references_excuse(const void *vnode);

/* Calls `visit` for each vnode that has lost references. */
void references_visit(void (*visit)(const void *memory, size_t size));

void references_report(void);

/* allocations.c */

void allocations_clear(void);
bool allocations_include(const void *object);

/* Finds what is lost, and what only hangs from something else that is. It comes before the two reports. */
void allocations_judge(void);
void allocations_report(void);
