/* The two halves of a path. Both functions may change their argument. */
#pragma once

char *basename(char *path);
char *dirname(char *path);
