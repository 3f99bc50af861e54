/* The string functions that the kernel has no use for. The others are in kern/lib/string.c. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *mempcpy(void *to, const void *from, size_t count)
{
	return (char *)memcpy(to, from, count) + count;
}

void *memrchr(const void *memory, int byte, size_t count)
{
	const unsigned char *bytes = memory;

	while (count-- > 0)
		if (bytes[count] == (unsigned char)byte)
			return (void *)(bytes + count);
	return NULL;
}

void *memmem(const void *memory, size_t size, const void *wanted, size_t wanted_size)
{
	const char *next = memory;

	if (wanted_size == 0)
		return (void *)memory;
	for (; size >= wanted_size; size--, next++)
		if (*next == *(const char *)wanted && memcmp(next, wanted, wanted_size) == 0)
			return (void *)next;
	return NULL;
}

char *stpcpy(char *to, const char *from)
{
	while ((*to = *from++))
		to++;
	return to;
}

char *strcpy(char *to, const char *from)
{
	stpcpy(to, from);
	return to;
}

char *strncpy(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size);

	memset(mempcpy(to, from, length), 0, size - length);
	return to;
}

char *strcat(char *to, const char *from)
{
	stpcpy(to + strlen(to), from);
	return to;
}

char *strncat(char *to, const char *from, size_t limit)
{
	*(char *)mempcpy(to + strlen(to), from, strnlen(from, limit)) = '\0';
	return to;
}

size_t strlcat(char *to, const char *from, size_t size)
{
	size_t length = strnlen(to, size);

	return length + strlcpy(to + length, from, size - length);
}

char *strndup(const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);
	char *copy = malloc(length + 1);

	if (copy)
		*(char *)mempcpy(copy, text, length) = '\0';
	return copy;
}

char *strdup(const char *text)
{
	return strndup(text, strlen(text));
}

char *strrchr(const char *text, int character)
{
	return memrchr(text, character, strlen(text) + 1);
}

char *strchrnul(const char *text, int character)
{
	while (*text && *text != (char)character)
		text++;
	return (char *)text;
}

size_t strspn(const char *text, const char *accepted)
{
	size_t length = 0;

	while (text[length] && strchr(accepted, text[length]))
		length++;
	return length;
}

size_t strcspn(const char *text, const char *rejected)
{
	size_t length = 0;

	while (text[length] && !strchr(rejected, text[length]))
		length++;
	return length;
}

char *strpbrk(const char *text, const char *wanted)
{
	text += strcspn(text, wanted);
	return *text ? (char *)text : NULL;
}

char *strstr(const char *text, const char *wanted)
{
	size_t length = strlen(wanted);

	if (length == 0)
		return (char *)text;
	while ((text = strchr(text, *wanted)) && strncmp(text, wanted, length) != 0)
		text++;
	return (char *)text;
}

char *strcasestr(const char *text, const char *wanted)
{
	for (size_t length = strlen(wanted); strncasecmp(text, wanted, length) != 0; text++)
		if (!*text)
			return NULL;
	return (char *)text;
}

char *strsep(char **rest, const char *separators)
{
	char *token = *rest;

	if (token && (*rest = strpbrk(token, separators)))
		*(*rest)++ = '\0';
	return token;
}

char *strtok_r(char *text, const char *separators, char **rest)
{
	char *token;

	if (text)
		*rest = text;
	do
		token = strsep(rest, separators);
	while (token && !*token);
	return token;
}

char *strtok(char *text, const char *separators)
{
	static char *rest;

	return strtok_r(text, separators, &rest);
}

int strncasecmp(const char *left, const char *right, size_t limit)
{
	for (size_t i = 0; i < limit; i++) {
		int difference = tolower((unsigned char)left[i]) - tolower((unsigned char)right[i]);

		if (difference != 0 || !left[i])
			return difference;
	}
	return 0;
}

int strcasecmp(const char *left, const char *right)
{
	return strncasecmp(left, right, SIZE_MAX);
}

int strcoll(const char *left, const char *right)
{
	return strcmp(left, right);
}

int ffs(int bits)
{
	return bits ? __builtin_ctz(bits) + 1 : 0;
}
