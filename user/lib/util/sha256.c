/* SHA-256 (FIPS 180-4), HMAC on top of it (RFC 2104), and PBKDF2 on top of that (RFC 8018). */
#include "user/lib/util/sha256.h"
#include <netinet/in.h>
#include <string.h>

#define BLOCK_SIZE 64
#define STEPS 64
#define INNER_PAD 0x36
#define OUTER_PAD 0x5c

struct sha256 {
	uint32_t state[8];
	uint32_t length; /* in bytes, so far */
	uint8_t block[BLOCK_SIZE];
};

/* The fractions of the square roots of the first primes, and of their cube roots. */
static const struct sha256 fresh = { .state = { 0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
	                                        0x9b05688c, 0x1f83d9ab, 0x5be0cd19 } };
static const uint32_t step_constants[STEPS] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
	0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
	0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
	0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
	0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
	0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
	0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static inline __attribute__((always_inline)) uint32_t rotate(uint32_t word, int bits)
{
	return word >> bits | word << (32 - bits);
}

/* The letters are the standard's. */
static void mix_block(struct sha256 *hash)
{
	uint32_t w[STEPS], *state = hash->state;
	uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
	uint32_t e = state[4], f = state[5], g = state[6], h = state[7];

	memcpy(w, hash->block, BLOCK_SIZE);
	for (int t = 0; t < STEPS; t++) {
		if (t < 16)
			w[t] = ntohl(w[t]);
		else
			w[t] = w[t - 16] + (rotate(w[t - 15], 7) ^ rotate(w[t - 15], 18) ^ w[t - 15] >> 3) +
			       w[t - 7] + (rotate(w[t - 2], 17) ^ rotate(w[t - 2], 19) ^ w[t - 2] >> 10);

		uint32_t t1 = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) +
		              step_constants[t] + w[t];
		uint32_t t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
		h = g, g = f, f = e, e = d + t1;
		d = c, c = b, b = a, a = t1 + t2;
	}
	state[0] += a, state[1] += b, state[2] += c, state[3] += d;
	state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

static void add(struct sha256 *hash, const void *data, size_t size)
{
	for (const uint8_t *byte = data; size > 0; size--) {
		hash->block[hash->length++ % BLOCK_SIZE] = *byte++;
		if (hash->length % BLOCK_SIZE == 0)
			mix_block(hash);
	}
}

/* Returns the hash of what `hash` has had so far and then `data`. */
static void conclude(struct sha256 hash, const void *data, size_t size, uint8_t result[SHA256_SIZE])
{
	static const uint8_t padding[BLOCK_SIZE] = { 0x80 };
	const uint32_t bits[] = { 0, htonl((hash.length + size) * 8) };

	add(&hash, data, size);
	add(&hash, padding, BLOCK_SIZE - (hash.length + sizeof bits) % BLOCK_SIZE);
	add(&hash, bits, sizeof bits);
	for (int i = 0; i < 8; i++)
		hash.state[i] = htonl(hash.state[i]);
	memcpy(result, hash.state, SHA256_SIZE);
}

static struct sha256 start_with_key(const char *password, uint8_t pad)
{
	struct sha256 hash = fresh;
	uint8_t key[BLOCK_SIZE] = { 0 };

	if (strlen(password) > BLOCK_SIZE)
		conclude(fresh, password, strlen(password), key);
	else
		memcpy(key, password, strlen(password));
	for (int i = 0; i < BLOCK_SIZE; i++)
		key[i] ^= pad;
	add(&hash, key, sizeof key);
	return hash;
}

void pbkdf2_sha256(const char *password, const char *salt, unsigned rounds, uint8_t result[SHA256_SIZE])
{
	const struct sha256 inner = start_with_key(password, INNER_PAD),
	                    outer = start_with_key(password, OUTER_PAD);
	struct sha256 salted = inner;
	uint8_t link[SHA256_SIZE];

	add(&salted, salt, strlen(salt));
	conclude(salted, &(uint32_t){ htonl(1) }, sizeof(uint32_t), link);
	conclude(outer, link, sizeof link, link);
	memcpy(result, link, sizeof link);
	for (unsigned round = 1; round < rounds; round++) {
		conclude(inner, link, sizeof link, link);
		conclude(outer, link, sizeof link, link);
		for (size_t i = 0; i < sizeof link; i++)
			result[i] ^= link[i];
	}
}
