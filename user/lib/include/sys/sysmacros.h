/* makedev, major and minor. */
#pragma once

#include "abi/types.h"
