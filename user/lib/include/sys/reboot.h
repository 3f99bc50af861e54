/* Stopping the machine. */
#pragma once

#include "abi/system.h"

int reboot(int command);
