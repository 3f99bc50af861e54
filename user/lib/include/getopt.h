/* Command-line options. Set optind to 0 to start again in the middle of a word. */
#pragma once

extern char *optarg;
extern int optind, opterr, optopt;

int getopt(int argc, char *const argv[], const char *options);
