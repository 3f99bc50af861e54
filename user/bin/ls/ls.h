/* ls has two halves: main.c decides which files to list and in what order, and show.c lays them out. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct entry {
	char *name;
	struct stat status; /* zero if no option needs it */
};

/* Indexed by the option's letter. Of options that contradict each other, only the last is set. */
extern bool option[UCHAR_MAX + 1];

/* The time that -c and -u choose. */
struct timespec entry_time(const struct entry *entry);

/* `directory` is "" for files named on the command line. */
void show_entries(const char *directory, const struct entry *entries, size_t count);
void show_name(const char *name);
