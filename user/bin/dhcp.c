/*
 * dhcp: gets a card's address from a server (RFC 2131). The client broadcasts DISCOVER, takes the first
 * OFFER, REQUESTs it, and has it once the server says ACK. The address is only lent, so a process stays
 * behind to ask again when half of the time has gone.
 */
#include "abi/compat/compat.h"
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>
#include <util/interfaces.h>
#include <util/sockets.h>
#include <util/walk.h>
#include <util/watch.h>

#define SERVER_PORT 67
#define CLIENT_PORT 68
#define COOKIE 0x63825363
#define ETHERNET 1
#define REPLY_BY_BROADCAST 0x8000
#define SHORTEST_MESSAGE 300 /* some relays drop less */
#define ATTEMPTS 4           /* of 1, 2, 4 and 8 seconds */
#define FOR_EVER UINT32_MAX
#define LONGEST_LEASE (30 * 24 * 3600) /* that we make use of */
#define RETRY_SECONDS 60
#define LINE_SIZE 40
#define MICROSECONDS 1000000LL

const char usage_text[] = "dhcp [-1] [INTERFACE]\n"
                          "  -1  do not stay to renew the lease";

enum { FROM_CLIENT = 1, FROM_SERVER };
enum type { SILENCE, DISCOVER, OFFER, REQUEST, ACK = 5, NAK };
enum option {
	PAD,
	NETMASK,
	ROUTER = 3,
	NAME_SERVER = 6,
	WANTED_ADDRESS = 50,
	LEASE_TIME,
	TYPE = 53,
	SERVER,
	WISHES,
	END = 255
};

struct message {
	uint8_t direction, hardware, mac_length, hops;
	uint32_t id;
	uint16_t seconds, flags;
	struct in_addr present_address, your_address, boot_server, relay;
	uint8_t mac[16];
	char server_name[64], boot_file[128];
	uint32_t cookie;
	uint8_t options[1232]; /* each is a code, a length and a value */
};

struct lease {
	struct in_addr address, netmask, gateway, name_server, server;
	uint32_t seconds;
};

static const struct in_addr none;
static struct interface card;

static uint8_t *put_option(uint8_t *at, enum option code, const void *value, size_t length)
{
	*at++ = code;
	*at++ = length;
	return mempcpy(at, value, length);
}

/* Copies the start of an option's value, if the message has it. */
static void get_option(const struct message *message, enum option code, void *value, size_t length)
{
	const uint8_t *at = message->options, *end = at + sizeof message->options;

	for (; at + 2 + length <= end && *at != END; at += *at == PAD ? 1 : 2 + at[1])
		if (*at == code && at[1] >= length)
			memcpy(value, at + 2, length);
}

static struct message compose(uint8_t type, uint32_t id, const struct lease *lease, bool is_renewal)
{
	static const uint8_t wishes[] = { NETMASK, ROUTER, NAME_SERVER };
	struct message message = { .direction = FROM_CLIENT,
		                   .hardware = ETHERNET,
		                   .mac_length = MAC_LENGTH,
		                   .id = id,
		                   .flags = is_renewal ? 0 : htons(REPLY_BY_BROADCAST),
		                   .cookie = htonl(COOKIE) };
	uint8_t *at = put_option(message.options, TYPE, &type, 1);

	for (int i = 0; i < MAC_LENGTH; i++)
		message.mac[i] = strtoul(card.mac + i * strlen("00:"), NULL, 16);
	if (is_renewal) {
		message.present_address = lease->address;
	} else if (type == REQUEST) {
		at = put_option(at, WANTED_ADDRESS, &lease->address, sizeof lease->address);
		at = put_option(at, SERVER, &lease->server, sizeof lease->server);
	}
	*put_option(at, WISHES, wishes, sizeof wishes) = END;
	return message;
}

static struct lease read_lease(const struct message *reply)
{
	struct lease lease = { .address = reply->your_address, .seconds = FOR_EVER };

