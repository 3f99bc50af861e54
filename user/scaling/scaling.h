/*
 * What the parts of the scaling benchmark share (docs/scaling.md). Each test builds a load, times some
 * operations, makes the load ten times larger, and times them again.
 */
#pragma once

#include <util/measure.h>

#define KB 1024
#define MB (1024 * KB)

/* Times the operation for at least a tenth of a second, and reports it as a row at the present load. */
void time_row(const char *name, void (*operation)(void));

/* Reports a time that was measured in another way. */
void report_row(const char *name, int64_t time);

/* Calls `step` with `small` and then with ten times that. `unit` says what they count. */
void at_both_loads(const char *unit, uint32_t small, void (*step)(uint32_t load));

/* Visits 0 to count - 1 in a scattered order. */
uint32_t next_scattered(uint32_t count);

void scale_processes(void);
void scale_open_files(void), scale_cached_names(void), scale_file_size(void), scale_directory(void);
