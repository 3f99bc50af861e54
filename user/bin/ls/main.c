/* ls: list files. A plain listing reads the directory and nothing else; stat() is called only if needed. */
#include "ls.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/status.h>
#include <util/walk.h>

/* The directories that -R is inside of. */
struct ancestor {
	const struct stat *status;
	const struct ancestor *parent;
};

const char usage_text[] = "ls [-1AaCcdFfgHhikLlnopqRrSstUu] [FILE...]";

bool option[UCHAR_MAX + 1];
static bool headings, printed;

static bool any_option(const char *letters)
{
	while (*letters)
		if (option[(int)*letters++])
			return true;
	return false;
}

struct timespec entry_time(const struct entry *entry)
{
	return option['c']   ? entry->status.st_ctim
	       : option['u'] ? entry->status.st_atim
	                     : entry->status.st_mtim;
}

static int compare_entries(const void *one, const void *other)
{
	const struct entry *left = option['r'] ? other : one, *right = option['r'] ? one : other;
	int order = 0;

	if (option['t'])
		order = time_compare(entry_time(right), entry_time(left));
	else if (option['S'])
		order = (right->status.st_size > left->status.st_size) -
		        (right->status.st_size < left->status.st_size);
	return order ? order : strcmp(left->name, right->name);
}

static void sort_entries(struct entry *entries, size_t count)
{
	if (!option['U'])
		qsort(entries, count, sizeof *entries, compare_entries);
}

static bool is_hidden(const char *name)
{
	return name[0] == '.' && !option['a'] && (!option['A'] || is_dot_or_dot_dot(name));
}

static size_t collect(const char *directory, const struct names *list, struct entry *entries)
{
	bool needs_status = any_option("FilpRSst");
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (is_hidden(list->names[i]))
			continue;
		entries[count] = (struct entry){ .name = list->names[i] };
		char *path = needs_status ? path_join(directory, list->names[i]) : NULL;
		if (!path || get_status(path, option['L'], &entries[count].status) || report("%s", path))
			count++;
		free(path);
	}
	sort_entries(entries, count);
	return count;
}

static void list_directory(const char *path, const struct stat *status, const struct ancestor *parent)
{
	struct names list = { 0 };

	for (const struct ancestor *above = parent; above; above = above->parent) {
		if (same_file(above->status, status)) {
			complain("%s: leads back to a directory above it", path);
			return;
		}
	}
	if (!read_names(path, &list) && list.count == 0)
		return;
	if (headings) {
		print("%s", printed ? "\n" : "");
		show_name(path);
		print(":\n");
	}
	printed = true;
	struct entry *entries = must_resize(NULL, list.count, sizeof *entries);
	size_t count = collect(path, &list, entries);
	show_entries(path, entries, count);
	for (size_t i = 0; option['R'] && i < count; i++) {
		if (!S_ISDIR(entries[i].status.st_mode) || is_dot_or_dot_dot(entries[i].name))
			continue;
		char *child = path_join(path, entries[i].name);
		list_directory(child, &entries[i].status, &(struct ancestor){ status, parent });
		free(child);
	}
	free(entries);
	free_names(&list);
}

/* Plain files come first, as one listing; then each directory. */
static void list_operands(char **names, int count)
{
	struct entry *files = must_resize(NULL, count, sizeof *files);
	struct entry *directories = must_resize(NULL, count, sizeof *directories);
	size_t file_count = 0, directory_count = 0;

	headings = count > 1 || option['R'];
	for (int i = 0; i < count; i++) {
		struct entry entry = { .name = names[i] };
		bool follow = any_option("HL") || (!any_option("dFl") && is_directory(entry.name));
		if (!get_status(entry.name, follow, &entry.status))
			report("%s", entry.name);
		else if (S_ISDIR(entry.status.st_mode) && !option['d'])
			directories[directory_count++] = entry;
		else
			files[file_count++] = entry;
	}
	sort_entries(files, file_count);
	sort_entries(directories, directory_count);
	show_entries("", files, file_count);
	printed = file_count > 0;
	for (size_t i = 0; i < directory_count; i++)
		list_directory(directories[i].name, &directories[i].status, NULL);
	free(files);
	free(directories);
}

static void set_option(int letter)
{
	static const char *const rivals[] = { "1C", "Cl", "StU", "cu", "Aa", "HL", "Fp" };

	for (size_t i = 0; i < COUNT_OF(rivals); i++)
		if (strchr(rivals[i], letter))
			for (const char *rival = rivals[i]; *rival; rival++)
				option[(int)*rival] = false;
	option[letter] = true;
}

int main(int argc, char **argv)
{
	failure_status = 2;
	option['C'] = option['q'] = isatty(STDOUT_FILENO);
	for (int letter; (letter = next_option(argc, argv, "1AaCcdFfgHhikLlnopqRrSstUu")) != -1;) {
		set_option(letter);
		if (strchr("gno", letter))
			set_option('l');
		if (letter == 'f') {
			set_option('a');
			set_option('U');
		}
	}
	if (any_option("cu") && !any_option("lSU"))
		set_option('t');
	if (optind == argc)
		list_operands((char *[]){ "." }, 1);
	else
		list_operands(argv + optind, argc - optind);
	return finish();
}
