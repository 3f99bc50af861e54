/*
 * Reading the counters moves some of them, and so do forking and waiting. So we first rehearse with a child
 * that exits at once, and subtract what that changed.
 */
#include "measure.h"
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/rates.h>
#include <util/watch.h>

#define WARM_UPS 2   /* rehearsals in which our own memory is still growing */
#define REHEARSALS 4 /* of the rest the least counts, since an interrupt may fall in any */

static bool is_in_path(const char *word)
{
	const char *folders = getenv("PATH") ? getenv("PATH") : _PATH_DEFPATH;

	for (int length; *folders; folders += length + (folders[length] == ':')) {
		char path[256];

		length = strcspn(folders, ":");
		snprintf(path, sizeof path, "%.*s%s%s", length, folders, length ? "/" : "", word);
		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

bool is_command(const struct kstat_list *list, const char *word)
{
	size_t length = strlen(word);

	if (length == 0 || strchr(word, '='))
		return false;
	for (size_t i = 0; i < list->count; i++) {
		const char *name = list->entries[i].name;

		if (strncmp(name, word, length) == 0 && (name[length] == '.' || name[length] == '\0'))
			return false;
	}
	return strchr(word, '/') || is_in_path(word);
}

static int run(char **command, struct interval *interval)
{
	/* Each run starts with the same heap, and so takes the same faults. */
	kstat_free(&interval->before);
	kstat_free(&interval->after);
	interval_advance(interval);
	int status = watch_finish(watch_start(command), *command, NULL);
	interval_advance(interval);
	return status;
}

static long long change(const struct interval *interval, size_t index)
{
	const struct kstat *after = &interval->after.entries[index];
	uint32_t before = interval->before.entries[index].value;

	return after->kind == KSTAT_COUNTER ? (uint32_t)(after->value - before)
	                                    : (long long)after->value - before;
}

static void print_change(const struct kstat *entry, long long amount, bool with_description)
{
	if (amount == 0 || (amount < 0 && entry->kind == KSTAT_COUNTER))
		return;
	fprintf(stderr, entry->kind == KSTAT_COUNTER ? "%-24s %10lld" : "%-24s %+10lld", entry->name, amount);
	if (with_description)
		fprintf(stderr, " %s", entry->description);
	fputc('\n', stderr);
}

static int by_name(const void *left, const void *right)
{
	return strcmp((*(const struct kstat *const *)left)->name,
	              (*(const struct kstat *const *)right)->name);
}

int measure_command(char **command, bool with_descriptions)
{
	struct interval interval = { 0 };

	interval_advance(&interval);
	size_t count = interval.after.count;
	long long *own = must_resize(NULL, count, sizeof *own);

	for (int round = 0; round < REHEARSALS; round++) {
		run((char *[]){ NULL }, &interval);
		for (size_t i = 0; i < count; i++)
			if (round <= WARM_UPS || llabs(change(&interval, i)) < llabs(own[i]))
				own[i] = change(&interval, i);
	}

	int status = run(command, &interval);
	const struct kstat **sorted = must_resize(NULL, count, sizeof *sorted);

	for (size_t i = 0; i < count; i++)
		sorted[i] = &interval.after.entries[i];
	qsort(sorted, count, sizeof *sorted, by_name);
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	for (size_t i = 0; i < count; i++) {
		size_t index = sorted[i] - interval.after.entries;

		print_change(sorted[i], change(&interval, index) - own[index], with_descriptions);
	}
	free(sorted);
	free(own);
	return status;
}
