/*
 * Student's t for two series of equal length n, with their variances pooled, as ministat does it:
 *
 *	margin = t(2n - 2) * sqrt(sum of squared deviations / (n * (n - 1)))
 *
 * A 486SX has no floating point. Deviations range from a nanosecond to minutes, so before they are squared
 * they are all shifted by the amount that gives the largest 27 bits, and the root is shifted back.
 */
#include "student.h"

#define DEVIATION_BITS 27 /* 200 squares of such numbers fit in 63 bits */
#define T_SCALE 1000

/* Two-sided 95% points in thousandths, for 2, 4, 6... 30 degrees of freedom: equal series give even ones. */
static const int t_points[] = { 4303, 2776, 2447, 2306, 2228, 2179, 2145, 2120,
	                        2101, 2086, 2074, 2064, 2056, 2048, 2042 };

static int t_point(int freedom)
{
	if (freedom / 2 <= (int)(sizeof t_points / sizeof *t_points))
		return t_points[freedom / 2 - 1];
	/* Beyond the table, three terms of the series in 1/freedom are as good. These are millionths. */
	return (1959964 + 2372272 / freedom + 2822499 / (freedom * freedom) + 500) / 1000;
}

static int64_t square_root(int64_t square)
{
	int64_t root = 0;

	for (int64_t bit = 1 << 30; bit > 0; bit >>= 1)
		if ((root + bit) * (root + bit) <= square)
			root += bit;
	return root;
}

static int64_t shifted(int64_t value, int left)
{
	return left >= 0 ? value << left : value >> -left;
}

static int64_t sum_of(const int64_t *samples, int count)
{
	int64_t sum = 0;

	while (count-- > 0)
		sum += samples[count];
	return sum;
}

/* A sample's distance from the mean, times `count` so that it is a whole number. */
static int64_t deviation(int64_t sample, int64_t sum, int count)
{
	return sample * count > sum ? sample * count - sum : sum - sample * count;
}

struct comparison student_compare(const int64_t *first, const int64_t *second, int count)
{
	int64_t first_sum = sum_of(first, count), second_sum = sum_of(second, count);
	int64_t all_bits = 0, squares = 0;
	int shift = DEVIATION_BITS;

	for (int i = 0; i < count; i++)
		all_bits |= deviation(first[i], first_sum, count) | deviation(second[i], second_sum, count);
	for (; all_bits > 0; all_bits >>= 1)
		shift--;
	for (int i = 0; i < count; i++) {
		int64_t one = shifted(deviation(first[i], first_sum, count), shift);
		int64_t other = shifted(deviation(second[i], second_sum, count), shift);

		squares += one * one + other * other;
	}

	int64_t error = square_root(squares / (count * (count - 1)));
	int64_t margin = shifted(error * t_point(2 * count - 2) * STUDENT_SCALE / count, -shift);

	return (struct comparison){
		.first_mean = (first_sum * STUDENT_SCALE + count / 2) / count,
		.second_mean = (second_sum * STUDENT_SCALE + count / 2) / count,
		.margin = (margin + T_SCALE / 2) / T_SCALE,
	};
}
