/* Each process's interval timer, which sends it SIGALRM. */
#pragma once

#include "abi/time.h"
#include "kern/core/timer.h"

/* Sets the current process's timer, and gets what it was. Fails with -EINVAL. */
int alarm_set(const struct itimerval *value, struct itimerval *old_value);

void alarm_expire(struct timer *timer);
