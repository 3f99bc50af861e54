/*
 * Linked into the sanitized fsck with --wrap. If WRITE_LOG names a file, every write to the volume is
 * recorded there as an offset, a length (64 bits each) and the bytes, and every flush as a record of length
 * 0.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void record(uint64_t offset, const void *bytes, uint64_t length)
{
	const char *path = getenv("WRITE_LOG");
	FILE *log = path ? fopen(path, "ab") : NULL;
	const uint64_t header[] = { offset, length };

	if (!log)
		return;
	fwrite(header, sizeof(header), 1, log);
	fwrite(bytes, 1, length, log);
	fclose(log);
}

ssize_t __wrap_write(int fd, const void *bytes, size_t length)
{
	off_t offset = lseek(fd, 0, SEEK_CUR);

	record(offset, bytes, length);
	return pwrite(fd, bytes, length, offset);
}

int __wrap_fsync(int fd)
{
	(void)fd;
	record(0, "", 0);
	return 0;
}
