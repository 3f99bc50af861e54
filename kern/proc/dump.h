/* What to do about a machine that hangs. */
#pragma once

/* Logs every process and its kernel stack. Safe in an interrupt. */
void processes_dump(void);
