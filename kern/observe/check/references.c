/*
 * Who has lost a reference to a vnode.
 *
 * A release does not say which reference it ends, so this counts, and clears a taker only when a count is
 * back at zero. Each task has an account of what it has taken during its system call. What is left when the
 * call ends moves to the vnode's common account, from which later calls, such as close, may release it.
 *
 * A task's account can also reach zero because the call lost one reference and ended an older one. Calls that
 * are known to end older ones, such as chdir, therefore use the common account from the start. For other
 * calls it is improbable, but the report no longer claims to be certain.
 *
 * Whoever is in an account at the end is a suspect. One is guilty if all the others together took fewer
 * references than were lost. Failing that, the report says that it does not know, and gives the evidence.
 */
#include "abi/stat.h"
#include "kern/fs/vnode.h"
#include "kern/observe/check/ledger.h"
#include "kern/sys/syscalls.h"

#define MOST_ACCOUNTS 256
#define MOST_TAKERS 512
#define COMMON NULL /* in place of a task */

static struct account {
	const struct vnode *vnode;
	const struct task *task;
	unsigned held, held_at_drop;
	bool in_doubt;   /* a task's account was closed meanwhile */
	unsigned in_use; /* of all the vnode's references, those that have a known owner */
} accounts[MOST_ACCOUNTS];

static struct taker {
	const struct vnode *vnode;
	const struct task *task;
	unsigned taken;
	uint16_t chain, drops;
} takers[MOST_TAKERS];

static unsigned account_count, taker_count;

/* Backwards, so that the body may remove the entry by moving the last into its place. */
#define for_each_account(each) for (struct account *each = accounts + account_count; each-- > accounts;)
#define for_each_taker(each) for (struct taker *each = takers + taker_count; each-- > takers;)

void references_clear(void)
{
	account_count = taker_count = 0;
}

static struct account *find_account(const void *vnode, const struct task *task)
{
	for_each_account (account)
		if (account->vnode == vnode && account->task == task)
			return account;
	return NULL;
}

static struct taker *find_taker(const struct vnode *vnode, const struct task *task, unsigned chain)
{
	for_each_taker (taker)
		if (taker->vnode == vnode && taker->task == task && taker->chain == chain)
			return taker;
	return NULL;
}

static void close_account(struct account *account)
{
	for_each_taker (taker) {
		if (taker->vnode == account->vnode && taker->task == account->task) {
			chain_credit(taker->chain, account->held == 0 ? taker->taken : 0);
			*taker = takers[--taker_count];
		}
	}
	*account = accounts[--account_count];
}

/* Moves a task's account into the common one. */
static void settle(struct account *account)
{
	struct account *common = find_account(account->vnode, COMMON);

	for_each_taker (taker) {
		if (taker->vnode != account->vnode || taker->task != account->task)
			continue;

		struct taker *earlier = find_taker(taker->vnode, COMMON, taker->chain);
		taker->task = COMMON;
		if (earlier) {
			earlier->taken += taker->taken;
			*taker = takers[--taker_count];
		}
	}
	account->task = COMMON;
	if (common) {
		common->held += account->held;
		*account = accounts[--account_count];
	}
}

void references_end_call(void)
{
	for_each_account (account)
		if (account->task == current)
			settle(account);
}

void references_note_drop(void)
{
	for_each_account (account)
		if (account->task != COMMON)
			settle(account);
	for_each_account (account)
		account->held_at_drop = account->held;
}

/* The task whose account the current call uses. */
static const struct task *account_holder(void)
{
	const struct trap_frame *frame = context_user_frame(&current->context);

	if (!current->process || frame->vector != TRAP_SYSCALL || frame->error >= SYSCALL_TABLE_SIZE)
		return current;

	const void *call = syscall_table[frame->error];
	bool ends_older = call == sys_chdir || call == sys_fchdir || call == sys_execve ||
	                  call == sys_mount || call == sys_umount2;
	return ends_older ? COMMON : current;
}

