/*
 * Pings, for lab 6's measurement and its tests. QEMU's gateway answers one the moment that its last frame has
 * been sent. A long ping is cut into fragments, so both the request and the reply are a burst of frames.
 */
#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define ECHO_REQUEST 8
#define ECHO_REPLY 0
#define ECHO_HEADER 8
#define IP_HEADER 20
#define BYTES_IN_A_FRAME 1480 /* of a fragment, after its IP header */
#define MOST_FRAMES 11        /* Metrix sends no longer packet */
#define ECHO_ROOM (MOST_FRAMES * BYTES_IN_A_FRAME)

/* Returns a socket for pinging that address, or -1. */
static inline int echo_open(const char *address)
{
	struct sockaddr_in peer = { .sin_family = AF_INET };
	int fd = socket(AF_INET, SOCK_RAW, IPPROTO_ICMP);

	inet_aton(address, &peer.sin_addr);
	return fd < 0 || connect(fd, (struct sockaddr *)&peer, sizeof peer) < 0 ? -1 : fd;
}

/* Makes a request of these bytes, by overwriting the first four. */
static inline void echo_prepare(uint8_t *message, size_t size)
{
	uint32_t sum = ECHO_REQUEST << 8;

	for (size_t i = 4; i < size; i++)
		sum += message[i] << (i % 2 ? 0 : 8);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	memcpy(message, (uint8_t[]){ ECHO_REQUEST, 0, ~sum >> 8, ~sum }, 4);
}

/* Returns the next reply, whose size it stores, or null if none comes in time. */
static inline const uint8_t *echo_await(int fd, int milliseconds, size_t *size)
{
	static uint8_t packet[IP_HEADER + ECHO_ROOM];

	while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds) == 1) {
		int length = recv(fd, packet, sizeof packet, 0);

		/* Over loopback, our own request comes too. */
		if (length >= IP_HEADER + ECHO_HEADER && packet[IP_HEADER] == ECHO_REPLY) {
			*size = length - IP_HEADER;
			return packet + IP_HEADER;
		}
	}
	return NULL;
}
