/*
 * The main function of a lab's test program, `PROGRAM CASE SEED [ARGUMENT...]`, which runs that one case.
 * Without a grader it prints what it would have told the host, so a case can also be run by hand.
 */
#include <err.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "host.h"
#include "lab.h"

#define FIRST_ARGUMENT 3
#define LONGEST_LINE (3 * LONGEST_PATH)
#define TIMER_NAME_SIZE 64

/* The linker gathers these. They are weak because a program may have no roles. */
extern const struct test_case *const __start_guest_cases[], *const __stop_guest_cases[];
extern const struct role __start_guest_roles[] __attribute__((weak));
extern const struct role __stop_guest_roles[] __attribute__((weak));

const char *this_program;
bool on_metrix;

static char **arguments;
static int argument_count;
static uint32_t random_state;

const char *argument(int index)
{
	expect(index < argument_count);
	return arguments[index];
}

int number_argument(int index)
{
	return atoi(argument(index));
}

static int input_byte(void)
{
	static const char *next;
	static int left;

	if (left == 0 && !(next = ask_host(WANT_INPUT, &left))) {
		left = 0;
		return getchar();
	}
	if (left == 0)
		return EOF;
	left--;
	return (unsigned char)*next++;
}

char *input_line(void)
{
	static char line[LONGEST_LINE + 1];
	int length = 0, byte;

	while ((byte = input_byte()) != EOF && byte != '\n') {
		expect(length < LONGEST_LINE);
		line[length++] = byte;
	}
	line[length] = '\0';
	return byte == EOF && length == 0 ? NULL : line;
}

/* A linear congruential generator, whose high bits are the good ones. */
int random_between(int low, int high)
{
	random_state = random_state * 1664525 + 1013904223;
	return low + (int)((uint64_t)random_state * (uint32_t)(high - low + 1) >> 32);
}

const char *random_name(int length)
{
	char *name = calloc(length + 1, 1);

	expect(name != NULL);
	for (int i = 0; i < length; i++)
		name[i] = random_between('a', 'z');
	return name;
}

void shuffle(int *numbers, int count)
{
	for (int i = count - 1; i > 0; i--) {
		int other = random_between(0, i), kept = numbers[i];

		numbers[i] = numbers[other];
		numbers[other] = kept;
	}
}

void observe(const char *name, const char *format, ...)
{
	char text[2 * LONGEST_PATH];
	int saved = errno, length = snprintf(text, sizeof text, "%s=", name);
	va_list values;

	va_start(values, format);
	vsnprintf(text + length, sizeof text - length, format, values);
	va_end(values);
	if (tell_host(OBSERVED, text, strlen(text)) < 0) {
		puts(text);
		fflush(stdout);
	}
	errno = saved;
}

/* The name is copied because the page that holds it may not have been read in. */
static void tell_timer(enum message kind, const char *name)
{
	char copy[TIMER_NAME_SIZE];
	size_t length = 0;

	for (; length < sizeof copy && name[length]; length++)
		copy[length] = name[length];
	tell_host(kind, copy, length);
}

void start_timer(const char *name)
{
	tell_timer(TIMER_START, name);
}

void stop_timer(const char *name)
{
	tell_timer(TIMER_STOP, name);
}

static int play_role(const char *name, int argc, char **argv)
{
	for (int i = 0; i < SECTION_COUNT(guest_roles); i++)
		if (strcmp(__start_guest_roles[i].name, name) == 0)
			return __start_guest_roles[i].run(argc, argv);
	errx(2, "no role is called %s", name);
}

static const struct test_case *case_named(const char *name)
{
	for (int i = 0; i < SECTION_COUNT(guest_cases); i++)
		if (strcmp(__start_guest_cases[i]->name, name) == 0)
			return __start_guest_cases[i];
	errx(2, "no case is called %s", name);
}

int main(int argc, char **argv)
{
	struct utsname system;
	pid_t self = getpid();

	this_program = argv[0];
	on_metrix = uname(&system) == 0 && strcmp(system.sysname, "Metrix") == 0;
	if (argc > 2 && strcmp(argv[1], "--role") == 0)
		return play_role(argv[2], argc, argv);
	if (argc < FIRST_ARGUMENT)
		errx(2, "usage: %s CASE SEED [ARGUMENT...]", argv[0]);
	if (fcntl(REPORT_FD, F_GETFD) < 0)
		dup2(STDERR_FILENO, REPORT_FD);

	random_state = strtoul(argv[2], NULL, 10);
	arguments = argv + FIRST_ARGUMENT;
	argument_count = argc - FIRST_ARGUMENT;
	case_named(argv[1])->run();

	/* A child that strays out of its block must not pass the case on its parent's behalf. */
	expect_equal(getpid(), self);
	tell_host(FINISHED, NULL, 0);
	return EXIT_SUCCESS;
}
