/* The x87's registers, which are switched only when a task uses them. */
#pragma once

#include "kern/lib/base.h"

#define FPU_IMAGE_SIZE 108 /* what fnsave writes */

struct fpu_state {
	bool used; /* if not, the image is junk and the task will start from a fresh FPU */
	uint8_t image[FPU_IMAGE_SIZE];
};

/* Finds out whether there is an FPU and sets it up, or has its instructions trap. */
bool fpu_detect(bool allowed);

/* After a task switch: makes the next FPU instruction trap, unless the registers already are `state`'s. */
void fpu_switch(const struct fpu_state *state);

/* Serves that trap. */
void fpu_claim(struct fpu_state *state);

/* Brings the image up to date, so that it may be read or replaced. */
void fpu_save(struct fpu_state *state);

/* Throws the state away. */
void fpu_discard(struct fpu_state *state);
