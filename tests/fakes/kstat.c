/* The list of counters and knobs, for every fake. See kern/core/kstat.h in this folder. */
#include <kern/core/kstat.h> /* by way of -I, or its #include_next would find only itself */

#include "kern/lib/string.h"

struct listed_kstat *listed_kstats;

void kstat_list(struct listed_kstat *listed)
{
	listed->next = listed_kstats;
	listed_kstats = listed;
}

volatile uint32_t *kstat_find(const char *name)
{
	for (const struct listed_kstat *listed = listed_kstats; listed; listed = listed->next)
		if (strcmp(listed->kstat->name, name) == 0)
			return listed->kstat->value;
	return NULL;
}
