/* The heap and sorting. */
#include "exercise.h"

static struct block {
	unsigned char *bytes;
	size_t size;
} blocks[500];

/* Blocks that overlap, or lose bytes when they move, change what is printed. */
static void heap(void)
{
	static const uint32_t limits[] = { 16, 16, 100, 100, 1000, 5000 };
	struct block *block = &PICK(blocks);
	size_t size = 1 + below(below(300) ? PICK(limits) : 400000), kept = 0;

	switch (below(3)) {
	case 0:
		block->bytes = realloc(block->bytes, size);
		kept = size < block->size ? size : block->size;
		break;
	case 1:
		printf("%u ", digest(block->bytes, block->size));
		free(block->bytes);
		block->bytes = malloc(size);
		break;
	default:
		free(block->bytes);
		block->bytes = calloc(size, 1);
		kept = size;
	}
	printf("%u %d\n", digest(block->bytes, kept), (int)((uintptr_t)block->bytes % 16));
	memset(block->bytes, below(256), size);
	block->size = size;
}

static size_t item_size;

static int compare_items(const void *left, const void *right)
{
	return memcmp(left, right, item_size);
}

static void sorting(void)
{
	static unsigned char items[300 * 9], key[9];
	size_t count = below(300);
	uint32_t variety = 1 + below(5);

	item_size = 1 + below(9);
	for (size_t i = 0; i < count * item_size; i++)
		items[i] = below(variety);
	qsort(items, count, item_size, compare_items);
	printf("%u %d\n", digest(items, count * item_size),
	       !bsearch(key, items, count, item_size, compare_items));
}

/* McIlroy's adversary settles the items' values as late as it can, so that every pivot is a bad one. */
enum { VICTIMS = 4000, UNSETTLED = VICTIMS };
static int values[VICTIMS], settled, likely_pivot, comparisons;

static int adversary(const void *left, const void *right)
{
	int one = *(const int *)left, other = *(const int *)right;

	comparisons++;
	if (values[one] == UNSETTLED && values[other] == UNSETTLED)
		values[one == likely_pivot ? one : other] = settled++;
	if (values[one] == UNSETTLED || values[other] == UNSETTLED)
		likely_pivot = values[one] == UNSETTLED ? one : other;
	return values[one] - values[other];
}

static void worst_case_sorting(void)
{
	static int order[VICTIMS];
	int misplaced = 0;

	for (int i = 0; i < VICTIMS; i++) {
		order[i] = i;
		values[i] = UNSETTLED;
	}
	qsort(order, VICTIMS, sizeof(*order), adversary);
	for (int i = 1; i < VICTIMS; i++)
		misplaced += values[order[i - 1]] > values[order[i]];
	SHOW(misplaced);
	SHOW(comparisons < VICTIMS * 60);
}

int main(void)
{
	volatile size_t huge = SIZE_MAX;
	char *start = sbrk(0);

	for (int round = 0; round < 30000; round++)
		heap();
	/* Some 40 MB have passed through the heap, and at most 3 were in use at once. */
	SHOW((char *)sbrk(0) - start < 8 << 20);
	for (size_t i = 0; i < COUNT_OF(blocks); i++)
		free(blocks[i].bytes);
#ifndef __GLIBC__
	/* Only chunks that have all merged can be given back. */
	if ((char *)sbrk(0) - start > 256 << 10)
		return 1;
#endif
	SHOW(malloc(huge) ? 0 : -1);
	SHOW(calloc(huge / 2 + 2, 2) ? 0 : -1);
	SHOW(realloc(malloc(1), huge - 8) ? 0 : -1);
	for (int round = 0; round < 500; round++)
		sorting();
	worst_case_sorting();
	return 0;
}
