/* TCP_NODELAY. */
#pragma once

#include "abi/net/socket.h"
