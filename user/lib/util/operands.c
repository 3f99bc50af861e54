/*
 * The operands of cp, mv and ln. Sources that go into one directory keep their base names, so two that have
 * the same one are rivals for one target: in `mv a/x b/x c` the second file would destroy the first, and in
 * `mv a/x c/x c` the first would destroy the second.
 */
#include <stdlib.h>
#include <string.h>
#include <util/command.h>
#include <util/path.h>

struct source {
	const char *path;
	char *name;
	struct source *earlier, *later; /* the nearest rivals */
};

static int compare_sources(const void *one, const void *other)
{
	const struct source *left = *(struct source *const *)one, *right = *(struct source *const *)other;
	int order = strcmp(left->name, right->name);

	return order ? order : left - right;
}

/* Sorting by name brings the rivals together. */
static void find_rivals(struct source *sources, int count)
{
	struct source **sorted = must_resize(NULL, count, sizeof *sorted);

	for (int i = 0; i < count; i++)
		sorted[i] = &sources[i];
	qsort(sorted, count, sizeof *sorted, compare_sources);
	for (int i = 1; i < count; i++) {
		if (strcmp(sorted[i - 1]->name, sorted[i]->name) == 0) {
			sorted[i - 1]->later = sorted[i];
			sorted[i]->earlier = sorted[i - 1];
		}
	}
	free(sorted);
}

static bool is_other_than_directory(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* The earlier source counts as well as the target, since mv may not have put it in its place yet. */
static bool harms_rival(const struct source *source, const char *target)
{
	if (source->earlier && is_other_than_directory(target))
		return true;
	for (const struct source *rival = source->earlier; rival; rival = rival->earlier)
		if (is_other_than_directory(rival->path))
			return true;
	for (const struct source *rival = source->later; rival; rival = rival->later)
		if (leads_to_entry(rival->path, target))
			return true;
	return false;
}

static void act_into(const char *directory, int count, char **paths,
                     void (*act)(const char *source, const char *target))
{
	struct source *sources = must_resize(NULL, count, sizeof *sources);

	for (int i = 0; i < count; i++)
		sources[i] = (struct source){ .path = paths[i], .name = path_base(paths[i]) };
	find_rivals(sources, count);
	for (struct source *source = sources; source < sources + count; source++) {
		const char *name = strcmp(source->name, "..") == 0 ? "." : source->name;
		char *target = path_join(directory, name + (*name == '/'));
		if (strcmp(name, ".") != 0 && harms_rival(source, target))
			complain("%s: will not overwrite %s, which another operand names too", source->path,
			         target);
		else
			act(source->path, target);
		free(target);
		free(source->name);
	}
	free(sources);
}

void for_each_source(int count, char **operands, bool into_directory,
                     void (*act)(const char *source, const char *target))
{
	if (count < 2)
		usage_error();
	const char *last = operands[--count];
	if (into_directory)
		act_into(last, count, operands, act);
	else if (count == 1)
		act(operands[0], last);
	else if (is_directory(last))
		usage_error();
	else
		report("%s", last);
}
