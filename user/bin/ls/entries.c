/*
 * A directory's files, in order. A plain listing reads the directory and nothing else; stat() is called only
 * if needed.
 *
 * If there is no memory for all of the entries, the directory is read several times. Each pass selects the
 * batch that comes next: it ignores what has been shown, and whenever memory is full it drops the entries
 * that sort last. That needs no temporary file, so it works when the disk is full too.
 */
#include "ls.h"
#include <stdlib.h>
#include <string.h>
#include <util/command.h>
#include <util/path.h>
#include <util/status.h>
#include <util/walk.h>

#define MALLOC_OVERHEAD 12
#define DROPPED_SHARE 4 /* this fraction of a full batch goes, to make room */

struct batch {
	DIR *stream;
	const char *path;
	struct entry *entries;
	size_t count, capacity, bytes;
	struct entry from,
	        before; /* the bounds of the batch in the order; one that has no name is no bound */
	bool failed;    /* the directory could not be read to its end */
};

struct timespec entry_time(const struct entry *entry)
{
	return option['c']   ? entry->status->st_ctim
	       : option['u'] ? entry->status->st_atim
	                     : entry->status->st_mtim;
}

static int compare_entries(const void *one, const void *other)
{
	const struct entry *left = option['r'] ? other : one, *right = option['r'] ? one : other;
	int order = 0;

	if (option['t'])
		order = time_compare(entry_time(right), entry_time(left));
	else if (option['S'])
		order = (right->status->st_size > left->status->st_size) -
		        (right->status->st_size < left->status->st_size);
	return order ? order : strcmp(left->name, right->name);
}

static int compare_positions(const void *one, const void *other)
{
	return ((const struct entry *)one)->position - ((const struct entry *)other)->position;
}

void sort_entries(struct entry *entries, size_t count)
{
	if (!option['U'])
		qsort(entries, count, sizeof *entries, compare_entries);
}

static bool needs_status(void)
{
	return option['F'] || option['i'] || option['l'] || option['p'] || option['R'] || option['S'] ||
	       option['s'] || option['t'];
}

static size_t memory_for(const struct entry *entry)
{
	return sizeof *entry + strlen(entry->name) + MALLOC_OVERHEAD +
	       (needs_status() ? sizeof *entry->status + MALLOC_OVERHEAD : 0);
}

static void forget(struct entry *entry)
{
	free(entry->name);
	free(entry->status);
	*entry = (struct entry){ 0 };
}

static bool fetch_status(struct entry *entry, bool quietly)
{
	struct place file = locate(entry->name);

	entry->status = must_resize(NULL, 1, sizeof *entry->status);
	if (get_status(file.name, option['L'], entry->status))
		return true;
	return !quietly && report("%s", file.path);
}

/* The entry is the caller's to forget. */
static bool read_entry(struct batch *batch, struct entry *entry)
{
	for (const char *name; (name = read_name(batch->stream, batch->path, &batch->failed));) {
		if (name[0] != '.' || option['a'] || (option['A'] && !is_dot_or_dot_dot(name))) {
			*entry = (struct entry){ .name = must_copy(name, strlen(name)) };
			return true;
		}
	}
	return false;
}

static void drop_last(struct batch *batch)
{
	size_t kept = batch->count - batch->count / DROPPED_SHARE;

	sort_entries(batch->entries, batch->count);
	while (batch->count > kept) {
		forget(&batch->before);
		batch->before = batch->entries[--batch->count];
		batch->bytes -= memory_for(&batch->before);
	}
}

static bool belongs(const struct batch *batch, struct entry *entry)
{
	/* The first pass meets every file, and reports those that cannot be examined. */
	if ((option['t'] || option['S']) && !fetch_status(entry, batch->from.name))
		return false;
	return (!batch->from.name || compare_entries(entry, &batch->from) >= 0) &&
	       (!batch->before.name || compare_entries(entry, &batch->before) < 0);
}

/* Returns whether another batch must follow. */
static bool select_batch(struct batch *batch)
{
	size_t position = 0;

	for (struct entry entry; read_entry(batch, &entry);) {
		if (!belongs(batch, &entry)) {
			forget(&entry);
			continue;
		}
		if (batch->count == batch->capacity)
			batch->entries = must_resize(batch->entries, batch->capacity += batch->count / 2 + 1,
			                             sizeof entry);
		entry.position = position++;
		batch->entries[batch->count++] = entry;
		if (!too_much_for_names(batch->bytes += memory_for(&entry)))
			continue;
		if (option['U'])
			return true;
		drop_last(batch);
	}
	return batch->before.name && !batch->failed;
}

/* In the directory's order, which is the one in which the kernel finds names and inodes fastest. */
static void examine_batch(struct batch *batch)
{
	size_t kept = 0;

	if (batch->before.name)
		qsort(batch->entries, batch->count, sizeof *batch->entries, compare_positions);
	for (struct entry *entry = batch->entries; entry < batch->entries + batch->count; entry++) {
		if (entry->status || fetch_status(entry, false))
			batch->entries[kept++] = *entry;
		else
			forget(entry);
	}
	batch->count = kept;
}

/* The total comes first, and the fields line up from one batch to the next. So this takes a pass of its own.
 */
static void measure_directory(struct batch *batch)
{
	rewinddir(batch->stream);
	for (struct entry entry; read_entry(batch, &entry); forget(&entry))
		if (fetch_status(&entry, true))
			measure_entry(&entry);
}

static void empty_batch(struct batch *batch)
{
	while (batch->count > 0)
		forget(&batch->entries[--batch->count]);
	forget(&batch->before);
	batch->bytes = 0;
}

static void show_batch(struct batch *batch, bool is_whole, struct names *below)
{
	if (needs_status())
		examine_batch(batch);
	sort_entries(batch->entries, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		const struct entry *entry = &batch->entries[i];
		if (is_whole)
			measure_entry(entry);
		if (option['R'] && S_ISDIR(entry->status->st_mode) && !is_dot_or_dot_dot(entry->name))
			add_name(below, entry->name, strlen(entry->name));
	}
	if (is_whole)
		show_total();
	show_entries(batch->entries, batch->count);
}

/* The next batch begins with the first entry that this one had to leave out. */
static void next_batch(struct batch *batch)
{
	forget(&batch->from);
	batch->from = batch->before;
	batch->before = (struct entry){ 0 };
	empty_batch(batch);
	if (!option['U'])
		rewinddir(batch->stream);
}

void list_entries(DIR *stream, const char *path, struct names *below)
{
	struct batch batch = { .stream = stream, .path = path };
	bool more = select_batch(&batch);

	begin_measuring();
	if (more && any_option("ils")) {
		measure_directory(&batch);
		show_total();
		/* Without sorting, the next batch is read from where this one ends. */
		if (option['U']) {
			empty_batch(&batch);
			rewinddir(stream);
			select_batch(&batch);
		}
	}
	for (show_batch(&batch, !more, below); more; show_batch(&batch, false, below)) {
		next_batch(&batch);
		more = select_batch(&batch);
	}
	empty_batch(&batch);
	forget(&batch.from);
	free(batch.entries);
}
