/* Pseudo-terminals. */
#pragma once

/* Registers /dev/ptmx. */
void pty_init(void);
