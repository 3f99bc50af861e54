/* memcpy() and its kin. Copies and fills go a word at a time with the string instructions, which a 486 runs
 * at memory speed. */
#include "kern/lib/string.h"

#include <stdint.h>

void *memcpy(void *to, const void *from, size_t count)
{
	void *next = to;
	size_t words = count / 4, bytes = count % 4;

	__asm__ volatile("rep movsl" : "+D"(next), "+S"(from), "+c"(words) : : "memory");
	if (bytes)
		__asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(bytes) : : "memory");
	return to;
}

void *memmove(void *to, const void *from, size_t count)
{
	/* Copying forward is safe unless `to` lies inside the source. */
	if ((uintptr_t)to - (uintptr_t)from >= count)
		return memcpy(to, from, count);
	while (count--)
		((char *)to)[count] = ((const char *)from)[count];
	return to;
}

void *memset(void *to, int byte, size_t count)
{
	void *next = to;
	size_t words = count / 4, bytes = count % 4;
	uint32_t pattern = (uint8_t)byte * 0x01010101u;

	__asm__ volatile("rep stosl" : "+D"(next), "+c"(words) : "a"(pattern) : "memory");
	if (bytes)
		__asm__ volatile("rep stosb" : "+D"(next), "+c"(bytes) : "a"(pattern) : "memory");
	return to;
}

int memcmp(const void *left, const void *right, size_t count)
{
	const uint8_t *a = left, *b = right;

	for (size_t i = 0; i < count; i++)
		if (a[i] != b[i])
			return a[i] - b[i];
	return 0;
}

void *memchr(const void *memory, int byte, size_t count)
{
	for (const uint8_t *next = memory; count > 0; count--, next++)
		if (*next == (uint8_t)byte)
			return (void *)next;
	return NULL;
}

size_t strlen(const char *text)
{
	const char *end = text;

	while (*end)
		end++;
	return end - text;
}

size_t strnlen(const char *text, size_t limit)
{
	const char *end = memchr(text, '\0', limit);

	return end ? (size_t)(end - text) : limit;
}

int strcmp(const char *left, const char *right)
{
	for (; *left && *left == *right; left++)
		right++;
	return (uint8_t)*left - (uint8_t)*right;
}

int strncmp(const char *left, const char *right, size_t limit)
{
	for (; limit > 0; limit--, left++, right++)
		if (!*left || *left != *right)
			return (uint8_t)*left - (uint8_t)*right;
	return 0;
}

char *strchr(const char *text, int character)
{
	for (; *text != (char)character; text++)
		if (!*text)
			return NULL;
	return (char *)text;
}

size_t strlcpy(char *to, const char *from, size_t size)
{
	size_t length = strlen(from);

	if (size > 0) {
		size_t kept = length < size ? length : size - 1;

		memcpy(to, from, kept);
		to[kept] = '\0';
	}
	return length;
}
