/* The four calls of lab 0, for the host to time and to step through. */
#include "labs/support/lab.h"

#define LAPS 3

static void repeat(const char *name, int count, int null)
{
	struct timeval time;
	int call = strcmp(name, "getpid") == 0   ? SYS_getpid
	           : strcmp(name, "setuid") == 0 ? SYS_setuid32
	           : strcmp(name, "write") == 0  ? SYS_write
	                                         : SYS_gettimeofday;

	start_timer("calls");
	for (int i = 0; i < count && call == SYS_getpid; i++)
		getpid();
	for (int i = 0; i < count && call == SYS_setuid32; i++)
		setuid(0);
	for (int i = 0; i < count && call == SYS_gettimeofday; i++)
		gettimeofday(&time, NULL);
	for (int i = 0; i < count && call == SYS_write; i++)
		write(null, "x", 1);
	stop_timer("calls");
}

CASE(repeat, "makes the call that the host names, as often as it says")
{
	int null = must(open("/dev/null", O_WRONLY));

	for (int lap = 0; lap < LAPS; lap++)
		repeat(argument(0), number_argument(1), null);
}
