/* Stands in for kern/core/kstat.h: a counter or knob becomes a symbol with its public name. */
#pragma once

#define COUNTER(variable, name, description) uint32_t variable __asm__(name)
#define KNOB(variable, name, initial, least, most, description) uint32_t variable __asm__(name) = initial
