/* Stands in for arch/x86/port.h. */
#pragma once

#include "drivers/hardware.h"

#define inb hardware_read
#define outb hardware_write
#define port_pause() hardware_delay(1)
