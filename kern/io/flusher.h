/* The task that writes dirty data back. */
#pragma once

/* It also calls `sync_all` every so often, so that the layers above write what they hold. */
void flusher_start(void (*sync_all)(void));