	inet_aton("255.255.255.0", &lease.netmask);
	get_option(reply, NETMASK, &lease.netmask, sizeof lease.netmask);
	get_option(reply, ROUTER, &lease.gateway, sizeof lease.gateway);
	get_option(reply, NAME_SERVER, &lease.name_server, sizeof lease.name_server);
	get_option(reply, SERVER, &lease.server, sizeof lease.server);
	get_option(reply, LEASE_TIME, &lease.seconds, sizeof lease.seconds);
	lease.seconds = ntohl(lease.seconds);
	if ((lease.gateway.s_addr ^ lease.address.s_addr) & lease.netmask.s_addr)
		lease.gateway = none; /* we could not reach it */
	return lease;
}

/* Sends until a server answers with `wanted`, which fills in the lease, or refuses. */
static enum type exchange(int fd, struct message query, enum type wanted, struct lease *lease)
{
	struct sockaddr_in all = { .sin_family = AF_INET,
		                   .sin_port = htons(SERVER_PORT),
		                   .sin_addr = { INADDR_BROADCAST } };

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		long long deadline = watch_clock() + (MICROSECONDS << attempt);

		if (sendto(fd, &query, SHORTEST_MESSAGE, 0, (struct sockaddr *)&all, sizeof all) < 0)
			err(1, "%s", card.name);
		for (long long left;
		     (left = deadline - watch_clock()) > 0 && await_readable(fd, left / 1000);) {
			struct message reply = { 0 };
			uint8_t type = SILENCE;

			if (read(fd, &reply, sizeof reply) > 0 && reply.direction == FROM_SERVER &&
			    reply.id == query.id && reply.cookie == query.cookie &&
			    memcmp(reply.mac, query.mac, MAC_LENGTH) == 0)
				get_option(&reply, TYPE, &type, 1);
			if (type == wanted)
				*lease = read_lease(&reply);
			if (type == wanted || type == NAK)
				return type;
		}
	}
	return SILENCE;
}

/* A broadcast names no network, so the socket is tied to the card. Each card then has a port 68 of its own.
 */
static int open_socket(void)
{
	struct sockaddr_in local = { .sin_family = AF_INET, .sin_port = htons(CLIENT_PORT) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, card.name, strlen(card.name)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &on, sizeof on) < 0 ||
	    bind(fd, (struct sockaddr *)&local, sizeof local) < 0)
		err(1, "%s: cannot listen at port %d", card.name, CLIENT_PORT);
	return fd;
}

/* Closes the socket. */
static enum type negotiate(int fd, struct lease *lease, bool is_renewal)
{
	uint32_t id;

	if (getentropy(&id, sizeof id) < 0)
		err(1, "cannot prepare a request");

	enum type answer =
	        is_renewal ? OFFER : exchange(fd, compose(DISCOVER, id, lease, false), OFFER, lease);
	if (answer == OFFER)
		answer = exchange(fd, compose(REQUEST, id, lease, is_renewal), ACK, lease);
	close(fd);
	if (answer == ACK)
		interface_configure(card.name, lease->address, lease->netmask, lease->gateway);
	return answer;
}

/* Puts `line` first in resolv.conf, in place of `old_line`. The user's lines stay, and other cards'. */
static bool replace_line(const char *old_line, const char *line)
{
	int fd = open(_PATH_RESCONF, O_RDWR | O_CREAT, 0644);
	struct names kept = { 0 };
	struct input input;

	if (fd < 0)
		return false;
	/* Another card's client may be doing the same. Closing the file lets it go on. */
	fcntl(fd, F_SETLKW64, &(struct flock64){ .l_type = F_WRLCK });
	add_name(&kept, line, strlen(line));
	input_attach(&input, fd, _PATH_RESCONF);
	for (struct text text; input_line(&input, &text);)
		add_name(&kept, text.bytes, text.length);

	bool is_saved = !input.failed && lseek(fd, 0, SEEK_SET) == 0;
	for (size_t i = 0; is_saved && i < kept.count; i++)
		if (i == 0 || (strcmp(kept.names[i], line) != 0 && strcmp(kept.names[i], old_line) != 0))
			is_saved = dprintf(fd, "%s\n", kept.names[i]) >= 0;
	is_saved = is_saved && ftruncate(fd, lseek(fd, 0, SEEK_CUR)) == 0;
	input_close(&input);
	free_names(&kept);
	return is_saved;
}

