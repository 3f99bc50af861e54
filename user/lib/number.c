/* Text to integers, and the small arithmetic of <stdlib.h>. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

#define BASE_MAX 36

struct number {
	unsigned long long magnitude;
	bool negative, overflowed;
};

static int digit_value(unsigned char character)
{
	if (isdigit(character))
		return character - '0';
	return isalpha(character) ? tolower(character) - 'a' + 10 : BASE_MAX;
}

static struct number parse(const char *text, char **end, int base)
{
	struct number number = { 0 };

	if (end)
		*end = (char *)text;
	if (base < 0 || base == 1 || base > BASE_MAX) {
		errno = EINVAL;
		return number;
	}
	while (isspace((unsigned char)*text))
		text++;
	if (*text == '-' || *text == '+')
		number.negative = *text++ == '-';
	if ((base == 0 || base == 16) && text[0] == '0' && tolower(text[1]) == 'x' && isxdigit(text[2])) {
		base = 16;
		text += 2;
	} else if (base == 0) {
		base = *text == '0' ? 8 : 10;
	}
	for (int digit; (digit = digit_value(*text)) < base;) {
		number.overflowed |=
		        __builtin_mul_overflow(number.magnitude, (unsigned)base, &number.magnitude);
		number.overflowed |=
		        __builtin_add_overflow(number.magnitude, (unsigned)digit, &number.magnitude);
		text++;
		if (end)
			*end = (char *)text;
	}
	return number;
}

static unsigned long long to_unsigned(struct number number, unsigned long long largest)
{
	if (number.overflowed || number.magnitude > largest) {
		errno = ERANGE;
		return largest;
	}
	return number.negative ? -number.magnitude : number.magnitude;
}

static long long to_signed(struct number number, long long largest)
{
	if (number.overflowed || number.magnitude > (unsigned long long)largest + number.negative) {
		errno = ERANGE;
		return number.negative ? -largest - 1 : largest;
	}
	return number.negative ? -number.magnitude : number.magnitude;
}

long strtol(const char *text, char **end, int base)
{
	return to_signed(parse(text, end, base), LONG_MAX);
}

long long strtoll(const char *text, char **end, int base)
{
	return to_signed(parse(text, end, base), LLONG_MAX);
}

unsigned long strtoul(const char *text, char **end, int base)
{
	return to_unsigned(parse(text, end, base), ULONG_MAX);
}

unsigned long long strtoull(const char *text, char **end, int base)
{
	return to_unsigned(parse(text, end, base), ULLONG_MAX);
}

intmax_t strtoimax(const char *text, char **end, int base)
{
	return strtoll(text, end, base);
}

uintmax_t strtoumax(const char *text, char **end, int base)
{
	return strtoull(text, end, base);
}

long long strtonum(const char *text, long long smallest, long long largest, const char **problem)
{
	const char *verdict = NULL;
	int saved = errno;
	char *end;

	errno = 0;

	long long value = strtoll(text, &end, 10);

	if (end == text || *end)
		verdict = "invalid";
	else if (value < smallest || (errno && value < 0))
		verdict = "too small";
	else if (value > largest || errno)
		verdict = "too large";
	errno = !verdict ? saved : (end == text || *end) ? EINVAL : ERANGE;
	if (problem)
		*problem = verdict;
	return verdict ? 0 : value;
}

int atoi(const char *text)
{
	return strtol(text, NULL, 10);
}

long atol(const char *text)
{
	return strtol(text, NULL, 10);
}

long long atoll(const char *text)
{
	return strtoll(text, NULL, 10);
}

int abs(int value)
{
	return value < 0 ? -value : value;
}

long labs(long value)
{
	return value < 0 ? -value : value;
}

long long llabs(long long value)
{
	return value < 0 ? -value : value;
}

/* A 64-bit linear congruential generator with Knuth's multiplier. Only its high bits are any good. */
#define RANDOM_MULTIPLIER 6364136223846793005ull
#define RANDOM_DISCARDED_BITS 33

static uint64_t random_state = 1;

void srand(unsigned seed)
{
	random_state = seed;
}

int rand(void)
{
	random_state = random_state * RANDOM_MULTIPLIER + 1;
	return random_state >> RANDOM_DISCARDED_BITS;
}
