/* calltime CALL COUNT: makes a system call COUNT times, and prints the nanoseconds that one took. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS_PER_SECOND 1000000000LL
#define USAGE "usage: calltime getpid|setuid|gettimeofday|write COUNT"

#define REPEAT(call)                    \
	for (int i = 0; i < count; i++) \
		if ((call) < 0)         \
	err(EXIT_FAILURE, "%s", name)

static long long now(void)
{
	struct timespec time;

	if (clock_gettime(CLOCK_MONOTONIC, &time) < 0)
		err(EXIT_FAILURE, "clock_gettime");
	return time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

/* The choice is made outside the loop, where it costs the calls nothing. */
static void repeat(const char *name, int count, int null)
{
	struct timeval time;

	if (strcmp(name, "getpid") == 0) {
		REPEAT(getpid());
	} else if (strcmp(name, "setuid") == 0) {
		REPEAT(setuid(0));
	} else if (strcmp(name, "gettimeofday") == 0) {
		REPEAT(gettimeofday(&time, NULL));
	} else if (strcmp(name, "write") == 0) {
		REPEAT(write(null, "x", 1));
	} else {
		errx(2, USAGE);
	}
}

int main(int argc, char **argv)
{
	int count = argc == 3 ? atoi(argv[2]) : 0, null = open("/dev/null", O_WRONLY);

	if (count <= 0)
		errx(2, USAGE);
	if (null < 0)
		err(EXIT_FAILURE, "/dev/null");

	long long start = now();
	repeat(argv[1], count, null);
	printf("%lld\n", (now() - start) / count);
	return EXIT_SUCCESS;
}
