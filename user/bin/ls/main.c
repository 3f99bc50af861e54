/* ls: list files. */
#include "ls.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/walk.h>

/* A directory that -R is inside of. */
struct level {
	struct level *parent;
	struct stat status;
	size_t length;      /* of its path */
	struct names below; /* its subdirectories */
	size_t next;
};

const char usage_text[] = "ls [-1AaCcdFfgHhikLlnopqRrSstUu] [FILE...]";

bool option[UCHAR_MAX + 1];
static bool headings, printed;
static struct trail trail;
static size_t directory_length; /* how much of the trail is the directory that is being listed */
static struct file_set ancestors;

bool any_option(const char *letters)
{
	while (*letters)
		if (option[(int)*letters++])
			return true;
	return false;
}

struct place locate(const char *name)
{
	trail_cut(&trail, directory_length);
	trail_add(&trail, name);
	return (struct place){ trail.path, trail_reach(&trail) };
}

static void list_directory(struct level *level)
{
	DIR *stream = opendir(trail_reach(&trail));

	if (!stream) {
		report("%s", trail.path);
		return;
	}
	if (headings) {
		print("%s", printed ? "\n" : "");
		show_name(trail.path);
		print(":\n");
	}
	printed = true;
	char *path = must_copy(trail.path, directory_length = trail.length);
	list_entries(stream, path, &level->below);
	free(path);
	closedir(stream);
}

/* Lists a directory of `parent`, or an operand. Returns the level from which to go on. */
static struct level *descend(struct level *parent, const char *name)
{
	struct stat status;

	directory_length = parent ? parent->length : 0;
	struct place directory = locate(name);
	if (stat(directory.name, &status) < 0) {
		report("%s", directory.path);
		return parent;
	}
	if (file_set_has(&ancestors, &status)) {
		complain("%s: leads back to a directory above it", directory.path);
		return parent;
	}
	struct level *level = must_resize(NULL, 1, sizeof *level);
	*level = (struct level){ .parent = parent, .status = status, .length = trail.length };
	file_set_add(&ancestors, &status);
	list_directory(level);
	return level;
}

static struct level *ascend(struct level *level)
{
	struct level *parent = level->parent;

	file_set_remove(&ancestors, &level->status);
	free_names(&level->below);
	free(level);
	return parent;
}

static void list_tree(const char *path)
{
	for (struct level *level = descend(NULL, path); level;)
		level = level->next < level->below.count ? descend(level, level->below.names[level->next++])
		                                         : ascend(level);
}

/* Plain files come first, as one listing; then each directory. */
static void list_operands(char **names, int count)
{
	struct entry *files = must_resize(NULL, count, sizeof *files);
	struct entry *directories = must_resize(NULL, count, sizeof *directories);
	struct stat *statuses = must_resize(NULL, count, sizeof *statuses);
	size_t file_count = 0, directory_count = 0;

	headings = count > 1 || option['R'];
	trail_begin(&trail, "");
	for (int i = 0; i < count; i++) {
		struct entry entry = { .name = names[i], .status = &statuses[i] };
		const char *name = locate(entry.name).name;
		bool follow = any_option("HL") || (!any_option("dFl") && is_directory(name));
		if (!get_status(name, follow, entry.status)) {
			report("%s", entry.name);
		} else if (S_ISDIR(entry.status->st_mode) && !option['d']) {
			directories[directory_count++] = entry;
		} else {
			files[file_count++] = entry;
			measure_entry(&entry);
		}
	}
	sort_entries(files, file_count);
	sort_entries(directories, directory_count);
	show_entries(files, file_count);
	printed = file_count > 0;
	for (size_t i = 0; i < directory_count; i++)
		list_tree(directories[i].name);
	trail_end(&trail);
	free(statuses);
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
