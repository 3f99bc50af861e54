/* Pseudo-terminals: an optional part. The rest of the kernel includes only this header. */
#pragma once

#ifndef WITHOUT_PTY

/* Registers /dev/ptmx. */
void pty_init(void);

#else

static inline void pty_init(void)
{
}

#endif
