/*
 * Word expansion: ~, $parameter, $(command) and $((sum)).
 *
 * One walk over the parts of a word works out the text of each and hands it to a collector
 * (fields.c), together with where it came from.
 */
#include "expand.h"
#include "execute.h"
#include "fields.h"
#include "variables.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

enum word_role {
	ROLE_PLAIN,
	ROLE_OPERAND,    /* the y of ${x:-y}, whose text is split like a variable's value */
	ROLE_ASSIGNMENT, /* a ~ also counts after the = and after each colon */
};

static void expand_parts(struct collector *collector, const struct part *parts, enum word_role role);

/* Returns the home of `user`, or ours if that is "". NULL if it is not known. */
const char *home_directory(const char *user)
{
	if (!*user)
		return variable_get("HOME");
	const struct passwd *entry = getpwnam(user);
	return entry ? entry->pw_dir : NULL;
}

/* If `text` starts with ~ or ~user, collects that directory. Returns the rest of the text. */
static const char *expand_tilde(struct collector *collector, const char *text, const char *enders, bool last)
{
	if (*text != '~')
		return text;
	size_t length = strcspn(text, enders);
	if (!text[length] && !last)
		return text; /* the name goes on in quotes or an expansion */
	const char *home = home_directory(scratch_copy(text + 1, length - 1));
	if (!home)
		return text;
	collect(collector, home, strlen(home), FROM_QUOTES);
	return text + length;
}

static void expand_unquoted_text(struct collector *collector, const struct part *part, bool first,
                                 enum word_role role)
{
	const char *text = part->text;
	if (role == ROLE_ASSIGNMENT) {
		for (const char *mark = strchr(text, first ? '=' : ':'); mark; mark = strchr(text, ':')) {
			collect(collector, text, mark + 1 - text, FROM_WORD);
			text = expand_tilde(collector, mark + 1, "/:", !part->next);
		}
	} else if (first) {
		text = expand_tilde(collector, text, "/", !part->next);
	}
	collect(collector, text, strlen(text), role == ROLE_OPERAND ? FROM_EXPANSION : FROM_WORD);
}

static void collect_result(struct collector *collector, const struct part *part, const char *text)
{
	collect(collector, text, strlen(text), part->quoted ? FROM_QUOTES : FROM_EXPANSION);
}

static const char *joined_parameters(void)
{
	struct buffer joined = { 0 };
	char separator = field_separators()[0];
	for (int i = 0; i < parameters.count; i++) {
		if (i > 0 && separator)
			buffer_add(&joined, separator);
		buffer_add_text(&joined, parameters.values[i]);
	}
	return buffer_text(&joined);
}

/* Returns NULL if the parameter is not set. */
static const char *parameter_value(const char *name)
{
	switch (*name) {
	case '@':
	case '*':
		return joined_parameters();
	case '#':
		return number_text(parameters.count);
	case '?':
		return number_text(shell.status);
	case '$':
		return number_text(shell.pid);
	case '!':
		return shell.background ? number_text(shell.background) : NULL;
	case '-':
		return options_letters();
	}
	if (!isdigit((unsigned char)*name))
		return variable_get(name);
	long index = strtol(name, NULL, 10);
	if (index == 0)
		return shell.name;
	return index <= parameters.count ? parameters.values[index - 1] : NULL;
}

/* $@, "$@" and $* give each argument a field of its own; "$*" does not. */
static bool makes_many_fields(const struct collector *collector, const struct part *part)
{
	return collector->fields && (part->text[0] == '@' || (part->text[0] == '*' && !part->quoted));
}

static void collect_each_parameter(struct collector *collector, const struct part *part)
{
	for (int i = 0; i < parameters.count; i++) {
		if (i > 0)
			collect_end_field(collector);
		collect_result(collector, part, parameters.values[i]);
	}
}

/* ${x%p}, ${x%%p}, ${x#p} and ${x##p}. */
static const char *remove_match(const struct part *part, const char *original)
{
	size_t length = strlen(original);
	char *value = scratch_copy(original, length); /* expanding the pattern could change the variable */
	const char *pattern = expand_pattern(part->operand);
	for (size_t i = 0; i <= length; i++) {
		size_t cut = part->longest ? length - i : i;
		if (part->operation == '#' && pattern_matches(pattern, value, cut))
			return value + cut;
		if (part->operation == '%' && pattern_matches(pattern, value + length - cut, cut)) {
			value[length - cut] = '\0';
			break;
		}
	}
	return value;
}

