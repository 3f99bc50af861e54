/* Reads /dev/kstat, whose lines are "KIND NAME VALUE DESCRIPTION", and sets knobs by writing "NAME=VALUE". */
#include "user/lib/internal.h"
#include <errno.h>
#include <fcntl.h>
#include <kstat.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASSIGNMENT_SIZE 128
#define LINE_SIZE 256

static const char *const kind_names[] = {
	[KSTAT_COUNTER] = "counter",
	[KSTAT_GAUGE] = "gauge",
	[KSTAT_KNOB] = "knob",
};

const char *kstat_kind_name(enum kstat_kind kind)
{
	return kind_names[kind];
}

static bool parse_line(char *line, struct kstat *entry)
{
	const char *kind = strsep(&line, " "), *name = strsep(&line, " "), *value = strsep(&line, " ");

	for (size_t i = 0; value && i < ARRAY_LENGTH(kind_names); i++) {
		if (strcmp(kind, kind_names[i]) == 0) {
			*entry = (struct kstat){ i, name, strtoul(value, NULL, 10), line ? line : "" };
			return true;
		}
	}
	return false;
}

int kstat_read(struct kstat_list *list)
{
	FILE *device = fopen(KSTAT_DEVICE, "re");
	size_t capacity = 0, lines = 1;

	*list = (struct kstat_list){ 0 };
	if (!device)
		return -1;
	/* The text holds no NUL, so this reads all of it. */
	if (getdelim(&list->text, &capacity, '\0', device) > 0 && !ferror(device)) {
		for (const char *next = list->text; (next = strchr(next, '\n')); next++)
			lines++;
		list->entries = calloc(lines, sizeof(*list->entries));
	} else if (!ferror(device)) {
		errno = EIO;
	}
	fclose(device);
	if (!list->entries) {
		kstat_free(list);
		return -1;
	}
	for (char *rest = list->text; rest;)
		list->count += parse_line(strsep(&rest, "\n"), &list->entries[list->count]);
	return 0;
}

void kstat_free(struct kstat_list *list)
{
	free(list->entries);
	free(list->text);
	*list = (struct kstat_list){ 0 };
}

const struct kstat *kstat_find(const struct kstat_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->entries[i].name, name) == 0)
			return &list->entries[i];
	return NULL;
}

int kstat_scan(void (*visit)(const struct kstat *entry, void *context), void *context)
{
	FILE *device = fopen(KSTAT_DEVICE, "re");
	char line[LINE_SIZE];
	struct kstat entry;

	if (!device)
		return -1;
	while (fgets(line, sizeof line, device)) {
		line[strcspn(line, "\n")] = '\0';
		if (parse_line(line, &entry))
			visit(&entry, context);
	}

	bool failed = ferror(device);
	fclose(device);
	return failed ? -1 : 0;
}

struct search {
	const char *name;
	uint32_t *value;
	bool found;
};

static void keep_if_wanted(const struct kstat *entry, void *context)
{
	struct search *search = context;

	if (strcmp(entry->name, search->name) == 0) {
		*search->value = entry->value;
		search->found = true;
	}
}

int kstat_get(const char *name, uint32_t *value)
{
	struct search search = { name, value, false };

	if (kstat_scan(keep_if_wanted, &search) < 0)
		return -1;
	return search.found ? 0 : __fail(ENOENT);
}

int kstat_set(const char *name, uint32_t value)
{
	char assignment[ASSIGNMENT_SIZE];
	size_t length = snprintf(assignment, sizeof(assignment), "%s=%u", name, (unsigned)value);

	if (length >= sizeof(assignment))
		return __fail(ENOENT);

	int fd = open(KSTAT_DEVICE, O_WRONLY);

	if (fd < 0)
		return -1;

	ssize_t written = write(fd, assignment, length);

	close(fd);
	return written < 0 ? -1 : 0;
}
