/* Touches as many pages as its argument says. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	size_t size = atoi(argv[argc - 1]) * 4096;
	char *memory = malloc(size);

	if (!memory)
		return 1;
	for (size_t at = 0; at < size; at += 4096)
		((volatile char *)memory)[at] = 1;
	puts("ate it");
	return 0;
}
