/* Terminal settings. */
#pragma once

#include "abi/termios.h"

/* Settings that the kernel stores, and does not act on. */
#define IGNBRK 01
#define BRKINT 02
#define IGNPAR 04
#define PARMRK 010
#define INPCK 020
#define IXOFF 010000
#define CBAUD 010017
#define CSIZE 060
#define PARENB 0400
#define HUPCL 02000

#define TCSANOW 0
#define TCSADRAIN 1
#define TCSAFLUSH 2

#define _POSIX_VDISABLE 0

int tcgetattr(int fd, struct termios *settings);
int tcsetattr(int fd, int when, const struct termios *settings);
int tcdrain(int fd);
int tcflush(int fd, int queue);
void cfmakeraw(struct termios *settings);
