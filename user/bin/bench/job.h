/*
 * The programs that bench execs. They differ only in the size of their initialised data, and exit at once.
 * Given an argument, which bench does once and does not time, they show that their data and environment
 * arrived: the exit status is then a checksum of both.
 */
#pragma once

#include <stddef.h>

#define NULL_JOB_BYTES 1024
#define BIG_JOB_BYTES (256 * 1024)
#define JOB_STATUS 42
#define JOB_MODULUS 251 /* a prime that fits an exit status */

static inline int job_checksum(unsigned data_sum, char *const *environment)
{
	unsigned sum = JOB_STATUS + data_sum;

	for (; *environment; environment++)
		for (const char *next = *environment; *next; next++)
			sum += *next;
	return sum % JOB_MODULUS;
}

/* Every byte of `data` is 1. */
static inline int job_run(int argc, const volatile char *data, size_t size, char *const *environment)
{
	unsigned sum = 0;

	if (argc < 2)
		return JOB_STATUS;
	while (size > 0)
		sum += data[--size];
	return job_checksum(sum, environment);
}
