/* The guest's half of lab 6's tests under QEMU, where a case's output is all that the host sees of it. */
#include <fcntl.h>
#include <unistd.h>

#include "labs/06-pro100/echo.h"
#include "labs/support/lab.h"

#define PATIENCE_MS 500

CASE(ping, "pings an address with a file's bytes, and says what came back")
{
	static uint8_t message[ECHO_ROOM];
	size_t size = must(read(must(open(argument(1), O_RDONLY)), message, sizeof message)), reply_size;
	int fd = must(echo_open(argument(0)));

	echo_prepare(message, size);
	must(send(fd, message, size, 0));

	const uint8_t *reply = echo_await(fd, PATIENCE_MS, &reply_size);
	bool is_same = reply && reply_size == size && memcmp(reply + 4, message + 4, size - 4) == 0;
	put_text(STDOUT_FILENO, is_same ? "answered\n" : reply ? "garbled\n" : "unanswered\n");
}
