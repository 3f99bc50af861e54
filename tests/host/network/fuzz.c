/*
 * Malformed frames. Random bytes would never get past the first checksum, so these are made from real
 * traffic, for connections that are still open: changed, cut or lengthened, and then usually given right
 * checksums again.
 */
#include "kern/lib/string.h"
#include "tests/host/network/machine.h"

#define PORT 81
#define SAMPLES 64
#define ENDS 16
#define HEADERS 62 /* bytes, as far as TCP's options */

static struct sample {
	size_t length;
	uint8_t bytes[ETHERNET_LONGEST_FRAME + 4];
} samples[SAMPLES];

static bool is_injecting;
static struct end listener, udp, raw, ends[ENDS];

static void take_sample(const uint8_t *frame, size_t length)
{
	if (is_injecting)
		return;

	/* ARP is rare, so it has a place of its own. */
	bool is_arp = ((const struct ethernet_header *)frame)->type == htons(ETHERTYPE_ARP);
	struct sample *sample = &samples[is_arp ? 0 : 1 + random_below(SAMPLES - 1)];
	sample->length = length;
	memcpy(sample->bytes, frame, length);
}

static void use_connection(struct end *end)
{
	static uint8_t data[8 * KB];

	if (!end->socket) {
		if (end_accept(end, &listener) < 0 && end_open(end, &tcp_protocol))
			end_connect(end, (struct endpoint){ THERE, PORT });
	} else if (random_below(20) == 0) {
		end_close(end);
	} else if (random_below(40) == 0 && tcp_protocol.is_connected(end->socket)) {
		end_shut_down(end);
	} else if (random_below(2)) {
		socket_send(&end->file, data, random_below(sizeof data), 0, NULL);
	} else {
		socket_receive(&end->file, data, sizeof data, 0, NULL);
	}
}

static void make_traffic(void)
{
	static uint8_t ping[4 * KB] = { 8, 0, 0xf7, 0xff }, data[sizeof ping];
	struct endpoint to = { THERE, PORT + random_below(2) };
	struct end *end = random_below(2) ? &udp : &raw;

	use_connection(&ends[random_below(ENDS)]);
	use_connection(&ends[random_below(ENDS)]);
	if (random_below(4) == 0)
		end_send_to(end, ping, 8 + random_below(random_below(2) ? sizeof ping - 8 : 50), to);
	socket_receive(&end->file, data, sizeof data, 0, NULL);
	wait_for(random_below(random_below(500) ? 3000 : SECONDS(5)));
}

static void mutate(struct sample *frame)
{
	uint8_t *byte = &frame->bytes[random_below(HEADERS)];

	switch (random_below(7)) {
	case 0:
		frame->length = random_below(random_below(2) ? HEADERS : sizeof frame->bytes);
		break;
	case 1:
		*byte = random_below(256);
		break;
	case 2:
		*byte = random_below(2) ? 0 : UINT8_MAX;
		break;
	case 3:
		*byte += random_below(9) - 4;
		break;
	default:
		*byte ^= 1 << random_below(8);
	}
}

static void repair_checksums(struct sample *frame)
{
	struct ip_header *ip = (void *)(frame->bytes + sizeof(struct ethernet_header));
	size_t room = frame->length - sizeof(struct ethernet_header), header_length = ip->words * 4;

	if (frame->length < HEADERS / 2 + 3 || frame->bytes[13] != (ETHERTYPE_IP & 0xff) ||
	    header_length > room)
		return;
	if (ntohs(ip->length) > room && random_below(4))
		ip->length = htons(room);

	uint8_t *payload = (uint8_t *)ip + header_length;
	size_t length = ntohs(ip->length) - header_length;
	size_t place = ip->protocol == IPPROTO_TCP ? 16 : ip->protocol == IPPROTO_UDP ? 6 : 2;
	if (!(ip->fragment & ~htons(0x4000)) && length <= room - header_length && length >= place + 2) {
		payload[place] = payload[place + 1] = 0;

		uint16_t sum = ip->protocol == IPPROTO_ICMP
		                       ? checksum_finish(checksum_add(0, payload, length))
		                       : ip_transport_checksum(ntohl(ip->source), ntohl(ip->destination),
		                                               ip->protocol, payload, length);
		memcpy(payload + place, &sum, sizeof sum);
	}
	ip->checksum = 0;
	ip->checksum = checksum_finish(checksum_add(0, ip, header_length));
}

void fuzz(uint32_t frames)
{
	end_listen(&listener, PORT);
	check(end_open(&raw, &raw_protocol) && end_open(&udp, &udp_protocol));
	check(end_bind(&udp, PORT) == 0);
	cable = (struct cable){ .loss = 2, .memory_failure = 1, .tap = take_sample };

	for (uint32_t count = 0; count < frames; count++) {
		if (count % 20 == 0)
			make_traffic();

		struct sample frame = samples[random_below(SAMPLES)];
		for (int changes = 1 + random_below(3); changes > 0; changes--)
			mutate(&frame);
		if (random_below(10))
			repair_checksums(&frame);
		is_injecting = true;
		inject(frame.bytes, frame.length);
		is_injecting = false;
	}

	cable = (struct cable){ 0 };
	for (struct end *end = ends; end < ends + ENDS; end++)
		if (end->socket)
			end_close(end);
	end_close(&listener);
	end_close(&udp);
	end_close(&raw);
}
