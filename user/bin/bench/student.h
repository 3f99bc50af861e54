/* Comparing two series of measurements by Student's t, in integers. */
#pragma once

#include <stdint.h>

/* All three are in tenths of the samples' unit. */
#define STUDENT_SCALE 10

struct comparison {
	int64_t first_mean, second_mean;
	int64_t margin; /* with 95% confidence, the true difference is within this of the means' */
};

/* Each series has `count` samples, from 2 to 100, each from 0 to 10^13. */
struct comparison student_compare(const int64_t *first, const int64_t *second, int count);
