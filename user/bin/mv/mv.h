/* mv has two halves: main.c renames what it can, and across.c moves the rest from one volume to another. */
#pragma once

#include <sys/stat.h>

/* Copies the source, or reports why not. The move is not complete before finish_moves(). */
void begin_move(const char *source, const struct stat *status, const char *target);
void finish_moves(void);

/* For -v. */
void announce(const char *source, const char *target);
