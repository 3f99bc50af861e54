/* The leak detector's stacks of callers. Most come up again and again, so each is kept once, in a hash table.
 */
#include "arch/x86/layout.h"
#include "kern/lib/string.h"
#include "kern/observe/check/ledger.h"

#define MOST_CHAINS 768
#define MOST_PROBES 32

static struct chain {
	uintptr_t callers[CHAIN_LENGTH]; /* return addresses, innermost first; 0 beyond the last */
	uint16_t given_back;             /* references that were taken here, and are known to be released */
	bool is_trimmed;
} chains[MOST_CHAINS];

void chains_clear(void)
{
	memset(chains, 0, sizeof chains);
}

unsigned check_chain(void)
{
	if (!ledger_is_open)
		return 0;

	uintptr_t found[1 + CHAIN_LENGTH], *callers = found + 1; /* the first is the check_ function */
	uint32_t hash = 0;

	check_callers(found, ARRAY_SIZE(found));
	for (unsigned i = 0; i < CHAIN_LENGTH; i++)
		hash = hash * 31 + callers[i];
	for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
		unsigned number = 1 + (hash + probe) % (MOST_CHAINS - 1);
		struct chain *chain = &chains[number];

		if (!chain->callers[0])
			memcpy(chain->callers, callers, sizeof chain->callers);
		if (memcmp(chain->callers, callers, sizeof chain->callers) == 0)
			return number;
	}
	ledger_missed++;
	return 0;
}

void chain_credit(unsigned chain, unsigned given_back)
{
	chains[chain].given_back = MIN(chains[chain].given_back + given_back, UINT16_MAX);
}

static bool only_takes(uintptr_t caller)
{
	static const char *const names[] = {
		"heap_alloc", "heap_alloc_zeroed", "page_alloc", "page_alloc_for_user", "page_claim",
		"hold",       "vnode_hold",        "vnode_find", "vnode_get",           "vnode_add"
	};
	const char *name = check_name(caller);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* Finding a name is slow, so this is left until the report. */
const uintptr_t *chain_callers(unsigned chain)
{
	uintptr_t *callers = chains[chain].callers;

	while (!chains[chain].is_trimmed && callers[1] && only_takes(callers[0])) {
		memmove(callers, callers + 1, (CHAIN_LENGTH - 1) * sizeof *callers);
		callers[CHAIN_LENGTH - 1] = 0;
	}
	chains[chain].is_trimmed = true;
	return callers;
}

unsigned chains_shared(unsigned one, unsigned other)
{
	const uintptr_t *these = chain_callers(one), *those = chain_callers(other);
	unsigned length = 0;

	while (length < CHAIN_LENGTH && these[length] == those[length])
		length++;
	return length;
}

unsigned chain_place_given_back(unsigned chain)
{
	uintptr_t place = chain_callers(chain)[0];
	unsigned total = 0;

	for (unsigned other = 1; other < MOST_CHAINS; other++)
		for (unsigned i = 0; i < CHAIN_LENGTH; i++)
			total += chains[other].callers[i] == place ? chains[other].given_back : 0;
	return total;
}

void chain_log(unsigned chain, unsigned length)
{
	const uintptr_t *callers = chain_callers(chain);
	uintptr_t calls[CHAIN_LENGTH];
	unsigned count = 0;

	for (; count < length && callers[count] >= KERNEL_BASE; count++) {
		const char *name = check_name(callers[count]);

		log_printf("%s%s", count ? " < " : "", name);
		if (strncmp(name, "sys_", strlen("sys_")) == 0)
			length = count + 1; /* the rest is the same for every system call */
		calls[count] = callers[count] - 1;
	}
	log_printf("%s\n", count ? "" : "a caller that is not known");
	stack_log_addresses(calls, count);
}
