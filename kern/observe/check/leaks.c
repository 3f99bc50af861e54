/*
 * The leak detector. Only a test knows when all should be as it was, so it opens a ledger with check.leaks=1,
 * does its work, drops the caches, and asks for the report with check.leaks=0. The ledger has two parts:
 * references.c for vnodes, and allocations.c for memory.
 */
#include "kern/observe/check/ledger.h"
#include "kern/proc/process.h"

bool ledger_is_open;
unsigned ledger_missed;
uint16_t ledger_drops;

static pid_t asker; /* of the report; 0 if none is due */
static bool asker_has_closed;

static void switch_ledger(void);
KNOB_WITH_HOOK(watching, "check.leaks", 0, 0, 1,
               "1 notes who takes memory and vnodes; 0 then logs what is still held", switch_ledger);

static void clear_ledger(void)
{
	chains_clear();
	references_clear();
	allocations_clear();
	ledger_missed = ledger_drops = asker = 0;
	asker_has_closed = false;
}

static void switch_ledger(void)
{
	if (watching) {
		clear_ledger();
		ledger_is_open = true;
	} else if (ledger_is_open) {
		asker = current->process->pid;
	}
}

void ledger_note_caches_dropped(void)
{
	ledger_drops++;
	references_note_drop();
}

/*
 * What the asker holds must not look lost. So the report waits until it has closed /dev/kstat and, if it is
 * newer than the ledger, as the program kstat is, until it has gone.
 */
static bool report_is_due(void)
{
	const struct process *process = process_find(asker);

	return !process || (asker_has_closed && !allocations_include(process));
}

void ledger_end_call(bool was_close)
{
	if (!ledger_is_open)
		return;
	references_end_call();
	asker_has_closed |= was_close && current->process->pid == asker;
	if (!asker || !report_is_due())
		return;
	ledger_is_open = false;
	log_printf("check: the report of leaks:\n");
	allocations_judge();
	references_report();
	allocations_report();
	if (ledger_missed)
		log_printf("check: the ledger was full %u times, so there may be more\n", ledger_missed);
	clear_ledger();
}
