/* Strings and blocks of memory. */
#pragma once

#include "kern/lib/string.h"
#include <strings.h>

void *mempcpy(void *to, const void *from, size_t count);
void *memrchr(const void *memory, int byte, size_t count);
void *memmem(const void *memory, size_t size, const void *wanted, size_t wanted_size);
char *stpcpy(char *to, const char *from);
char *strcpy(char *to, const char *from);
char *strncpy(char *to, const char *from, size_t size);
char *strcat(char *to, const char *from);
char *strncat(char *to, const char *from, size_t limit);
size_t strlcat(char *to, const char *from, size_t size);
char *strndup(const char *text, size_t limit);
char *strdup(const char *text);
char *strrchr(const char *text, int character);
char *strchrnul(const char *text, int character);
size_t strspn(const char *text, const char *accepted);
size_t strcspn(const char *text, const char *rejected);
char *strpbrk(const char *text, const char *wanted);
char *strstr(const char *text, const char *wanted);
char *strcasestr(const char *text, const char *wanted);
char *strsep(char **rest, const char *separators);
char *strtok_r(char *text, const char *separators, char **rest);
char *strtok(char *text, const char *separators);
int strcoll(const char *left, const char *right);

char *strerror(int error);
char *strsignal(int signal);
/* Returns "TERM" for SIGTERM, and NULL for a signal without a name. */
const char *sigabbrev_np(int signal);
