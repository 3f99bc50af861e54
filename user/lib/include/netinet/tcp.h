/* TCP_NODELAY. */
#pragma once

#include "abi/socket.h"
