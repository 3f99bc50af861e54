/* Waiting for any of several descriptors. */
#pragma once

#include "kern/fs/file.h"

/* Returns how many are ready; 0 once `deadline` has passed; or -ERESTART, -EFAULT or -ENOMEM. */
int poll_descriptors(struct pollfd *user_fds, unsigned count, uint64_t deadline);
