/* The parser's rules for compound commands: groups, subshells, if, while, until, for and case. */
#include "parser.h"
#include "variables.h"

/* Parses a list that may not be empty, and then `closer` unless that is NULL. */
static struct node *parse_body(struct parser *parser, const char *closer)
{
	struct node *body = parse_list(parser);
	if (!body)
		unexpected_token(parser, "a command");
	if (closer)
		expect_token(parser, closer);
	return body;
}

static void parse_group(struct parser *parser, struct node *node)
{
	node->body = parse_body(parser, node->kind == NODE_GROUP ? "}" : ")");
}

/* An elif is an if in the else branch. */
static void parse_if(struct parser *parser, struct node *node)
{
	for (;; node = node->otherwise) {
		node->condition = parse_body(parser, "then");
		node->body = parse_body(parser, NULL);
		if (!accept_token(parser, "elif"))
			break;
		node->otherwise = new_node(parser, NODE_IF);
	}
	if (accept_token(parser, "else"))
		node->otherwise = parse_body(parser, NULL);
	expect_token(parser, "fi");
}

static void parse_while(struct parser *parser, struct node *node)
{
	node->condition = parse_body(parser, "do");
	node->body = parse_body(parser, "done");
}

static void parse_for(struct parser *parser, struct node *node)
{
	static struct part all_parameters = { .kind = PART_PARAMETER, .quoted = true, .text = "@" };
	static struct word default_words = { .parts = &all_parameters };

	if (!is_name(peek_token(parser)->text))
		unexpected_token(parser, "a variable's name");
	node->name = read_token(parser).text;
	skip_newlines(parser);
	if (accept_token(parser, "in")) {
		for (struct word **link = &node->words; peek_token(parser)->kind == TOKEN_WORD;) {
			*link = parse_word(parser);
			link = &(*link)->next;
		}
	} else {
		node->words = &default_words;
	}
	accept_token(parser, ";");
	skip_newlines(parser);
	expect_token(parser, "do");
	node->body = parse_body(parser, "done");
}

static struct node *parse_case_item(struct parser *parser)
{
	struct node *item = new_node(parser, NODE_CASE_ITEM);
	accept_token(parser, "(");
	item->words = parse_word(parser);
	for (struct word *last = item->words; accept_token(parser, "|"); last = last->next)
		last->next = parse_word(parser);
	expect_token(parser, ")");
	item->body = parse_list(parser);
	if (!at_token(parser, "esac"))
		expect_token(parser, ";;");
	skip_newlines(parser);
	return item;
}

static void parse_case(struct parser *parser, struct node *node)
{
	node->words = parse_word(parser);
	skip_newlines(parser);
	expect_token(parser, "in");
	skip_newlines(parser);
	for (struct node **link = &node->body; !accept_token(parser, "esac"); link = &(*link)->next) {
		if (peek_token(parser)->kind == TOKEN_END)
			unexpected_token(parser, "'esac'");
		*link = parse_case_item(parser);
	}
}

/* Returns NULL if the next token does not start a compound command. */
struct node *parse_compound(struct parser *parser)
{
	static const struct {
		const char *opener;
		enum node_kind kind;
		void (*parse_rest)(struct parser *parser, struct node *node);
	} rules[] = {
		{ "{", NODE_GROUP, parse_group },     { "(", NODE_SUBSHELL, parse_group },
		{ "if", NODE_IF, parse_if },          { "while", NODE_WHILE, parse_while },
		{ "until", NODE_UNTIL, parse_while }, { "for", NODE_FOR, parse_for },
		{ "case", NODE_CASE, parse_case },
	};
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		if (accept_token(parser, rules[i].opener)) {
			struct node *node = new_node(parser, rules[i].kind);
			rules[i].parse_rest(parser, node);
			return node;
		}
	}
	return NULL;
}
