/* The "null job" that bench execs; bench/job.h explains it. */
#include "bench/job.h"
#include <unistd.h>

static volatile char data[] = { [0 ... NULL_JOB_BYTES - 1] = 1 };

int main(int argc, char **argv)
{
	(void)argv;
	_exit(job_run(argc, data, sizeof data, environ));
}
