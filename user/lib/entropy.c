/* Random bytes from the kernel. */
#include <fcntl.h>
#include <unistd.h>

int getentropy(void *buffer, size_t size)
{
	int fd = open("/dev/urandom", O_RDONLY);

	if (fd < 0)
		return -1;

	ssize_t count = read(fd, buffer, size);
	close(fd);
	return count == (ssize_t)size ? 0 : -1;
}
