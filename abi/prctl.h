/* prctl's one option. It is Metrix's own: Linux does the same job with /proc/self/oom_score_adj. */
#pragma once

/*
 * With 1, the caller and the children that it goes on to have are the first to be killed when memory runs
 * out. With 0, it is an ordinary process again.
 */
#define PR_SET_EXPENDABLE 0x4d580001
