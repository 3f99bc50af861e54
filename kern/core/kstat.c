/* Setting knobs, from the boot line or through /dev/kstat. */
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

/* Decimal, or hexadecimal after 0x. */
static int parse_number(const char *text, uint32_t *number)
{
	static const char digits[] = "0123456789abcdef";
	unsigned base = strncmp(text, "0x", 2) == 0 ? 16 : 10;
	uint64_t value = 0;

	text += base == 16 ? 2 : 0;
	do {
		const char *digit = memchr(digits, *text, base);

		if (!digit)
			return -EINVAL;
		value = value * base + (digit - digits);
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
