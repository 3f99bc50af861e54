/*
 * Reading directories. A listing reads ahead as far as memory allows, which is nearly always to the end. The
 * directory is then closed before any name is used, so the depth of a walk costs no descriptors.
 */
#include <err.h>
#include <errno.h>
#include <kstat.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/names.h>
#include <util/path.h>
#include <util/scratch.h>

#define LEAST_ALLOWANCE (256 * 1024)
#define MEMORY_SHARE 4 /* one directory's names may take this fraction of the machine's memory */

void add_name(struct names *list, const char *name, size_t length)
{
	list->names = make_room(list->names, list->count, sizeof *list->names);
	list->names[list->count++] = must_copy(name, length);
}

void free_names(struct names *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->names[i]);
	free(list->names);
	*list = (struct names){ 0 };
}

const char *read_name(DIR *stream, const char *path, bool *failed)
{
	errno = 0;
	const struct dirent *entry = readdir(stream);
	if (!entry && errno != 0)
		*failed = !report("%s", path);
	return entry ? entry->d_name : NULL;
}

bool read_names(const char *directory, struct names *list)
{
	DIR *stream = opendir(directory);
	bool failed = false;

	if (!stream)
		return report("%s", directory);
	for (const char *name; (name = read_name(stream, directory, &failed));)
		add_name(list, name, strlen(name));
	closedir(stream);
	return !failed;
}

bool too_much_for_names(size_t bytes)
{
	static uint32_t pages;

	if (bytes <= LEAST_ALLOWANCE)
		return false;
	if (pages == 0 && kstat_get("memory.total", &pages) < 0)
		pages = 1;
	return bytes / getpagesize() >= pages / MEMORY_SHARE;
}

static const char *from_directory(struct listing *listing, const char *path)
{
	for (const char *name; (name = read_name(listing->stream, path, &listing->failed));)
		if (!is_dot_or_dot_dot(name))
			return name;
	closedir(listing->stream);
	listing->stream = NULL;
	return NULL;
}

static const char *from_saved(struct listing *listing, const char *path)
{
	static char *name;
	static size_t capacity;

	if (getdelim(&name, &capacity, '\0', listing->saved) > 0)
		return name;
	if (!feof(listing->saved))
		listing->failed = !report("%s", path);
	fclose(listing->saved);
	listing->saved = NULL;
	return NULL;
}

static void read_batch(struct listing *listing, const char *path)
{
	size_t capacity = 0;

	listing->next = listing->end = 0;
	while ((listing->stream || listing->saved) && !too_much_for_names(listing->end)) {
		const char *name = (listing->stream ? from_directory : from_saved)(listing, path);
		if (!name)
			break;
		size_t size = strlen(name) + 1;
		if (listing->end + size > capacity)
			listing->batch = must_resize(listing->batch, capacity += capacity / 2 + size, 1);
		memcpy(listing->batch + listing->end, name, size);
		listing->end += size;
	}
}

static void save_rest(struct listing *listing, const char *path)
{
	return_home();
	FILE *saved = listing->saved = fdopen(scratch_file(), "w+");
	for (const char *name; saved && !ferror(saved) && (name = from_directory(listing, path));)
		fwrite(name, 1, strlen(name) + 1, saved);
	if (!saved || ferror(saved) || fflush(saved) != 0)
		err(failure_status, "temporary file in %s", scratch_directory);
	rewind(saved);
}

void listing_open(struct listing *listing, struct place directory, bool snapshot)
{
	*listing = (struct listing){ .stream = opendir(directory.name) };
	if (!listing->stream)
		listing->failed = !report("%s", directory.path);
	read_batch(listing, directory.path);
	if (snapshot && listing->stream)
		save_rest(listing, directory.path);
}

const char *listing_next(struct listing *listing, const char *path)
{
	if (listing->next == listing->end)
		read_batch(listing, path);
	if (listing->end == 0) {
		free(listing->batch);
		return NULL;
	}
	const char *name = listing->batch + listing->next;
	listing->next += strlen(name) + 1;
	return name;
}
