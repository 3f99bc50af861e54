/* ping: sends ICMP echo requests, one a second, and times the replies. */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <util/command.h>
#include <util/sockets.h>
#include <util/watch.h>

#define ECHO_REPLY 0
#define ECHO_REQUEST 8
#define MOST_DATA 16000
#define LONGEST_IP_HEADER 60
#define IP_TIME_TO_LIVE 8 /* its place in the header */
#define INTERVAL 1000000  /* all times are in microseconds */

const char usage_text[] = "ping [-c COUNT] [-s BYTES] HOST";

struct echo {
	uint8_t type, code;
	uint16_t checksum, id, sequence;
	uint8_t data[MOST_DATA + 1];
};

static struct echo request;
static size_t request_size;
static unsigned sent, received;
static long long shortest = INTERVAL, longest, total;
static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = number;
}

/* The byte after an odd size must be 0. */
static uint16_t checksum(const uint8_t *bytes, size_t size)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return htons(~sum);
}

/* A raw socket gets every ICMP message, with its IP header. Returns whether this was the awaited one. */
static bool take_reply(int fd, long long sent_at)
{
	static uint8_t packet[LONGEST_IP_HEADER + sizeof request];
	struct sockaddr_in from;
	socklen_t length = sizeof from;
	ssize_t size = recvfrom(fd, packet, sizeof packet, 0, (struct sockaddr *)&from, &length);
	long long time = watch_clock() - sent_at;
	size_t header_size = (packet[0] & 0xf) * 4, data_size = request_size - offsetof(struct echo, data);
	const struct echo *reply = (const void *)(packet + header_size);

	if (size != (ssize_t)(header_size + request_size) || reply->type != ECHO_REPLY ||
	    reply->id != request.id || reply->sequence != request.sequence)
		return false;
	if (memcmp(reply->data, request.data, data_size) != 0)
		return complain("reply %u has the wrong data", sent);
	print("%zu bytes from %s: icmp_seq=%u ttl=%u time=%s ms\n", request_size, inet_ntoa(from.sin_addr),
	      sent, packet[IP_TIME_TO_LIVE], decimal_text(time, 1000, 3));
	print_flush();
	received++;
	total += time;
	shortest = MIN(shortest, time);
	longest = MAX(longest, time);
	return true;
}

static void probe(int fd, const struct sockaddr_in *to, bool is_last)
{
	bool answered = false;

	request.sequence = htons(++sent);
	request.checksum = 0;
	request.checksum = checksum((const uint8_t *)&request, request_size);

	long long sent_at = watch_clock();
	if (sendto(fd, &request, request_size, 0, (const struct sockaddr *)to, sizeof *to) < 0)
		err(1, "%s", inet_ntoa(to->sin_addr));
	for (long long left;
	     !interrupted && !(answered && is_last) && (left = sent_at + INTERVAL - watch_clock()) > 0;)
		if (await_readable(fd, left / 1000 + 1))
			answered |= take_reply(fd, sent_at);
}

int main(int argc, char **argv)
{
	long long count = -1, data_size = 56;

	for (int option; (option = next_option(argc, argv, "c:s:")) != -1;)
		*(option == 'c' ? &count : &data_size) = parse_count(optarg);
	if (argc - optind != 1 || count == 0)
		usage_error();
	if (data_size > MOST_DATA)
		errx(1, "-s: at most %d bytes", MOST_DATA);

	struct sockaddr_in to = find_endpoint(argv[optind], 0);
	int fd = socket(AF_INET, SOCK_RAW, IPPROTO_ICMP);
	if (fd < 0)
		err(1, "cannot open a raw socket");
	request.type = ECHO_REQUEST;
	request.id = getpid();
	request_size = offsetof(struct echo, data) + data_size;
	for (int i = 0; i < data_size; i++)
		request.data[i] = i;

	signal(SIGINT, interrupt);
	while (!interrupted && sent != count)
		probe(fd, &to, sent + 1 == count);
	print("%u sent, %u received", sent, received);
	if (received) {
		print("; min %s", decimal_text(shortest, 1000, 3));
		print(", mean %s", decimal_text(total / received, 1000, 3));
		print(", max %s ms", decimal_text(longest, 1000, 3));
	} else {
		fail_quietly();
	}
	print("\n");
	return finish();
}
