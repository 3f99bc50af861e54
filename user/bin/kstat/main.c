/* kstat: shows the kernel's counters, gauges and knobs, sets knobs, and shows what a command changed. */
#include "measure.h"
#include <err.h>
#include <errno.h>
#include <kstat.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>

const char usage_text[] = "kstat [-kn] [NAME | PREFIX | NAME=VALUE]...\n"
                          "       kstat [-n] [--] COMMAND [ARGUMENT...]   what COMMAND changed\n"
                          "  -k  only knobs\n"
                          "  -n  only the values; with COMMAND, no descriptions";

static bool only_knobs, only_values;

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct kstat *)left)->name, ((const struct kstat *)right)->name);
}

static void read_list(struct kstat_list *list)
{
	if (kstat_read(list) < 0)
		err(1, KSTAT_DEVICE);
	qsort(list->entries, list->count, sizeof(*list->entries), by_name);
}

/* A whole name selects just itself, even if longer names start with it. */
static void show(const struct kstat_list *list, const char *prefix)
{
	const struct kstat *exact = kstat_find(list, prefix);
	bool found = false;

	for (const struct kstat *entry = list->entries; entry < list->entries + list->count; entry++) {
		if (exact ? entry != exact : strncmp(entry->name, prefix, strlen(prefix)) != 0)
			continue;
		if (only_knobs && entry->kind != KSTAT_KNOB)
			continue;
		found = true;
		if (only_values)
			print("%u\n", entry->value);
		else
			print("%-24s %10u %-7s %s\n", entry->name, entry->value, kstat_kind_name(entry->kind),
			      entry->description);
	}
	if (!found)
		complain("%s: no such %s", prefix,
		         only_knobs ? "knob" : "counter or knob; `kstat` lists them");
}

static void set(const struct kstat_list *list, const char *name, const char *text)
{
	const struct kstat *knob = kstat_find(list, name);
	const char *problem;
	uint32_t value = strtonum(text, 0, UINT32_MAX, &problem);

	if (!knob)
		complain("%s: no such knob; `kstat -k` lists them", name);
	else if (knob->kind != KSTAT_KNOB)
		complain("%s: is a %s; only knobs can be set", name, kstat_kind_name(knob->kind));
	else if (problem)
		complain("%s: '%s' is not a number from 0 to %u", name, text, UINT32_MAX);
	else if (kstat_set(name, value) == 0)
		return;
	else if (errno == ERANGE)
		complain("%s: %u is out of range (%s)", name, value, knob->description);
	else if (errno == EACCES || errno == EPERM)
		complain("%s: only root may set a knob", name);
	else
		report("%s", name);
}

/* Settled before options are read, since those after a command's name are its own. */
static bool has_command(const struct kstat_list *list, char **words)
{
	for (; *words && **words == '-'; words++)
		if (strcmp(*words, "--") == 0)
			return words[1] != NULL;
	return *words && is_command(list, *words);
}

int main(int argc, char **argv)
{
	struct kstat_list list;

	read_list(&list);

	bool measuring = has_command(&list, argv + 1);
	for (int option; (option = next_option(argc, argv, measuring ? "+n" : "kn")) != -1;) {
		only_knobs |= option == 'k';
		only_values |= option == 'n';
	}
	if (measuring) {
		kstat_free(&list);
		return measure_command(argv + optind, !only_values);
	}
	if (optind == argc)
		show(&list, "");
	for (; optind < argc; optind++) {
		char *value = argv[optind];
		const char *name = strsep(&value, "=");

		if (!value) {
			show(&list, name);
			continue;
		}
		set(&list, name, value);
		/* Later operands should see the effect. */
		if (optind + 1 < argc) {
			kstat_free(&list);
			read_list(&list);
		}
	}
	kstat_free(&list);
	return finish();
}
