/* A name server for test_network.py. The first part of a name says what sort of answer it gets. */
#include <string.h>
#include <unistd.h>
#include <util/sockets.h>

#define APPEND(text) (size = (char *)mempcpy(message + size, text, sizeof text - 1) - message)
#define ALIAS "\xc0\x0c\0\5\0\1\0\0\0\1\0\4\1x\xc0\x0c"
#define ADDRESS "\1x\xc0\x0c\0\1\0\1\0\0\0\1\0\4\x0a\x09\x08\x07"

enum { ID = 0, FLAGS = 2, CODE = 3, ANSWERS = 7, QUESTION = 12 };

const char usage_text[] = "name_server";

static char message[1024];

static bool asks_for(const char *word)
{
	return strncmp(message + QUESTION + 1, word, strlen(word)) == 0;
}

int main(void)
{
	int fd = listen_at("127.0.0.1:53", SOCK_DGRAM);

	if (fork() != 0)
		return 0;
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	for (;;) {
		struct sockaddr client;
		socklen_t length = sizeof client;
		ssize_t size = recvfrom(fd, message, sizeof message / 2, 0, &client, &length);

		message[FLAGS] |= 0x80;
		if (asks_for("cname") || asks_for("empty")) {
			message[ANSWERS]++;
			APPEND(ALIAS);
		}
		if (asks_for("plain") || asks_for("cname") || asks_for("cut") || asks_for("wrong-id")) {
			message[ANSWERS]++;
			APPEND(ADDRESS);
		}
		message[CODE] = message[ANSWERS] ? 0 : 3;
		message[ID] ^= asks_for("wrong-id");
		sendto(fd, message, size - asks_for("cut"), 0, &client, length);
	}
}
