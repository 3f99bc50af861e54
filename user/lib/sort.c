/*
 * Sorting and searching. qsort is a quicksort that hands a range to heapsort when its pivots have been bad
 * too often, so it needs no memory and no input makes it quadratic. It is not stable.
 */
#include <stdlib.h>

#define INSERTION_SORT_MAX 8

struct order {
	size_t size;
	int (*compare)(const void *, const void *);
};

static void swap(char *left, char *right, size_t size)
{
	/* Most elements are pointers or structures of words. */
	for (int word; size >= sizeof(word);
	     size -= sizeof(word), left += sizeof(word), right += sizeof(word)) {
		__builtin_memcpy(&word, left, sizeof(word));
		__builtin_memcpy(left, right, sizeof(word));
		__builtin_memcpy(right, &word, sizeof(word));
	}
	while (size-- > 0) {
		char byte = left[size];

		left[size] = right[size];
		right[size] = byte;
	}
}

static void insertion_sort(char *base, size_t count, const struct order *order)
{
	size_t size = order->size;

	for (size_t sorted = 1; sorted < count; sorted++)
		for (char *item = base + sorted * size; item > base && order->compare(item - size, item) > 0;
		     item -= size)
			swap(item - size, item, size);
}

static void sift_down(char *base, size_t parent, size_t count, const struct order *order)
{
	size_t size = order->size;

	for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
		if (child + 1 < count && order->compare(base + child * size, base + (child + 1) * size) < 0)
			child++;
		if (order->compare(base + parent * size, base + child * size) >= 0)
			return;
		swap(base + parent * size, base + child * size, size);
	}
}

static void heap_sort(char *base, size_t count, const struct order *order)
{
	for (size_t parent = count / 2; parent-- > 0;)
		sift_down(base, parent, count, order);
	while (count-- > 1) {
		swap(base, base + count * order->size, order->size);
		sift_down(base, 0, count, order);
	}
}

/* Splits the range around its middle element, and returns the index at which that ends up. */
static size_t partition(char *base, size_t count, const struct order *order)
{
	size_t size = order->size;
	char *low = base + size, *high = base + (count - 1) * size;

	swap(base, base + count / 2 * size, size);
	for (;; low += size, high -= size) {
		while (low <= high && order->compare(low, base) < 0)
			low += size;
		while (low <= high && order->compare(high, base) > 0)
			high -= size;
		if (low >= high)
			break;
		swap(low, high, size);
	}
	swap(base, high, size);
	return (high - base) / size;
}

static void sort(char *base, size_t count, const struct order *order, int depth_left)
{
	if (count <= INSERTION_SORT_MAX) {
		insertion_sort(base, count, order);
	} else if (depth_left == 0) {
		heap_sort(base, count, order);
	} else {
		size_t pivot = partition(base, count, order);

		sort(base, pivot, order, depth_left - 1);
		sort(base + (pivot + 1) * order->size, count - pivot - 1, order, depth_left - 1);
	}
}

void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	int depth = 0;

	for (size_t rest = count; rest > 1; rest /= 2)
		depth += 2;
	if (size > 0)
		sort(base, count, &(struct order){ size, compare }, depth);
}

void *bsearch(const void *key, const void *base, size_t count, size_t size,
              int (*compare)(const void *, const void *))
{
	for (size_t low = 0, high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		char *item = (char *)base + middle * size;
		int relation = compare(key, item);

		if (relation == 0)
			return item;
		if (relation < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}
