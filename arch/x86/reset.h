/* Stopping and restarting the machine. Interrupts must be masked. */
#pragma once

#include "kern/lib/base.h"

NORETURN void machine_stop(void);
NORETURN void machine_reset(void);

/* Switches Bochs or QEMU off. On a real PC these ports may belong to anything, so only when asked to. */
void emulator_power_off(void);
