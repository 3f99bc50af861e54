/* Reading directories, a buffer of records at a time. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define RECORDS_SIZE 4096

struct directory_stream {
	int fd;
	size_t next, end; /* offsets in `records` */
	/* The slack lets a caller copy a whole struct dirent, however short the last record is. */
	_Alignas(struct dirent) char records[RECORDS_SIZE + sizeof(struct dirent)];
};

DIR *fdopendir(int fd)
{
	DIR *directory = malloc(sizeof(*directory));

	if (directory) {
		directory->fd = fd;
		directory->next = directory->end = 0;
	}
	return directory;
}

DIR *opendir(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return NULL;

	DIR *directory = fdopendir(fd);

	if (!directory)
		close(fd);
	return directory;
}

struct dirent *readdir(DIR *directory)
{
	if (directory->next == directory->end) {
		ssize_t size = getdents64(directory->fd, directory->records, RECORDS_SIZE);

		if (size <= 0)
			return NULL;
		directory->next = 0;
		directory->end = size;
	}

	struct dirent *entry = (struct dirent *)(directory->records + directory->next);

	directory->next += entry->d_reclen;
	return entry;
}

void rewinddir(DIR *directory)
{
	lseek(directory->fd, 0, SEEK_SET);
	directory->next = directory->end = 0;
}

int dirfd(DIR *directory)
{
	return directory->fd;
}

int closedir(DIR *directory)
{
	int result = close(directory->fd);

	free(directory);
	return result;
}
