/* Requests to devices. */
#pragma once

#include "abi/pty/pty.h"
#include "abi/system.h"
#include "abi/termios.h"

int ioctl(int fd, unsigned long request, ...);