/* A file for each card remembers the line that it last gave to resolv.conf. */
static void save_name_server(const struct lease *lease, bool is_renewal)
{
	char path[LINE_SIZE], line[LINE_SIZE], old_line[LINE_SIZE] = "";

	if (!lease->name_server.s_addr)
		return;
	snprintf(path, sizeof path, "%s.%s", _PATH_RESCONF, card.name);
	snprintf(line, sizeof line, "nameserver %s", inet_ntoa(lease->name_server));

	int fd = open(path, O_RDWR | O_CREAT, 0644);
	bool is_first = read(fd, old_line, sizeof old_line - 1) <= 0,
	     has_changed = strcmp(old_line, line) != 0;

	if ((has_changed || !is_renewal) && !replace_line(is_first ? line : old_line, line))
		warn("%s", _PATH_RESCONF);
	else if (has_changed &&
	         (lseek(fd, 0, SEEK_SET) < 0 || ftruncate(fd, 0) < 0 || dprintf(fd, "%s", line) < 0))
		warn("%s", path);
	close(fd);
}

/* Returns if someone else has configured the card meanwhile. */
static void keep(struct lease *lease)
{
	for (uint32_t left = lease->seconds; left != FOR_EVER;) {
		long long began = watch_clock();

		left = MIN(left, LONGEST_LEASE);
		sleep(lease->address.s_addr ? left / 2 + 1 : RETRY_SECONDS);
		card = interface_find(card.name);
		if (strcmp(card.state, "up") != 0 || inet_addr(card.address) != lease->address.s_addr)
			return;

		enum type answer = negotiate(open_socket(), lease, lease->address.s_addr != 0);
		uint32_t spent = (watch_clock() - began) / MICROSECONDS;
		if (answer == ACK) {
			left = lease->seconds;
			save_name_server(lease, true);
		} else if (answer == NAK || spent >= left) {
			lease->address = none;
			left = 0;
			interface_configure(card.name, none, none, none);
		} else {
			left -= spent;
		}
	}
}

static struct in_addr address_of(const char *text)
{
	return (struct in_addr){ inet_addr(text) };
}

int main(int argc, char **argv)
{
	struct lease lease = { 0 };
	bool renews = true;

	while (next_option(argc, argv, "1") != -1)
		renews = false;
	if (argc - optind > 1)
		usage_error();
	card = interface_find(argv[optind]);

	int fd = open_socket(); /* first, so that if it fails the card keeps its address */
	interface_configure(card.name, none, none, none);

	enum type answer = negotiate(fd, &lease, false);
	if (answer != ACK) {
		interface_configure(card.name, address_of(card.address), address_of(card.netmask),
		                    address_of(card.gateway));
		if (strcmp(card.state, "up") != 0)
			interface_stop(card.name);
		errx(1, "%s: %s", card.name, answer == NAK ? "the server refused" : "no server answered");
	}
	save_name_server(&lease, false);
	card = interface_find(card.name);
	print("%s: inet %s netmask %s gateway %s\n", card.name, card.address, card.netmask, card.gateway);

	int status = finish();
	pid_t child = renews ? fork() : 1;
	if (child < 0)
		err(1, "cannot stay to renew the lease");
	if (child == 0) {
		/* Hold on to no terminal, pipe or volume. */
		int null = open(_PATH_DEVNULL, O_RDWR);

		for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
			dup2(null, standard);
		setsid();
		chdir("/");
		keep(&lease);
	}
	return status;
}
