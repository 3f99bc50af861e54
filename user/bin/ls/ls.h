/*
 * ls has three parts: main.c decides which directories to list, entries.c puts their files in order, and
 * show.c lays them out.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <util/names.h>

struct entry {
	char *name;
	struct stat *status; /* NULL if no option needs it */
	size_t position;     /* in the directory */
};

/* Indexed by the option's letter. Of options that contradict each other, only the last is set. */
extern bool option[UCHAR_MAX + 1];
bool any_option(const char *letters);

/* Where a file of the directory that is being listed is. Good until the next call. */
struct place locate(const char *name);

/* The time that -c and -u choose. */
struct timespec entry_time(const struct entry *entry);
void sort_entries(struct entry *entries, size_t count);

/* Shows the files of an open directory. For -R, adds the names of those that are directories to `below`. */
void list_entries(DIR *stream, const char *path, struct names *below);

/* The widths of a listing's fields, and its total size, come from the entries that are measured after this.
 */
void begin_measuring(void);
void measure_entry(const struct entry *entry);
void show_total(void);
void show_entries(const struct entry *entries, size_t count);
void show_name(const char *name);