void check_reference_taken(const struct vnode *vnode)
{
	if (!ledger_is_open)
		return;
	if (vnode->references == 1)
		ledger_remove_object(vnode); /* an idle vnode is no leak */

	unsigned chain = check_chain();
	const struct task *task = account_holder();
	struct account *account = find_account(vnode, task);
	struct taker *taker = find_taker(vnode, task, chain);

	if ((!account && account_count == MOST_ACCOUNTS) || (!taker && taker_count == MOST_TAKERS)) {
		ledger_missed++;
		return;
	}
	if (!account)
		*(account = &accounts[account_count++]) = (struct account){ .vnode = vnode, .task = task };
	if (!taker)
		*(taker = &takers[taker_count++]) = (struct taker){ vnode, task, 0, chain, ledger_drops };
	account->held++;
	taker->taken++;
}

void check_reference_dropped(const struct vnode *vnode)
{
	if (vnode->references == 0 || vnode->references == FREED_POISON)
		panic("double release: %s releases a vnode that has no references",
		      check_name(CALLER_OF_CALLER));

	struct account *account = find_account(vnode, current);
	if (!account) {
		/* It may have been handed the reference by a task whose call is not over, as in vfork. */
		for_each_account (other)
			if (other->vnode == vnode && other->task != COMMON)
				settle(other);
		account = find_account(vnode, COMMON);
	}
	if (!account || --account->held > 0)
		return;
	close_account(account);
	if ((account = find_account(vnode, COMMON)))
		account->in_doubt = true;
}

/* The report */

/* What was taken after the caches were dropped may be a cache's again. */
static unsigned lost(const struct account *account)
{
	if (!account || account->vnode->references == FREED_POISON)
		return 0;

	unsigned unowned = account->vnode->references - MIN(account->in_use, account->vnode->references);
	return MIN(MIN(account->held, account->held_at_drop), unowned);
}

void references_note_owner(const struct vnode *vnode)
{
	struct account *account = find_account(vnode, COMMON);

	if (account)
		account->in_use++;
}

void references_excuse(const void *vnode)
{
	struct account *account = find_account(vnode, COMMON);

	if (account)
		account->held_at_drop = 0;
}

void references_visit(void (*visit)(const void *memory, size_t size))
{
	for_each_account (account)
		if (lost(account))
			visit(account->vnode, account->vnode->mount->filesystem->vnode_size);
}

static const char *type_of(const struct vnode *vnode)
{
	return S_ISDIR(vnode->mode)    ? "a directory"
	       : S_ISREG(vnode->mode)  ? "a regular file"
	       : S_ISLNK(vnode->mode)  ? "a symbolic link"
	       : S_ISFIFO(vnode->mode) ? "a FIFO"
	       : S_ISSOCK(vnode->mode) ? "a socket"
	                               : "a device";
}

/* Returns whether there were any. */
static bool log_vnodes(void)
{
	unsigned count = 0;

	for (const struct account *account = accounts; account < accounts + account_count; account++)
		if (lost(account) && count++ < MOST_REPORTED)
			log_printf("check: leaked reference: %u to the vnode at 0x%08x, inode %u, %s\n",
			           lost(account), (uintptr_t)account->vnode, account->vnode->number,
			           type_of(account->vnode));
	if (count > MOST_REPORTED)
		log_printf("check: and likewise to %u more vnodes\n", count - MOST_REPORTED);
	return count > 0;
}

/* Keeps only the takers of vnodes that have lost references. */
static void dismiss_innocent(void)
{
	for_each_taker (taker)
		if (taker->task != COMMON || taker->drops == ledger_drops ||
		    !lost(find_account(taker->vnode, COMMON)))
			*taker = takers[--taker_count];
}

/* How many of its callers, from the innermost, are certainly those of a lost reference. */
static unsigned proven_length(const struct taker *suspect)
{
	unsigned taken[CHAIN_LENGTH + 1] = { 0 }; /* by how many callers they share with it */
	unsigned missing = lost(find_account(suspect->vnode, COMMON)), length = 0;

	for_each_taker (taker)
		if (taker->vnode == suspect->vnode)
			taken[chains_shared(taker->chain, suspect->chain)] += taker->taken;
	for (unsigned others = taken[0]; length < CHAIN_LENGTH && others < missing;)
		others += taken[++length];
	return length;
}

