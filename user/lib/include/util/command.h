/*
 * What every utility does around its real work: read options, complain, print, and end with the right status.
 * A problem with one file is reported and the command goes on to the next; finish() then returns a failure.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The exit status for trouble: 1, unless the command gives 1 another meaning, as grep does, and sets it. */
extern int failure_status;

/* Each command's synopsis, such as "cat [-n] [FILE...]". */
extern const char usage_text[];

/*
 * getopt(), except that options may follow operands (unless `letters` starts with '+'), and that
 * --help and unknown options end the program. After -1, the operands start at argv[optind].
 */
int next_option(int argc, char **argv, const char *letters);
_Noreturn void usage_error(void);

/* For a command that does not use next_option(): if `word` is --help, prints the usage and exits. */
void answer_help(const char *word);

/*
 * For a command that opens files to write them. If descriptor 0, 1 or 2 were closed, as by `2>&-`, such a
 * file would get that number, and the command's messages with it.
 */
void guard_standard_streams(void);

/* Both print a message and remember the failure; report() adds errno's text. They return false. */
bool report(const char *format, ...) PRINTF_LIKE;
bool complain(const char *format, ...) PRINTF_LIKE;

/* Remembers a failure that needs no message. */
void fail_quietly(void);

/* Asks on standard error, and reads yes or no from standard input. */
bool confirm(const char *action, const char *name);

/* Standard output, buffered. A write error ends the program. */
void print(const char *format, ...) PRINTF_LIKE;
void print_bytes(const void *bytes, size_t length);
void print_char(int byte);
void print_flush(void);

/* Flushes the output and returns the status for main() to return. */
int finish(void);

/* A count, with an optional unit: c, w (2), b (512), k, M, G (powers of 1024). Anything else is fatal. */
long long parse_count(const char *text);

/* Memory, or the end of the program. */
void *must_resize(void *block, size_t count, size_t size);
void *must_zero(size_t count, size_t size);
char *must_copy(const char *text, size_t length);

/* Returns `array`, which holds `count` elements and has only ever grown this way, with room for one more. */
void *make_room(void *array, size_t count, size_t size);
