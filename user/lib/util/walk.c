/*
 * The tree walk. A directory's names are read and the directory is closed before any of them is visited:
 * depth then costs no descriptors, and a callback may add or remove files without confusing the reading.
 */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <util/command.h>
#include <util/path.h>
#include <util/walk.h>

#define SEEN_BUCKETS 256

struct seen {
	struct seen *next;
	dev_t device;
	ino_t inode;
	char *path;
};

static struct seen *seen[SEEN_BUCKETS];

const char *seen_as(const struct stat *status)
{
	for (const struct seen *file = seen[status->st_ino % SEEN_BUCKETS]; file; file = file->next)
		if (file->inode == status->st_ino && file->device == status->st_dev)
			return file->path;
	return NULL;
}

void remember_file(const struct stat *status, const char *path)
{
	struct seen **bucket = &seen[status->st_ino % SEEN_BUCKETS];
	struct seen *file = must_resize(NULL, 1, sizeof *file);

	*file = (struct seen){ *bucket, status->st_dev, status->st_ino, must_copy(path, strlen(path)) };
	*bucket = file;
}

void forget_files(void)
{
	for (int i = 0; i < SEEN_BUCKETS; i++) {
		while (seen[i]) {
			struct seen *file = seen[i];
			seen[i] = file->next;
			free(file->path);
			free(file);
		}
	}
}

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

bool read_names(const char *directory, struct names *list)
{
	DIR *stream = opendir(directory);

	if (!stream)
		return report("%s", directory);
	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(stream);
		if (!entry)
			break;
		add_name(list, entry->d_name, strlen(entry->d_name));
	}
	bool complete = errno == 0 || report("%s", directory);
	closedir(stream);
	return complete;
}

bool get_status(const char *path, bool follow, struct stat *status)
{
	if (follow && stat(path, status) == 0)
		return true;
	return (!follow || errno == ENOENT) && lstat(path, status) == 0;
}

static bool visit_file(const char *path, struct visit *parent, const struct walker *walker)
{
	struct visit visit = { .path = path, .parent = parent, .depth = parent ? parent->depth + 1 : 0 };
	bool follow = walker->follow == FOLLOW_ALWAYS || (walker->follow == FOLLOW_OPERANDS && !parent);
	struct names list = { 0 };

	if (!get_status(path, follow, &visit.status))
		return report("%s", path);
	for (const struct visit *above = parent; above; above = above->parent)
		if (same_file(&above->status, &visit.status))
			return complain("%s: leads back to %s", path, above->path);
	if (!walker->enter(&visit) || !S_ISDIR(visit.status.st_mode))
		return !visit.incomplete;

	if (!read_names(path, &list))
		visit.incomplete = true;
	for (size_t i = 0; i < list.count; i++) {
		if (is_dot_or_dot_dot(list.names[i]))
			continue;
		char *child = path_join(path, list.names[i]);
		if (!visit_file(child, &visit, walker))
			visit.incomplete = true;
		free(child);
	}
	free_names(&list);
	if (walker->leave)
		walker->leave(&visit);
	return !visit.incomplete;
}

bool walk(const char *path, const struct walker *walker)
{
	return visit_file(path, NULL, walker);
}
