/*
 * /etc/shadow, which only root may read. Its lines are NAME:pbkdf2-sha256:ROUNDS:SALT:HASH.
 *
 * The hash cannot be turned back into the password, only compared with that of a guess. The rounds make each
 * guess slow, and the random salt makes it good for one line alone.
 */
#include "user/lib/util/sha256.h"
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/scratch.h>
#include <util/users.h>

#define METHOD "pbkdf2-sha256"
#define ROUNDS 10000u /* few by today's measure, but a 486 has to do them */
#define SALT_BYTES 16
#define LINE_SIZE 256

static void to_hex(char *text, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sprintf(text + 2 * i, "%02x", bytes[i]);
}

static void hash_password(char *text, const char *password, const char *salt, unsigned rounds)
{
	uint8_t hash[SHA256_SIZE];

	pbkdf2_sha256(password, salt, rounds, hash);
	to_hex(text, hash, sizeof hash);
}

static bool belongs_to(const char *line, const char *name)
{
	return strcspn(line, ":") == strlen(name) && strncmp(line, name, strlen(name)) == 0;
}

bool password_matches(const char *name, const char *password)
{
	char line[LINE_SIZE], salt[2 * SALT_BYTES + 1] = "", stored[2 * SHA256_SIZE + 1] = "",
	                                            given[sizeof stored];
	FILE *file = fopen(_PATH_SHADOW, "r");
	unsigned rounds = ROUNDS, difference = 0;

	while (file && fgets(line, sizeof line, file))
		if (belongs_to(line, name))
			sscanf(line + strlen(name), ":" METHOD ":%u:%32[^:]:%64s", &rounds, salt, stored);
	if (file)
		fclose(file);
	hash_password(given, password, salt, rounds);
	/* Stopping at the first difference would let the time tell how much was right. */
	for (size_t i = 0; i < sizeof given; i++)
		difference |= given[i] ^ stored[i];
	return difference == 0;
}

static void write_entry(FILE *file, const char *name, const char *password)
{
	uint8_t random[SALT_BYTES];
	char salt[2 * SALT_BYTES + 1], hash[2 * SHA256_SIZE + 1];

	if (getentropy(random, sizeof random) < 0)
		err(1, "cannot make a salt");
	to_hex(salt, random, sizeof random);
	hash_password(hash, password, salt, ROUNDS);
	fprintf(file, "%s:" METHOD ":%u:%s:%s\n", name, ROUNDS, salt, hash);
}

/* The new file takes the old one's place only when it is whole and on the disk. */
void password_store(const char *name, const char *password)
{
	const char *temporary = stand_in_begin(_PATH_SHADOW);
	char line[LINE_SIZE];
	FILE *old = fopen(_PATH_SHADOW, "r");

	if (!old && errno != ENOENT)
		err(1, _PATH_SHADOW);

	int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	FILE *new = fd < 0 ? NULL : fdopen(fd, "w");
	if (!new)
		err(1, _PATH_SHADOW);
	if (password)
		write_entry(new, name, password);
	while (old && fgets(line, sizeof line, old))
		if (!belongs_to(line, name))
			fputs(line, new);
	if ((old && ferror(old)) || fflush(new) != 0 || fsync(fd) < 0 || rename(temporary, _PATH_SHADOW) < 0)
		err(1, _PATH_SHADOW);
	fclose(new);
	if (old)
		fclose(old);
	stand_in_end();
}
