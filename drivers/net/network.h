/* Until kern/main.c includes kern/net/net.h itself. */
#pragma once

#include "kern/net/net.h"

#define network_init() (net_init(), net_devices_init())
#define network_trim net_trim
