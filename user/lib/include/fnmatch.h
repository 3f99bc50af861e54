/* Matching names against shell patterns. */
#pragma once

#define FNM_PATHNAME 1 /* only a slash matches a slash */
#define FNM_NOESCAPE 2 /* a backslash is an ordinary character */
#define FNM_PERIOD 4   /* only a period matches a leading period */
#define FNM_CASEFOLD 16

#define FNM_NOMATCH 1

int fnmatch(const char *pattern, const char *text, int flags);
