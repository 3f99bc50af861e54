/* The task that writes dirty data back. */
#pragma once

/* It also calls `sync_all` every so often, so that the layers above write what they hold. */
void flusher_start(void (*sync_all)(void));

/* Call after dirtying pages. If too much is dirty, sleeps until less is. The caller may hold any lock. */
void flusher_throttle(void);
