/* Hashing a password. */
#pragma once

#include <stdint.h>

#define SHA256_SIZE 32

void pbkdf2_sha256(const char *password, const char *salt, unsigned rounds, uint8_t result[SHA256_SIZE]);