/* ${x=y} and ${x?y}, when x is missing. */
static const char *assign_or_fail(const struct part *part)
{
	const char *operand = expand_string(part->operand);
	if (part->operation == '?')
		fail("%s: %s", part->text, *operand ? operand : part->colon ? "empty or not set" : "not set");
	if (!is_name(part->text))
		fail("%s: cannot be assigned to", part->text);
	variable_set(part->text, operand, 0);
	return operand;
}

static void expand_parameter(struct collector *collector, const struct part *part)
{
	char operation = part->operation;
	if (!operation && makes_many_fields(collector, part)) {
		collect_each_parameter(collector, part);
		return;
	}
	const char *value = parameter_value(part->text);
	bool missing = !value || (part->colon && !*value);
	if (!value && options.no_unset && !(operation && strchr("-=?+", operation)))
		fail("%s: not set", part->text);
	if (!value)
		value = "";

	if (operation == OPERATION_LENGTH) {
		collect_result(collector, part, number_text(strlen(value)));
	} else if (operation == '%' || operation == '#') {
		collect_result(collector, part, remove_match(part, value));
	} else if (operation == (missing ? '-' : '+')) {
		collect_result(collector, part, "");
		expand_parts(collector, part->operand, ROLE_OPERAND);
	} else if (operation && missing) {
		collect_result(collector, part, operation == '+' ? "" : assign_or_fail(part));
	} else if (makes_many_fields(collector, part)) {
		collect_each_parameter(collector, part);
	} else {
		collect_result(collector, part, value);
	}
}

static void expand_parts(struct collector *collector, const struct part *parts, enum word_role role)
{
	check_nesting();
	for (const struct part *part = parts; part; part = part->next) {
		switch (part->kind) {
		case PART_TEXT:
			if (part->quoted)
				collect_result(collector, part, part->text);
			else
				expand_unquoted_text(collector, part, part == parts, role);
			break;
		case PART_PARAMETER:
			expand_parameter(collector, part);
			break;
		case PART_COMMAND:
			collect_result(collector, part, run_for_output(part->command));
			break;
		case PART_ARITHMETIC:
			collect_result(collector, part,
			               number_text(arithmetic_evaluate(expand_string(part->operand))));
			break;
		}
	}
}

/* Adds to `fields` the arguments, perhaps none, that a word stands for. */
void expand_fields(const struct part *parts, struct list *fields)
{
	struct collector collector = { .fields = fields, .wants_pattern = !options.no_glob };
	expand_parts(&collector, parts, ROLE_PLAIN);
	collect_end_field(&collector);
}

char *expand_string(const struct part *parts)
{
	struct collector collector = { 0 };
	expand_parts(&collector, parts, ROLE_PLAIN);
	return buffer_text(&collector.text);
}

char *expand_pattern(const struct part *parts)
{
	struct collector collector = { .wants_pattern = true };
	expand_parts(&collector, parts, ROLE_PLAIN);
	return buffer_text(&collector.pattern);
}

/* Returns "name=value". */
char *expand_assignment(const struct part *parts)
{
	struct collector collector = { 0 };
	expand_parts(&collector, parts, ROLE_ASSIGNMENT);
	return buffer_text(&collector.text);
}

static void expand_on_heap(void *argument)
{
	char **text = argument;
	*text = heap_copy(expand_string(parse_template(*text)));
}

/* Expands PS1, PS2 or PS4. A faulty one is shown as it is, or there would be no way to mend it. */
const char *expand_prompt(const char *variable)
{
	const char *value = variable_get(variable);
	if (!value)
		return "";
	char *original = scratch_copy(value, strlen(value)), *text = original;
	const struct shell before = shell;
	bool trace = options.trace;
	options.trace = false; /* a command in PS4 would otherwise be traced without end */
	if (attempt(expand_on_heap, &text))
		scope_defer(free, text);
	options.trace = trace;
	shell = before;
	return text;
}
