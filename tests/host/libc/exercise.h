/*
 * Each program in this folder is built twice, on our libc and on the host's, and must print the same both
 * ways. So they use only what the two have in common, and print nothing that depends on the size of a long.
 */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PICK(array) (array)[below(COUNT_OF(array))]

/* Prints an expression, its value, and errno if the value is negative. */
#define SHOW(expression) (errno = 0, show(#expression, (long long)(expression)))
#define SHOW_TEXT(expression) show_text(#expression, expression)

static inline void show(const char *expression, long long value)
{
	printf("%s = %lld %s\n", expression, value, value < 0 ? strerror(errno) : "");
}

static inline void show_text(const char *expression, const char *value)
{
	printf("%s = [%s]\n", expression, value ? value : "NULL");
}

/* A seeded xorshift generator: the two libraries' rand() differ. */
static inline uint32_t below(uint32_t limit)
{
	static uint32_t state = 486;

	state ^= state << 13;
	state ^= state >> 17;
	state ^= state << 5;
	return state % limit;
}

static inline char *random_text(char *text, const char *alphabet, size_t longest)
{
	size_t length = below(longest + 1);

	for (size_t i = 0; i < length; i++)
		text[i] = alphabet[below(strlen(alphabet))];
	text[length] = '\0';
	return text;
}

static inline uint32_t digest(const void *data, size_t size)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum = sum * 31 + ((const unsigned char *)data)[i];
	return sum;
}
