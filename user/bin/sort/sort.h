/* sort has two halves: compare.c knows the order of two lines, and main.c puts any number of them in it. */
#pragma once

#include <stdbool.h>
#include <util/input.h>

/* Takes the options -b -d -f -h -n -r, -k, -t, and -s, and ignores any other. */
void order_option(int letter, const char *value);

/* To be called after the last option. */
void order_complete(void);

int compare_lines(struct text left, struct text right);
