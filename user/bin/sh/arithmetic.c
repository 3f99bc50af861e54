/*
 * $((...)): C's integer expressions in 64 bits, wrapping on overflow.
 *
 * The expression is evaluated as it is parsed, by precedence climbing. The side of && || or ?:
 * that does not count must be parsed all the same, so it is evaluated with `live` false: it then
 * assigns nothing, and may divide by zero.
 */
#include "expand.h"
#include "variables.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { SHIFT_MASK = 63, LOWEST_PRECEDENCE = 1 };

/* An operator of one character stands for itself. */
enum { OR = 256, AND, EQUAL, UNEQUAL, AT_MOST, AT_LEAST, SHIFT_LEFT, SHIFT_RIGHT };

struct binary {
	const char *text;
	int code, precedence;
	bool assignable; /* has a form such as += */
};

struct expression {
	const char *text, *next;
};

/* Longer ones first. */
static const struct binary binaries[] = {
	{ "||", OR, 1, false },        { "&&", AND, 2, false },        { "==", EQUAL, 6, false },
	{ "!=", UNEQUAL, 6, false },   { "<=", AT_MOST, 7, false },    { ">=", AT_LEAST, 7, false },
	{ "<<", SHIFT_LEFT, 8, true }, { ">>", SHIFT_RIGHT, 8, true }, { "|", '|', 3, true },
	{ "^", '^', 4, true },         { "&", '&', 5, true },          { "<", '<', 7, false },
	{ ">", '>', 7, false },        { "+", '+', 9, true },          { "-", '-', 9, true },
	{ "*", '*', 10, true },        { "/", '/', 10, true },         { "%", '%', 10, true },
};

static long long evaluate_assignment(struct expression *expression, bool live);

static _Noreturn void reject(const struct expression *expression, const char *cause)
{
	fail("arithmetic: %s in '%s'", cause, expression->text);
}

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool accept_symbol(struct expression *expression, char c)
{
	expression->next = skip_space(expression->next);
	if (*expression->next != c)
		return false;
	expression->next++;
	return true;
}

static const struct binary *binary_at(const char *text)
{
	for (size_t i = 0; *text && i < COUNT_OF(binaries); i++) {
		const char *symbol = binaries[i].text;
		if (text[0] == symbol[0] && (!symbol[1] || text[1] == symbol[1]))
			return &binaries[i];
	}
	return NULL;
}

static long long divide(const struct expression *expression, int code, long long left, long long right)
{
	if (right == 0)
		reject(expression, "division by zero");
	if (right == -1) /* the lowest number divided by -1 would overflow, and trap */
		return code == '/' ? -(unsigned long long)left : 0;
	return code == '/' ? left / right : left % right;
}

static long long apply(const struct expression *expression, int code, long long left, long long right)
{
	unsigned long long wrapping = left;
	/* clang-format off */
	switch (code) {
	case OR:          return left || right;
	case AND:         return left && right;
	case EQUAL:       return left == right;
	case UNEQUAL:     return left != right;
	case AT_MOST:     return left <= right;
	case AT_LEAST:    return left >= right;
	case '<':         return left < right;
	case '>':         return left > right;
	case SHIFT_LEFT:  return wrapping << (right & SHIFT_MASK);
	case SHIFT_RIGHT: return left >> (right & SHIFT_MASK);
	case '|':         return left | right;
	case '^':         return left ^ right;
	case '&':         return left & right;
	case '+':         return wrapping + right;
	case '-':         return wrapping - right;
	case '*':         return wrapping * right;
	default:          return divide(expression, code, left, right);
	}
	/* clang-format on */
}

static long long variable_number(const char *name)
{
	const char *value = variable_get(name);
	if (!value && options.no_unset)
		fail("%s: not set", name);
	if (!value)
		return 0;
	char *end;
	long long number = strtoll(value, &end, 0);
	if (*skip_space(end))
		fail("arithmetic: %s is '%s', which is not a number", name, value);
	return number;
}

static long long evaluate_operand(struct expression *expression, bool live)
{
	check_nesting();
	if (accept_symbol(expression, '+'))
		return evaluate_operand(expression, live);
	if (accept_symbol(expression, '-'))
		return -(unsigned long long)evaluate_operand(expression, live);
	if (accept_symbol(expression, '!'))
		return !evaluate_operand(expression, live);
	if (accept_symbol(expression, '~'))
		return ~evaluate_operand(expression, live);
	if (accept_symbol(expression, '(')) {
		long long value = evaluate_assignment(expression, live);
		if (!accept_symbol(expression, ')'))
			reject(expression, "missing )");
		return value;
	}
	const char *start = expression->next;
	size_t length = name_length(start);
	if (length > 0) {
		expression->next += length;
		return live ? variable_number(scratch_copy(start, length)) : 0;
	}
	if (!isdigit((unsigned char)*start))
		reject(expression, "missing number");
	char *end;
	long long value = strtoll(start, &end, 0);
	expression->next = end;
	return value;
}

/* Evaluates operands joined by operators of at least the given precedence. */
static long long evaluate_binary(struct expression *expression, int precedence, bool live)
{
	long long left = evaluate_operand(expression, live);
	for (;;) {
		const char *text = skip_space(expression->next);
		const struct binary *binary = binary_at(text);
		if (!binary || binary->precedence < precedence)
			return left;
		expression->next = text + strlen(binary->text);
		bool decided = binary->code == (left ? OR : AND);
		long long right = evaluate_binary(expression, binary->precedence + 1, live && !decided);
		left = live ? apply(expression, binary->code, left, right) : 0;
	}
}

static long long evaluate_conditional(struct expression *expression, bool live)
{
	long long condition = evaluate_binary(expression, LOWEST_PRECEDENCE, live);
	if (!accept_symbol(expression, '?'))
		return condition;
	long long if_true = evaluate_assignment(expression, live && condition);
	if (!accept_symbol(expression, ':'))
		reject(expression, "missing :");
	long long if_false = evaluate_conditional(expression, live && !condition);
	return condition ? if_true : if_false;
}

static long long evaluate_assignment(struct expression *expression, bool live)
{
	check_nesting();
	const char *start = skip_space(expression->next);
	size_t length = name_length(start);
	const char *sign = skip_space(start + length);
	const struct binary *binary = binary_at(sign);
	if (binary)
		sign += strlen(binary->text);
	if (length == 0 || *sign != '=' || (binary && !binary->assignable))
		return evaluate_conditional(expression, live);

	expression->next = sign + 1;
	long long value = evaluate_assignment(expression, live);
	if (!live)
		return 0;
	const char *name = scratch_copy(start, length);
	if (binary)
		value = apply(expression, binary->code, variable_number(name), value);
	variable_set(name, number_text(value), 0);
	return value;
}

long long arithmetic_evaluate(const char *text)
{
	struct expression expression = { text, text };
	long long value = evaluate_assignment(&expression, true);
	if (*skip_space(expression.next))
		reject(&expression, "missing operator");
	return value;
}
