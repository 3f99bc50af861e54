/* Terminal settings. */
#pragma once

#include "abi/termios.h"

#define TCSANOW 0
#define TCSADRAIN 1
#define TCSAFLUSH 2

#define _POSIX_VDISABLE 0

int tcgetattr(int fd, struct termios *settings);
int tcsetattr(int fd, int when, const struct termios *settings);
int tcdrain(int fd);
int tcflush(int fd, int queue);
void cfmakeraw(struct termios *settings);