/* Logs the taker against whom most is proven, and sets aside the vnodes that it may explain. */
static bool log_guilty(void)
{
	unsigned chain = 0, length = 0;
	bool in_doubt = false;

	for_each_taker (taker) {
		unsigned proven = taker->chain && !ledger_missed ? proven_length(taker) : 0;

		if (proven > length) {
			chain = taker->chain;
			length = proven;
			in_doubt = find_account(taker->vnode, COMMON)->in_doubt;
		}
	}
	if (length == 0)
		return false;
	log_printf("check:   %staken by ", in_doubt ? "probably " : "");
	chain_log(chain, length);
	for_each_taker (taker)
		if (chains_shared(taker->chain, chain) >= length)
			references_excuse(taker->vnode);
	dismiss_innocent();
	return true;
}

/* Logs as one, and removes, all takers that begin where this chain does. At most `length` callers are named.
 */
static void log_suspect(const char *heading, unsigned chain, unsigned length)
{
	unsigned taken = 0, given_back = chain_place_given_back(chain);

	for_each_taker (taker) {
		if (chains_shared(taker->chain, chain) > 0) {
			length = MIN(length, chains_shared(taker->chain, chain));
			taken += taker->taken;
			*taker = takers[--taker_count];
		}
	}
	if (given_back)
		log_printf("check:   %s (took %u here; gave back at least %u in all): ", heading, taken,
		           given_back);
	else
		log_printf("check:   %s (took %u here; never seen to give one back): ", heading, taken);
	chain_log(chain, length);
}

/*
 * The number of lost references that could have been taken where this chain begins, in hundredths. It counts
 * for less, the more often that place was seen to give one back.
 */
static unsigned suspicion_of(unsigned chain)
{
	unsigned explained = 0, all_taken = 0;

	for_each_account (account) {
		unsigned missing = lost(account), taken = 0;

		for_each_taker (taker)
			if (missing && taker->vnode == account->vnode &&
			    chains_shared(taker->chain, chain) > 0)
				taken += taker->taken;
		explained += MIN(taken, missing);
		all_taken += taken;
	}
	return explained * (100 * all_taken / MAX(all_taken + chain_place_given_back(chain), 1));
}

/* Returns how suspicious the most suspicious taker is. Each place is weighed once. */
static unsigned find_chief_suspect(unsigned *chain)
{
	unsigned most = 0;

	for_each_taker (taker) {
		const struct taker *first = takers;

		while (chains_shared(first->chain, taker->chain) == 0)
			first++;
		if (first != taker)
			continue;

		unsigned suspicion = suspicion_of(taker->chain);
		if (suspicion >= most) {
			*chain = taker->chain;
			most = suspicion;
		}
	}
	return most;
}

static void log_suspects(void)
{
	unsigned chain = 0, most = 0;

	/* Whoever took more than is still held must have given back the rest. */
	for_each_taker (taker)
		chain_credit(taker->chain,
		             taker->taken - MIN(taker->taken, find_account(taker->vnode, COMMON)->held));
	log_printf("check:   it is not known which taker is at fault: a release does not say what it ends\n");
	for (unsigned count = 0; count < MOST_REPORTED && taker_count > 0; count++) {
		unsigned suspicion = find_chief_suspect(&chain);

		most = MAX(most, suspicion);
		if (suspicion >= most - most / 4)
			log_suspect("suspect", chain, CHAIN_LENGTH);
		else
			log_suspect("less likely", chain, 1);
	}
	if (taker_count > 0)
		log_printf("check:   and there are more, no likelier than those\n");
}

void references_report(void)
{
	if (!log_vnodes())
		return;
	dismiss_innocent();
	for (unsigned count = 0; count < MOST_REPORTED && log_guilty(); count++)
		continue;
	if (taker_count > 0)
		log_suspects();
}
