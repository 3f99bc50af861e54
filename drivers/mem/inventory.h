/* The text of /dev/hardware. */
#pragma once

#include "drivers/mem/snapshot.h"

void write_hardware(struct snapshot *snapshot);
