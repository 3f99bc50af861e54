/* What fsck says about a problem, and who decides whether it is repaired. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "user/bin/fsck/fsck.h"

enum mode mode;
uint32_t problems;

void give_up(enum status status, const char *pattern, ...)
{
	va_list arguments;

	fflush(stdout);
	fprintf(stderr, "fsck: %s: ", device.path);
	va_start(arguments, pattern);
	vfprintf(stderr, pattern, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(status);
}

/* The end of the input means no. */
static bool ask(const char *remedy)
{
	for (;;) {
		printf("  %s? [y/n] ", remedy);
		fflush(stdout);

		int answer = getchar();

		for (int next = answer; next != '\n' && next != EOF;)
			next = getchar();
		if (answer == 'y' || answer == 'Y')
			return true;
		if (answer == 'n' || answer == 'N' || answer == EOF)
			return false;
	}
}

bool problem(enum severity severity, const char *remedy, const char *pattern, ...)
{
	va_list arguments;

	problems++;
	printf("%s: ", device.path);
	va_start(arguments, pattern);
	vprintf(pattern, arguments);
	va_end(arguments);
	if (mode == MODE_YES || (mode != MODE_NO && severity == ROUTINE)) {
		printf(" -> %s\n", remedy);
		return true;
	}
	putchar('\n');
	if (mode == MODE_PREEN) {
		mark_dirty();
		give_up(STATUS_ERRORS_LEFT, "-p does not repair such damage; run \"fsck -y %s\"",
		        device.path);
	}
	if (mode == MODE_ASK && !ask(remedy)) {
		puts("Nothing more will be changed.");
		mode = MODE_NO;
	}
	return mode != MODE_NO;
}

const char *printable_name(const struct ufs_entry *entry)
{
	static char text[UFS_NAME_MAX * sizeof("\\377")];
	char *end = text;

	for (uint32_t i = 0; i < entry->name_length; i++) {
		unsigned char byte = entry->name[i];

		if (byte < ' ' || byte > '~' || byte == '\\')
			end += snprintf(end, sizeof("\\377"), "\\%03o", byte);
		else
			*end++ = byte;
	}
	*end = '\0';
	return text;
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		give_up(STATUS_CANNOT_CHECK, "not enough memory for a volume of this size");
	return memory;
}
