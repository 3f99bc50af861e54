/* find: walk trees, and evaluate an expression for each file. */
#include "find.h"
#include <err.h>
#include <limits.h>
#include <string.h>
#include <util/command.h>

const char usage_text[] = "find [-HLP] [PATH...] [EXPRESSION]";

struct settings settings = { .max_depth = LLONG_MAX };
static struct node *expression;
static char **words;

static bool both(struct node *node, const struct visit *visit)
{
	return node->left->holds(node->left, visit) && node->right->holds(node->right, visit);
}

static bool either(struct node *node, const struct visit *visit)
{
	return node->left->holds(node->left, visit) || node->right->holds(node->right, visit);
}

static bool opposite(struct node *node, const struct visit *visit)
{
	return !node->left->holds(node->left, visit);
}

static struct node *combine(bool (*holds)(struct node *, const struct visit *), struct node *left,
                            struct node *right)
{
	struct node *node = must_resize(NULL, 1, sizeof *node);

	*node = (struct node){ .holds = holds, .left = left, .right = right };
	return node;
}

static bool sees(const char *word)
{
	return *words && strcmp(*words, word) == 0;
}

static bool take(const char *word)
{
	bool seen = sees(word);

	words += seen;
	return seen;
}

static struct node *parse_or(void);

static struct node *parse_factor(void)
{
	if (!*words)
		errx(1, "%s: an expression must follow", words[-1]);
	if (take("!") || take("-not"))
		return combine(opposite, parse_factor(), NULL);
	if (!take("("))
		return parse_primary(&words);
	struct node *node = parse_or();
	if (!take(")"))
		errx(1, "missing )");
	return node;
}

static struct node *parse_and(void)
{
	struct node *node = parse_factor();

	while (take("-a") || take("-and") || (*words && !sees("-o") && !sees("-or") && !sees(")")))
		node = combine(both, node, parse_factor());
	return node;
}

static struct node *parse_or(void)
{
	struct node *node = parse_and();

	while (take("-o") || take("-or"))
		node = combine(either, node, parse_and());
	return node;
}

static void parse_expression(void)
{
	static char *print_words[] = { "-print", NULL };

	expression = *words ? parse_or() : NULL;
	if (*words)
		errx(1, "%s: unexpected here", *words);
	if (!settings.has_action) {
		words = print_words;
		expression = expression ? combine(both, expression, parse_factor()) : parse_factor();
	}
}

static void evaluate(struct visit *visit)
{
	if (visit->depth >= settings.min_depth)
		expression->holds(expression, visit);
}

static bool enter(struct visit *visit)
{
	bool other_volume = visit->parent && visit->parent->status.st_dev != visit->status.st_dev;
	bool descend = S_ISDIR(visit->status.st_mode) && visit->depth < settings.max_depth &&
	               !(settings.one_volume && other_volume);

	settings.pruned = false;
	if (!settings.contents_first || !descend)
		evaluate(visit);
	return descend && !settings.pruned;
}

int main(int argc, char **argv)
{
	struct walker walker = { .enter = enter };

	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		next_option(argc, argv, "");
	for (words = argv + 1; sees("-H") || sees("-L") || sees("-P"); words++)
		walker.follow = sees("-H") ? FOLLOW_OPERANDS : sees("-L") ? FOLLOW_ALWAYS : FOLLOW_NEVER;
	char **paths = words;
	while (*words && !(**words == '-' && (*words)[1]) && !sees("!") && !sees("("))
		words++;
	char **end_of_paths = words;
	parse_expression();
	walker.adds_names = settings.runs_commands;
	if (settings.contents_first)
		walker.leave = evaluate;
	if (paths == end_of_paths)
		walk(".", &walker);
	for (; paths < end_of_paths; paths++)
		walk(*paths, &walker);
	finish_batches();
	return finish();
}
