/*
 * find's tests and actions. Each is a row of a table: how to read its operand, and how to apply it to a file.
 */
#include "find.h"
#include <err.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/status.h>

#define MINUTE 60
#define DAY (24 * 60 * MINUTE)

enum operand { NONE, TEXT, TYPES, NUMBER, SIZE, AGE, MODE, USER, GROUP, REFERENCE, COMMAND, LIMIT };
enum { ACCESSED, MODIFIED, CHANGED };

static struct node *batches;
static bool prunes, deletes, depth_requested;

static bool in_range(const struct node *node, long long value)
{
	return node->relation == '+'   ? value > node->number
	       : node->relation == '-' ? value < node->number
	                               : value == node->number;
}

static bool constant(struct node *node, const struct visit *visit)
{
	(void)visit;
	return node->flags;
}

static bool name_matches(struct node *node, const struct visit *visit)
{
	char *name = path_base(visit->path);
	bool matches = fnmatch(node->text, name, node->flags) == 0;

	free(name);
	return matches;
}

static bool path_matches(struct node *node, const struct visit *visit)
{
	return fnmatch(node->text, visit->path, node->flags) == 0;
}

static bool has_type(struct node *node, const struct visit *visit)
{
	return strchr(node->text, S_ISREG(visit->status.st_mode) ? 'f' : mode_text(visit->status.st_mode)[0]);
}

static bool has_size(struct node *node, const struct visit *visit)
{
	return in_range(node, (visit->status.st_size + node->unit - 1) / node->unit);
}

static bool has_number(struct node *node, const struct visit *visit)
{
	const struct stat *status = &visit->status;

	if (node->flags == 'u' || node->flags == 'g')
		return in_range(node, node->flags == 'u' ? status->st_uid : status->st_gid);
	return in_range(node, node->flags == 'l' ? status->st_nlink : status->st_ino);
}

/* Days are rounded down and minutes up, as in GNU find. */
static bool has_age(struct node *node, const struct visit *visit)
{
	const time_t times[] = { visit->status.st_atime, visit->status.st_mtime, visit->status.st_ctime };
	long long age = node->time.tv_sec - times[node->flags];

	if (age < 0)
		return in_range(node, -1);
	return in_range(node, age / node->unit + (node->unit == MINUTE && node->relation != '-'));
}

static bool is_newer(struct node *node, const struct visit *visit)
{
	return time_compare(visit->status.st_mtim, node->time) > 0;
}

static bool has_mode(struct node *node, const struct visit *visit)
{
	mode_t mode = visit->status.st_mode & PERMISSION_BITS, wanted = node->number;

	if (node->relation == '/')
		return !wanted || (mode & wanted);
	return (node->relation == '-' ? mode & wanted : mode) == wanted;
}

static bool is_empty(struct node *node, const struct visit *visit)
{
	bool failed = false;
	const char *name;

	(void)node;
	if (!S_ISDIR(visit->status.st_mode))
		return S_ISREG(visit->status.st_mode) && visit->status.st_size == 0;
	DIR *stream = opendir(reach(visit));
	if (!stream)
		return report("%s", visit->path);
	while ((name = read_name(stream, visit->path, &failed)) && is_dot_or_dot_dot(name))
		continue;
	closedir(stream);
	return !name && !failed;
}

static bool prune(struct node *node, const struct visit *visit)
{
	(void)node, (void)visit;
	settings.pruned = true;
	return true;
}

static bool print_path(struct node *node, const struct visit *visit)
{
	print("%s", visit->path);
	print_char(node->flags);
	return true;
}

static bool delete_file(struct node *node, const struct visit *visit)
{
	struct stat own; /* under -L, the visit describes what a link leads to */

	(void)node;
	if (strcmp(visit->path, ".") == 0)
		return true;
	const char *name = reach(visit);
	return (lstat(name, &own) == 0 && (S_ISDIR(own.st_mode) ? rmdir : unlink)(name) == 0) ||
	       report("%s", visit->path);
}

static bool quit(struct node *node, const struct visit *visit)
{
	(void)node, (void)visit;
	finish_batches();
	exit(finish());
}

static void run_batch(struct batch *batch)
{
	return_home();
	if (batch->bytes > 0 && run_command(&batch->words, -1) != 0)
		fail_quietly();
	batch_clear(batch);
}

void finish_batches(void)
{
	for (struct node *node = batches; node; node = node->right)
		run_batch(&node->command);
}

static bool execute(struct node *node, const struct visit *visit)
{
	struct batch *command = &node->command;
	struct names words = { 0 };

	if (node->relation == '+') {
		if (!batch_has_room(command, strlen(visit->path)))
			run_batch(command);
		batch_add(command, visit->path, strlen(visit->path));
		return true;
	}
	if (node->flags && !confirm(command->words.names[0], visit->path))
		return false;
	add_substituted(&words, command->words.names, command->fixed, "{}", visit->path);
	return_home();
	bool succeeded = run_command(&words, -1) == 0;
	free_names(&words);
	return succeeded;
}

