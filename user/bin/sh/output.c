/*
 * Output and formatting. The shell does without stdio's streams: their buffers would have to be
 * flushed at every fork and every redirection.
 */
#include "memory.h"
#include "shell.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool write_all(int fd, const char *bytes, size_t length)
{
	while (length > 0) {
		ssize_t written = write(fd, bytes, length);
		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return false;
		bytes += written;
		length -= written;
	}
	return true;
}

/* These two write to standard output. A failure is reported once, and becomes the built-in's status. */
void print_text(const char *text)
{
	if (!write_all(STDOUT_FILENO, text, strlen(text)) && !shell.output_failed) {
		error_print("write error: %s", strerror(errno));
		shell.output_failed = true;
	}
}

void output_print(const char *format, ...)
{
	va_list arguments;
	char nothing[1];
	va_start(arguments, format);
	size_t length = vsnprintf(nothing, sizeof(nothing), format, arguments);
	va_end(arguments);

	struct scope scope = scope_begin();
	char *text = scratch_allocate(length + 1);
	va_start(arguments, format);
	vsnprintf(text, length + 1, format, arguments);
	va_end(arguments);
	print_text(text);
	scope_end(scope);
}

void print_to_stderr(const char *text)
{
	write_all(STDERR_FILENO, text, strlen(text));
}

/* Returns `text` in a form that the shell would read back as one word. */
const char *quote(const char *text)
{
	struct buffer quoted = { 0 };
	buffer_add(&quoted, '\'');
	for (; *text; text++) {
		if (*text == '\'')
			buffer_add_text(&quoted, "'\\''");
		else
			buffer_add(&quoted, *text);
	}
	buffer_add(&quoted, '\'');
	return buffer_text(&quoted);
}

const char *number_text(long long number)
{
	char digits[sizeof("-9223372036854775808")];
	return scratch_copy(digits, snprintf(digits, sizeof(digits), "%lld", number));
}
