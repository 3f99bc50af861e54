/* Strings, numbers, patterns, options and dates. */
#include "exercise.h"
#include <ctype.h>
#include <fnmatch.h>
#include <libgen.h>
#include <time.h>

static int offset(const void *found, const char *text)
{
	return found ? (const char *)found - text : -1;
}

static int sign(int value)
{
	return (value > 0) - (value < 0);
}

static void strings(void)
{
	char text[32], other[8], copy[48], *rest;

	random_text(text, "abAB,\xe9", 16);
	random_text(other, "abAB,\xe9", 3);
	printf("[%s] [%s] %d %d %d %d", text, other, offset(strstr(text, other), text),
	       offset(strcasestr(text, other), text), offset(strpbrk(text, other), text),
	       offset(strrchr(text, *other), text));
	printf(" %zu %zu %d %d %d", strspn(text, other), strcspn(text, other), sign(strcasecmp(text, other)),
	       sign(strncasecmp(text, other, 2)),
	       offset(memmem(text, strlen(text), other, strlen(other)), text));
	printf(" %s", strncat(strcpy(copy, other), text, below(9)));
	memset(copy, '#', sizeof(copy));
	printf(" %u", digest(strncpy(copy, text, below(20)), sizeof(copy)));
	for (char *word = strtok_r(text, other, &rest); word; word = strtok_r(NULL, other, &rest))
		printf(" <%s>", word);
	/* POSIX leaves two leading slashes open, so the path starts with at most one. */
	random_text(text + 1, "a/.", 6);
	text[0] = text[1] == '/' ? 'b' : '/';
	printf(" %s", dirname(strcpy(copy, text + below(2) * (text[1] != '/'))));
	printf(" %s\n", basename(text));
}

static void classes(int character)
{
	int (*const tests[])(int) = { isalnum, isalpha, isblank, iscntrl, isdigit, isgraph,
		                      islower, isprint, ispunct, isspace, isupper, isxdigit };

	for (size_t i = 0; i < COUNT_OF(tests); i++)
		putchar(tests[i](character) ? '1' : '0');
	printf(" %d %d\n", tolower(character), toupper(character));
}

static void numbers(void)
{
	static const char *const starts[] = { "",
		                              " ",
		                              "-",
		                              "+",
		                              "0",
		                              "0x",
		                              "-0X",
		                              "922337203685477580",
		                              "-922337203685477580",
		                              "1844674407370955161" };
	static const int bases[] = { 0, 2, 8, 10, 10, 16, 36 };
	char text[64], *end;
	int base = PICK(bases);

	random_text(stpcpy(text, PICK(starts)), "0156789fz ", below(2) ? 2 : 22);
	errno = 0;
	long long value = strtoll(text, &end, base);
	printf("[%s] %d: %lld %d %d", text, base, value, offset(end, text), errno);
	errno = 0;
	unsigned long long magnitude = strtoull(text, &end, base);
	printf(" %llu %d %d\n", magnitude, offset(end, text), errno);
}

static void printing(void)
{
	static const char *const widths[] = { "", "1", "7", "25" }, *const precisions[] = { "", ".0", ".3",
		                                                                            ".22" };
	static const long long values[] = { 0, 1, -1, 255, INT32_MIN, INT64_MAX, INT64_MIN };
	char pattern[32] = "%", text[64];

	random_text(pattern + 1, "-+ 0#", 3);
	strcat(pattern, PICK(widths));
	strcat(pattern, PICK(precisions));
	sprintf(pattern + strlen(pattern), "ll%c", "diuoxX"[below(6)]);

	long long value = PICK(values);
	int length = snprintf(text, 1 + below(40), pattern, value);

	printf("%s [%s] %d\n", pattern, text, length);
}

static void scanning(void)
{
	char text[32], word[32] = "", set[32] = "", letter = '-';
	int first = 0, second = 0, end = 0;

	random_text(text, "0123  ab:", 16);
	// cppcheck-suppress invalidscanf ; a set with no width is what is being tested
	int count = sscanf(text, "%3d %2s%c%[^:0-1]:%i%n", &first, word, &letter, set, &second, &end);
	printf("[%s] %d: %d [%s] %c [%s] %d %d\n", text, count, first, word, letter, set, second, end);
}

static void patterns(void)
{
	static const char *const elements[] = { "a",   "b",    "/",    ".",     "*",    "*",
		                                "?",   "[ab]", "[!a]", "[a-c]", "[]a]", "[[:upper:].]",
		                                "\\*", "\\a",  "[a-]" };
	static const int flags[] = {
		0, FNM_PATHNAME, FNM_PERIOD, FNM_PATHNAME | FNM_PERIOD, FNM_NOESCAPE, FNM_CASEFOLD
	};
	char pattern[80] = "", text[8];
	int flag = PICK(flags);

	for (int count = below(5); count > 0; count--)
		strcat(pattern, PICK(elements));
	/* glibc wrongly takes a period after "*?" for a leading one. */
	if ((flag & FNM_PERIOD) && strstr(pattern, "*?"))
		return;
	random_text(text, "aaab/.A*]-", 4);
	printf("%s %s %d: %d\n", pattern, text, flag, fnmatch(pattern, text, flag));
}

static void options(void)
{
	static char *const words[] = { "-a", "-ab", "-bvalue", "-b", "-ac", "--", "-", "file", "-:", "-za" };
	char *argv[6] = { "name" };
	int argc = 1 + below(5);
	const char *letters = below(2) ? "+ab:c" : "+:ab:c";

	for (int i = 1; i < argc; i++)
		printf("%s ", argv[i] = PICK(words));
	optind = opterr = 0;
	for (int option; (option = getopt(argc, argv, letters)) != -1;)
		printf("<%c %c %s>", option, strchr("?:", option) ? optopt : ' ',
		       option == 'b' ? optarg : "");
	printf(" %d\n", optind);
}

static void dates(void)
{
	time_t when = ((time_t)below(400000) - 100000) * 86400 + below(86400);
	struct tm date;
	char text[512], cramped[16];

	strftime(text, sizeof(text),
	         "%a %A %b %B %c %C %d %D %e %F %g %G %H %I %j %k %l %m %M %p %r %R %s %S %T %u %U %V %w %W "
	         "%x %X %y %Y %z %% %-d %_m %0e",
	         gmtime_r(&when, &date));
	printf("%s %zu", text, strftime(cramped, below(14), "%F", &date));
	date.tm_mon += (int)below(60) - 30;
	date.tm_mday += (int)below(800) - 400;
	date.tm_sec += (int)below(200000) - 100000;
	printf(" %lld ", (long long)timegm(&date));
	fputs(asctime(&date), stdout);
}

int main(void)
{
	void (*const exercises[])(void) = { strings,  numbers,  printing, scanning,
		                            patterns, patterns, options,  dates };

	for (int character = EOF; character < 256; character++)
		classes(character);
	for (int round = 0; round < 40000; round++)
		PICK(exercises)();
	return 0;
}
