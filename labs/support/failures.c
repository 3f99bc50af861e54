/* Fault injection: a slow disk; and failing each allocation and disk request of a call, in the checking
 * build. */
#include <kstat.h>

#include "lab.h"

#define MOST_IN_A_CALL 300
#define ALL_THAT_FOLLOW 1000

static const struct kind {
	const char *name, *knob;
	int run, error;
} kinds[] = {
	{ "allocation", "check.fail_allocation", 1, ENOMEM },
	{ "allocation", "check.fail_allocation", ALL_THAT_FOLLOW, ENOMEM },
	{ "disk request", "check.fail_request", 1, EIO },
	{ "disk request", "check.fail_request", ALL_THAT_FOLLOW, EIO },
};

static const char *call_name;
static const struct kind *kind;
static int nth;
static bool struck;
static long long failures_so_far;
static int knobs = -1; /* it stays open, since opening it takes memory that may be refused */

static void turn(const char *knob, int value)
{
	char assignment[64];

	must(write(knobs, assignment, snprintf(assignment, sizeof assignment, "%s=%d", knob, value)));
}

/* As gauge("check.failures") does, but parsing every line would be a third of such a test's time. */
static long long failures_injected(void)
{
	static const char wanted[] = "counter check.failures ";
	FILE *device = fopen("/dev/kstat", "re");
	char line[256];
	bool found = false;

	expect(device != NULL);
	while (!found && fgets(line, sizeof line, device))
		found = strncmp(line, wanted, sizeof wanted - 1) == 0;
	fclose(device);
	return found ? strtoul(line + sizeof wanted - 1, NULL, 10) : gauge("check.failures");
}

void begin_failures(const char *what)
{
	if (knobs < 0)
		knobs = must(open("/dev/kstat", O_WRONLY | O_CLOEXEC));
	failures_so_far = failures_injected();
	call_name = what;
	kind = kinds;
	nth = 0;
	struck = true;
}

bool next_failure(void)
{
	if (!struck) {
		nth = 0;
		if (++kind == kinds + COUNT(kinds))
			return false;
	}
	note("%s, with its %s number %d failing%s", call_name, kind->name, ++nth,
	     kind->run > 1 ? ", and all that follow" : "");
	expect_between(nth, 1, MOST_IN_A_CALL);
	return true;
}

void start_failing(void)
{
	turn("check.fail_run", kind->run);
	turn(kind->knob, nth);
}

int stop_failing(void)
{
	int saved = errno;
	long long before = failures_so_far;

	turn(kind->knob, 0);
	failures_so_far = failures_injected();
	struck = failures_so_far != before;
	errno = saved;
	return struck ? kind->error : 0;
}

bool expect_only_injected_at(const struct site *site, long result, int injected)
{
	if (result < 0)
		expect_error_at(site, result, injected);
	return result >= 0;
}

void slow_down_disk(unsigned milliseconds)
{
	if (kstat_set("watch.drive", milliseconds > 0) == 0)
		set_knob("watch.delay_ms", milliseconds);
}
