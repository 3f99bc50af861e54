/* Random numbers that are the same on every system. */
#pragma once

#include <stdint.h>

static uint64_t random_state;

static inline uint32_t below(uint32_t limit)
{
	random_state = random_state * 6364136223846793005u + 1442695040888963407u;
	return (random_state >> 32) * limit >> 32;
}

static inline void seed(uint32_t number)
{
	random_state = (number + 1) * 0x9e3779b97f4a7c15u;
	random_state ^= random_state >> 29;
}
