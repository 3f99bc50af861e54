/* Finding out what a disk holds, before it is erased or repaired. A failed read ends the program. */
#pragma once

#include <stdio.h>

#include "user/lib/device.h"

/* Names the partition table, or the filesystem other than UFS, that the device starts with; or returns NULL.
 */
const char *find_foreign_contents(const struct device *device);

/* Whether its start is as a factory or a wipe leaves it, with no partition table, filesystem or other data.
 */
bool device_is_blank(const struct device *device);

/* Prints the device's size and model, and a line for each partition or filesystem. */
void show_contents(const struct device *device, FILE *to);

/* Asks on standard error whether all that may be lost. Any answer but "yes" means no. */
bool may_erase(const struct device *device);
