/* Waiting for any of several descriptors. */
#pragma once

#include "kern/fs/file.h"

/* Returns how many are ready; 0 once `deadline` has passed; or -ERESTART, -EFAULT or -ENOMEM. */
int poll_descriptors(struct pollfd *user_fds, unsigned count, uint64_t deadline);

/* The same for requests in any form. `scan` calls poll_one() for each, and returns how many are ready. */
struct watch;
typedef int poll_scanner(void *requests, unsigned count, struct watch **watches);
int poll_until(poll_scanner *scan, void *requests, unsigned count, uint64_t deadline);

/*
 * Returns the events that hold and are of interest. If none do, it adds a watch to the chain, unless that is
 * null.
 */
int poll_one(const struct pollfd *request, struct watch **watches);
