/*
 * test, also called [: evaluate a condition. The status is 0 for true, 1 for false and 2 for nonsense.
 *
 * An operand may look like an operator, as in `test ! = x`. POSIX settles that by the number of
 * arguments, up to four; longer expressions go to a recursive-descent parser.
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/status.h>

#define NONSENSE 2

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

struct comparison {
	const char *name;
	int (*compare)(const char *left, const char *right);
	int true_if;
};

static char **next, **end;

static long long integer(const char *text)
{
	char *rest;

	errno = 0;
	long long value = strtoll(text, &rest, 10);
	if (rest == text || rest[strspn(rest, " \t\n")])
		errx(NONSENSE, "%s: not an integer", text);
	if (errno == ERANGE)
		errx(NONSENSE, "%s: number too large", text);
	return value;
}

static int compare_integers(const char *left, const char *right)
{
	long long a = integer(left), b = integer(right);

	return (a > b) - (a < b);
}

/* A missing file is older than any other. */
static int compare_times(const char *left, const char *right)
{
	struct stat a, b;
	bool has_left = stat(left, &a) == 0, has_right = stat(right, &b) == 0;

	return has_left && has_right ? time_compare(a.st_mtim, b.st_mtim) : has_left - has_right;
}

static int compare_files(const char *left, const char *right)
{
	struct stat a, b;

	return !(stat(left, &a) == 0 && stat(right, &b) == 0 && same_file(&a, &b));
}

static const struct comparison *find_comparison(const char *word)
{
	static const struct comparison comparisons[] = {
		{ "=", strcmp, EQUAL },
		{ "==", strcmp, EQUAL },
		{ "!=", strcmp, LESS | GREATER },
		{ "<", strcmp, LESS },
		{ ">", strcmp, GREATER },
		{ "-eq", compare_integers, EQUAL },
		{ "-ne", compare_integers, LESS | GREATER },
		{ "-lt", compare_integers, LESS },
		{ "-le", compare_integers, LESS | EQUAL },
		{ "-gt", compare_integers, GREATER },
		{ "-ge", compare_integers, GREATER | EQUAL },
		{ "-nt", compare_times, GREATER },
		{ "-ot", compare_times, LESS },
		{ "-ef", compare_files, EQUAL },
	};

	for (size_t i = 0; i < COUNT_OF(comparisons); i++)
		if (strcmp(word, comparisons[i].name) == 0)
			return &comparisons[i];
	return NULL;
}

static bool test_status(char letter, const struct stat *status)
{
	switch (letter) {
	case 'e':
		return true;
	case 'f':
		return S_ISREG(status->st_mode);
	case 'S':
		return S_ISSOCK(status->st_mode);
	case 's':
		return status->st_size > 0;
	case 'u':
		return status->st_mode & S_ISUID;
	case 'g':
		return status->st_mode & S_ISGID;
	case 'k':
		return status->st_mode & S_ISVTX;
	case 'O':
		return status->st_uid == geteuid();
	case 'G':
		return status->st_gid == getegid();
	default: /* b, c, d and p are the letters that ls shows */
		return mode_text(status->st_mode)[0] == letter;
	}
}

static bool test_unary(char letter, const char *operand)
{
	struct stat status;

	switch (letter) {
	case 'n':
		return *operand;
	case 'z':
		return !*operand;
	case 't':
		return isatty(integer(operand));
	case 'r':
		return access(operand, R_OK) == 0;
	case 'w':
		return access(operand, W_OK) == 0;
	case 'x':
		return access(operand, X_OK) == 0;
	case 'h':
	case 'L':
		return lstat(operand, &status) == 0 && S_ISLNK(status.st_mode);
	default:
		return stat(operand, &status) == 0 && test_status(letter, &status);
	}
}

static bool take(const char *word)
{
	if (next == end || strcmp(*next, word) != 0)
		return false;
	next++;
	return true;
}

static bool parse_or(void);

static bool parse_primary(void)
{
	const struct comparison *comparison = end - next >= 3 ? find_comparison(next[1]) : NULL;

	if (next == end)
		errx(NONSENSE, "%s: an operand must follow", next[-1]);
	if (comparison) {
		int order = comparison->compare(next[0], next[2]);
		next += 3;
		return comparison->true_if & (order < 0 ? LESS : order > 0 ? GREATER : EQUAL);
	}
	if (take("!"))
		return !parse_primary();
	if (take("(")) {
		bool value = parse_or();
		if (!take(")"))
			errx(NONSENSE, "missing )");
		return value;
	}
	const char *word = *next++;
	if (next < end && word[0] == '-' && word[1] && !word[2] && strchr("bcdefgGhkLnOprsStuwxz", word[1]))
		return test_unary(word[1], *next++);
	return *word;
}

static bool parse_and(void)
{
	bool value = parse_primary();

	while (take("-a"))
		value &= parse_primary();
	return value;
}

static bool parse_or(void)
{
	bool value = parse_and();

	while (take("-o"))
		value |= parse_and();
	return value;
}

static bool evaluate(void)
{
	int count = end - next;

	if (count <= 1)
		return count == 1 && **next;
	if (count == 3 && strcmp(next[1], "-a") == 0)
		return *next[0] && *next[2];
	if (count == 3 && strcmp(next[1], "-o") == 0)
		return *next[0] || *next[2];
	if (count <= 4 && !(count == 3 && find_comparison(next[1]))) {
		if (take("!"))
			return !evaluate();
		if (count > 2 && strcmp(end[-1], ")") == 0 && take("(")) {
			end--;
			return evaluate();
		}
	}
	bool value = parse_or();
	if (next < end)
		errx(NONSENSE, "%s: unexpected here", *next);
	return value;
}

int main(int argc, char **argv)
{
	const char *slash = strrchr(argv[0], '/');

	if (strcmp(slash ? slash + 1 : argv[0], "[") == 0 && strcmp(argv[--argc], "]") != 0)
		errx(NONSENSE, "missing ]");
	next = argv + 1;
	end = argv + argc;
	return !evaluate();
}