static const struct primary {
	const char *name;
	enum operand operand;
	bool (*holds)(struct node *node, const struct visit *visit);
	int flags;
} primaries[] = {
	{ "-name", TEXT, name_matches, 0 },     { "-iname", TEXT, name_matches, FNM_CASEFOLD },
	{ "-path", TEXT, path_matches, 0 },     { "-ipath", TEXT, path_matches, FNM_CASEFOLD },
	{ "-type", TYPES, has_type, 0 },        { "-size", SIZE, has_size, 0 },
	{ "-empty", NONE, is_empty, 0 },        { "-links", NUMBER, has_number, 'l' },
	{ "-inum", NUMBER, has_number, 'i' },   { "-user", USER, has_number, 'u' },
	{ "-group", GROUP, has_number, 'g' },   { "-perm", MODE, has_mode, 0 },
	{ "-newer", REFERENCE, is_newer, 0 },   { "-atime", AGE, has_age, ACCESSED },
	{ "-mtime", AGE, has_age, MODIFIED },   { "-ctime", AGE, has_age, CHANGED },
	{ "-amin", AGE, has_age, ACCESSED },    { "-mmin", AGE, has_age, MODIFIED },
	{ "-cmin", AGE, has_age, CHANGED },     { "-true", NONE, constant, true },
	{ "-false", NONE, constant, false },    { "-maxdepth", LIMIT, constant, true },
	{ "-mindepth", LIMIT, constant, true }, { "-depth", NONE, constant, true },
	{ "-xdev", NONE, constant, true },      { "-prune", NONE, prune, 0 },
	{ "-print", NONE, print_path, '\n' },   { "-print0", NONE, print_path, '\0' },
	{ "-delete", NONE, delete_file, 0 },    { "-quit", NONE, quit, 0 },
	{ "-exec", COMMAND, execute, false },   { "-ok", COMMAND, execute, true },
};

static const char *take_relation(struct node *node, const char *relations)
{
	node->relation = *node->text && strchr(relations, *node->text) ? *node->text : '\0';
	return node->text + (node->relation != '\0');
}

static void parse_size(struct node *node)
{
	const char *text = take_relation(node, "+-");
	const char *suffix = text + strspn(text, "0123456789");
	long long amount = parse_count(text);

	node->unit = parse_count((char[]){ '1', *suffix ? *suffix : 'b', '\0' });
	node->number = *suffix ? amount / node->unit : amount;
}

static void parse_operand(struct node *node, const struct primary *primary)
{
	struct stat status;

	switch (primary->operand) {
	case TYPES:
		for (const char *type = node->text;; type += 2) {
			if (!*type || !strchr("bcdflps", *type) || (type[1] && type[1] != ','))
				errx(1, "%s: unknown type", node->text);
			if (!type[1])
				return;
		}
	case SIZE:
		parse_size(node);
		break;
	case AGE:
	case NUMBER:
		node->time.tv_sec = time(NULL);
		node->unit = strstr(primary->name, "min") ? MINUTE : DAY;
		node->number = parse_count(take_relation(node, "+-"));
		break;
	case MODE:
		node->number = mode_apply(take_relation(node, "-/"), 0, 0);
		break;
	case USER:
	case GROUP:
		node->number = primary->operand == USER ? parse_user(node->text) : parse_group(node->text);
		break;
	case REFERENCE:
		if (lstat(node->text, &status) < 0)
			err(1, "%s", node->text);
		node->time = status.st_mtim;
		break;
	case LIMIT:
		*(strstr(primary->name, "max") ? &settings.max_depth : &settings.min_depth) =
		        parse_count(node->text);
		break;
	default:
		break;
	}
}

static char **parse_command(struct node *node, const char *name, char **words)
{
	for (; *words && strcmp(*words, ";") != 0; words++) {
		if (!node->flags && strcmp(*words, "{}") == 0 && words[1] && strcmp(words[1], "+") == 0) {
			node->relation = **++words;
			node->right = batches;
			batches = node;
			break;
		}
		add_name(&node->command.words, *words, strlen(*words));
	}
	node->command.fixed = node->command.words.count;
	if (!*words || node->command.fixed == 0)
		errx(1, "%s: needs a command that ends with ; or {} +", name);
	return words + 1;
}

/* Some primaries act on the whole search, wherever in the expression they stand. */
static void apply_settings(const struct primary *primary)
{
	prunes |= primary->holds == prune;
	deletes |= primary->holds == delete_file;
	depth_requested |= strcmp(primary->name, "-depth") == 0;
	if (prunes && deletes && !depth_requested)
		errx(1, "-delete goes into a directory before -prune can protect it");
	settings.contents_first = deletes || depth_requested;
	settings.one_volume |= strcmp(primary->name, "-xdev") == 0;
	settings.runs_commands |= primary->holds == execute;
	settings.has_action |= deletes || primary->holds == print_path || primary->holds == execute;
}

struct node *parse_primary(char ***words)
{
	const char *name = *(*words)++;
	const struct primary *primary = primaries;

	while (strcmp(primary->name, name) != 0)
		if (++primary == primaries + COUNT_OF(primaries))
			errx(1, "%s: unknown test or action", name);
	apply_settings(primary);
	struct node *node = must_resize(NULL, 1, sizeof *node);
	*node = (struct node){ .holds = primary->holds, .flags = primary->flags };
	if (primary->operand == COMMAND) {
		*words = parse_command(node, name, *words);
	} else if (primary->operand != NONE) {
		if (!(node->text = *(*words)++))
			errx(1, "%s: needs a value", name);
		parse_operand(node, primary);
	}
	return node;
}
