/* The requests that only the master side of a pseudo-terminal takes. */
#pragma once

#define TIOCSPTLCK 0x40045431
#define TIOCGPTPEER 0x5441
