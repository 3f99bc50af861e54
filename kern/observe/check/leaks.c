/*
 * The leak detector, which names who allocated what was never freed. Only a test knows when all should be as
 * it was, so it opens a ledger with check.leaks=1, does its work, drops the caches, and asks for the report
 * with check.leaks=0.
 *
 * A release does not say which reference it ends. We strike out the newest, which is right when they nest.
 */
#include "kern/fs/vnode.h"
#include "kern/lib/string.h"
#include "kern/observe/check/internal.h"

#define LEDGER_SIZE 1024
#define CALLERS_KEPT 8
#define MOST_REPORTED 6

static struct entry {
	enum holding kind;
	const void *address;
	bool outlived_caches;
	uintptr_t callers[CALLERS_KEPT];
} ledger[LEDGER_SIZE];
static unsigned entry_count, missed;
static bool closing;

static void switch_ledger(void);
KNOB_WITH_HOOK(watching, "check.leaks", 0, 0, 1,
               "1 notes who takes heap objects and vnodes; 0 then logs those that are still held",
               switch_ledger);

void ledger_add(enum holding kind, const void *address)
{
	if (!watching)
		return;
	if (entry_count == LEDGER_SIZE) {
		missed++;
		return;
	}

	struct entry *entry = &ledger[entry_count++];
	*entry = (struct entry){ .kind = kind, .address = address };
	check_callers(entry->callers, CALLERS_KEPT);
}

void ledger_remove(enum holding kind, const void *address)
{
	for (unsigned i = entry_count; i-- > 0;) {
		if (ledger[i].address == address && ledger[i].kind == kind) {
			memmove(&ledger[i], &ledger[i + 1], (--entry_count - i) * sizeof *ledger);
			return;
		}
	}
}

void ledger_note_caches_dropped(void)
{
	for (unsigned i = 0; i < entry_count; i++)
		ledger[i].outlived_caches = true;
}

static void log_entry(const struct entry *entry)
{
	const char *before = entry->kind == HEAP_OBJECT ? "leaked memory: allocated by"
	                                                : "leaked reference: a vnode, taken by";

	log_printf("check: ");
	for (unsigned i = 0; i < CALLERS_KEPT && entry->callers[i]; i++) {
		const char *name = check_name(entry->callers[i]);

		if (!check_is_bystander(name)) {
			log_printf("%s %s", before, name);
			before = " <";
		}
	}
	log_printf("\n");
}

static bool is_repeat(const struct entry *entry)
{
	for (const struct entry *earlier = ledger; earlier < entry; earlier++)
		if (memcmp(earlier->callers, entry->callers, sizeof entry->callers) == 0)
			return true;
	return false;
}

static void log_kind(enum holding kind)
{
	unsigned reported = 0;

	for (const struct entry *entry = ledger; entry < ledger + entry_count; entry++)
		if (entry->kind == kind && entry->outlived_caches && !is_repeat(entry) &&
		    reported++ < MOST_REPORTED)
			log_entry(entry);
}

/* Whoever sets the knob has /dev/kstat open, so the report waits until that is closed. */
static void switch_ledger(void)
{
	closing = !watching;
	if (watching)
		entry_count = missed = 0;
}

void ledger_report_if_due(void)
{
	if (!closing)
		return;
	log_kind(VNODE_REFERENCE);
	log_kind(HEAP_OBJECT);
	if (missed)
		log_printf("check: the ledger was full %u times, so there may be more\n", missed);
	entry_count = missed = closing = 0;
}

void check_reference_taken(const struct vnode *vnode)
{
	ledger_remove(HEAP_OBJECT, vnode); /* an idle vnode is no leak */
	ledger_add(VNODE_REFERENCE, vnode);
}

void check_reference_dropped(const struct vnode *vnode)
{
	if (vnode->references == 0 || vnode->references == FREED_POISON)
		panic("double release: %s releases a vnode that has no references",
		      check_name(CALLER_OF_CALLER));
	ledger_remove(VNODE_REFERENCE, vnode);
}
