/* Setting knobs. */
#include "kern/core/kstat.h"

#include "kern/lib/string.h"

static const struct kstat *find_knob(const char *name, size_t length)
{
	for (const struct kstat *entry = kstat_start; entry < kstat_start + kstat_count(); entry++)
		if (entry->kind == KSTAT_KNOB && strncmp(entry->name, name, length) == 0 &&
		    !entry->name[length])
			return entry;
	return NULL;
}

static int parse_number(const char *text, uint32_t *number)
{
	uint64_t value = 0;

	do {
		if (*text < '0' || *text > '9')
			return -EINVAL;
		value = value * 10 + (*text - '0');
		if (value > UINT32_MAX)
			return -ERANGE;
	} while (*++text);
	*number = value;
	return 0;
}

int knob_assign(const char *assignment, bool booting)
{
	const char *equals = strchr(assignment, '=');
	uint32_t value;

	if (!equals)
		return -EINVAL;
	const struct kstat *knob = find_knob(assignment, equals - assignment);
	if (!knob)
		return -ENOENT;
	int error = parse_number(equals + 1, &value);
	if (error)
		return error;
	if (value < knob->least || value > knob->most)
		return -ERANGE;

	*knob->value = value;
	if (knob->changed && !booting)
		knob->changed();
	return 0;
}
