/* Stands in for arch/x86/cpu.h, since the host need not be a PC. A driver uses hardware_mask(). */
#pragma once
