/*
 * Finding a host's address. A name that /etc/hosts lacks goes to a name server (RFC 1035), which does the
 * searching: one datagram asks, and one answers, with the question repeated at its start.
 */
#include <arpa/inet.h>
#include <netdb.h>
#include <paths.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "internal.h"

#define DNS_PORT 53
#define LONGEST_MESSAGE 512
#define LONGEST_NAME 254
#define LONGEST_LABEL 63
#define ATTEMPTS 2
#define WAIT_MILLISECONDS 2000
#define BLANKS " \t\r\n"

#define IS_REPLY 0x8000
#define WANTS_RECURSION 0x0100
#define REPLY_CODE 0x000f
#define CODE_NO_SUCH_NAME 3
#define NAME_POINTER 0xc0         /* in place of a length: the rest of the name is elsewhere in the message */
#define ADDRESS_RECORD "\0\1\0\1" /* type A, class Internet */
#define KIND_SIZE 4

struct message {
	uint16_t id, flags, questions, answers, authorities, extras;
	uint8_t body[LONGEST_MESSAGE];
};

/* What follows a name in an answer. The data comes next. */
struct record {
	char kind[KIND_SIZE];
	uint32_t time_to_live;
	uint16_t length;
} __attribute__((packed));

#define HEADER_SIZE offsetof(struct message, body)

int h_errno;

/* Gives the first word of the next line that has one. strtok_r() with `rest` gives the others. */
static char *next_line(FILE *file, char **rest)
{
	static char line[LONGEST_MESSAGE];
	char *word = NULL;

	while (!word && file && fgets(line, sizeof line, file)) {
		line[strcspn(line, "#")] = '\0';
		word = strtok_r(line, BLANKS, rest);
	}
	return word;
}

static bool find_in_hosts(const char *name, struct in_addr *address)
{
	FILE *file = fopen(_PATH_HOSTS, "re");
	bool found = false;

	for (char *first, *rest; !found && (first = next_line(file, &rest));)
		for (const char *word; !found && (word = strtok_r(NULL, BLANKS, &rest));)
			found = strcasecmp(word, name) == 0 && inet_aton(first, address);
	if (file)
		fclose(file);
	return found;
}

/*
 * Each part of a name goes after its length. Returns the size of the question, or 0 for an impossible name.
 */
static size_t write_question(uint8_t *body, const char *name)
{
	size_t size = 0;

	if (!*name || strlen(name) > LONGEST_NAME)
		return 0;
	while (*name) {
		size_t length = strcspn(name, ".");

		if (length == 0 || length > LONGEST_LABEL)
			return 0;
		body[size++] = length;
		memcpy(body + size, name, length);
		size += length;
		name += length + (name[length] == '.');
	}
	body[size++] = 0;
	memcpy(body + size, ADDRESS_RECORD, KIND_SIZE);
	return size + KIND_SIZE;
}

/* Aliases may come before the address. Their names are skipped unread, so a loop of pointers does no harm. */
static int read_answers(const struct message *reply, size_t at, size_t size, struct in_addr *address)
{
	for (int left = ntohs(reply->answers); left > 0; left--) {
		while (at < size && reply->body[at] != 0 && reply->body[at] < NAME_POINTER)
			at += 1 + reply->body[at];
		at += at < size && reply->body[at] != 0 ? 2 : 1;
		if (at + sizeof(struct record) > size)
			return NO_RECOVERY;

		const struct record *record = (const void *)(reply->body + at);
		at += sizeof *record + ntohs(record->length);
		if (at > size)
			return NO_RECOVERY;
		if (memcmp(record->kind, ADDRESS_RECORD, KIND_SIZE) == 0 &&
		    ntohs(record->length) == sizeof *address) {
			memcpy(address, record + 1, sizeof *address);
			return 0;
		}
	}
	return NO_DATA;
}

/* Returns 0, or a value for h_errno. */
static int ask(struct in_addr server, const struct message *query, size_t question_size,
               struct in_addr *address)
{
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_port = htons(DNS_PORT), .sin_addr = server };
	struct pollfd wait = { .fd = socket(AF_INET, SOCK_DGRAM, 0), .events = POLLIN };
	struct message reply = { 0 };
	ssize_t size = 0;

	/* Connected, the socket takes datagrams from that server alone. */
	if (connect(wait.fd, (struct sockaddr *)&to, sizeof to) == 0 &&
	    write(wait.fd, query, HEADER_SIZE + question_size) > 0 && poll(&wait, 1, WAIT_MILLISECONDS) > 0)
		size = read(wait.fd, &reply, sizeof reply);
	close(wait.fd);
	if (size < (ssize_t)(HEADER_SIZE + question_size) || reply.id != query->id ||
	    !(ntohs(reply.flags) & IS_REPLY) || memcmp(reply.body, query->body, question_size) != 0)
		return TRY_AGAIN;

	int code = ntohs(reply.flags) & REPLY_CODE;
	if (code != 0)
		return code == CODE_NO_SUCH_NAME ? HOST_NOT_FOUND : TRY_AGAIN;
	return read_answers(&reply, question_size, size - HEADER_SIZE, address);
}

static int ask_servers(const char *name, struct in_addr *address)
{
	struct message query = { .flags = htons(WANTS_RECURSION), .questions = htons(1) };
	size_t question_size = write_question(query.body, name);
	FILE *file = question_size ? fopen(_PATH_RESCONF, "re") : NULL;
	int error = HOST_NOT_FOUND;

	for (char *first, *rest; (first = next_line(file, &rest));) {
		const char *second = strtok_r(NULL, BLANKS, &rest);
		struct in_addr server;

		if (strcmp(first, "nameserver") != 0 || !second || !inet_aton(second, &server))
			continue;
		error = TRY_AGAIN;
		for (int i = 0;
		     i < ATTEMPTS && error == TRY_AGAIN && getentropy(&query.id, sizeof query.id) == 0; i++)
			error = ask(server, &query, question_size, address);
		if (error != TRY_AGAIN)
			break;
	}
	if (file)
		fclose(file);
	return error;
}

struct hostent *gethostbyname(const char *name)
{
	static char own_name[LONGEST_NAME + 1];
	static struct in_addr address;
	static char *addresses[] = { (char *)&address, NULL };
	static struct hostent host = { own_name, addresses + 1, AF_INET, sizeof address, addresses };

	h_errno =
	        inet_aton(name, &address) || find_in_hosts(name, &address) ? 0 : ask_servers(name, &address);
	strlcpy(own_name, name, sizeof own_name);
	return h_errno ? NULL : &host;
}

const char *hstrerror(int error)
{
	static const char *const texts[] = {
		[0] = "No error",
		[HOST_NOT_FOUND] = "Unknown host",
		[TRY_AGAIN] = "No name server gave an answer",
		[NO_RECOVERY] = "The name server's answer is malformed",
		[NO_DATA] = "The name has no address",
	};

	return (size_t)error < ARRAY_LENGTH(texts) ? texts[error] : "Unknown error";
}
