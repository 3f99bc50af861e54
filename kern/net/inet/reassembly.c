/*
 * Reassembly of IP fragments, by RFC 791's algorithm: a bitmap records which 8-byte units have come. Only a
 * few packets can be incomplete at once, each for a limited time, so lost fragments cost a bounded amount of
 * memory. If fragments overlap or disagree, their whole packet is dropped.
 */
#include "kern/core/kstat.h"
#include "kern/net/inet/ip.h"

#define SLOTS 4
#define TIMEOUT_MS 15000
#define UNITS (IP_LONGEST_PACKET / IP_FRAGMENT_UNIT)

struct partial {
	bool in_use;
	struct ip_header header;    /* of the first fragment to arrive */
	size_t length;              /* of the whole payload, or 0 until the last fragment has come */
	size_t received, furthest;  /* bytes that have come, and the highest offset that they reach */
	uint8_t arrived[UNITS / 8]; /* a bit for each unit */
	struct buffer data;
	struct net_timer timeout;
};

static struct partial partials[SLOTS];

COUNTER(fragments, "ip.fragments_in", "fragments received");
COUNTER(reassembled, "ip.reassembled", "packets put together from fragments");
COUNTER(abandoned, "ip.reassembly_failures", "packets given up: incomplete, too long or inconsistent");

static void release(struct partial *partial)
{
	net_timer_cancel(&partial->timeout);
	buffer_clear(&partial->data);
	partial->in_use = false;
}

static void abandon(struct net_timer *timer)
{
	abandoned++;
	release(container_of(timer, struct partial, timeout));
}

/* Returns the packet that a fragment belongs to. If that is new and no slot is free, another is dropped. */
static struct partial *find_or_begin(const struct ip_header *header)
{
	static unsigned next_victim;
	struct partial *chosen = NULL;

	for (struct partial *partial = partials; partial < partials + SLOTS; partial++) {
		const struct ip_header *first = &partial->header;

		if (!partial->in_use)
			chosen = partial;
		else if (first->id == header->id && first->source == header->source &&
		         first->destination == header->destination && first->protocol == header->protocol)
			return partial;
	}
	if (!chosen) {
		chosen = &partials[next_victim++ % SLOTS];
		abandon(&chosen->timeout);
	}
	*chosen = (struct partial){ .in_use = true,
		                    .header = *header,
		                    .data = { .pins = 1, .unlimited = true } };
	net_timer_init(&chosen->timeout, abandon);
	net_timer_start(&chosen->timeout, TIMEOUT_MS);
	return chosen;
}

/* Returns false if the packet must be dropped. A fragment that only repeats what has come is ignored. */
static bool add_fragment(struct partial *partial, size_t offset, const void *data, size_t length,
                         bool is_last)
{
	size_t end = offset + length, units = 0, repeated = 0;

	if (length == 0 || end > IP_LONGEST_PAYLOAD || (!is_last && length % IP_FRAGMENT_UNIT != 0))
		return false;
	partial->furthest = MAX(partial->furthest, end);
	if (is_last && !partial->length)
		partial->length = end;
	if (partial->length && (partial->furthest > partial->length || (is_last && end != partial->length)))
		return false;

	for (size_t unit = offset / IP_FRAGMENT_UNIT; unit * IP_FRAGMENT_UNIT < end; unit++, units++) {
		repeated += partial->arrived[unit / 8] >> unit % 8 & 1;
		partial->arrived[unit / 8] |= 1 << unit % 8;
	}
	if (repeated > 0)
		return repeated == units;
	partial->received += length;
	return buffer_store(&partial->data, offset, data, length) == length;
}

bool ip_reassemble(struct datagram *datagram)
{
	uint16_t field = ntohs(datagram->header->fragment);
	struct partial *partial = find_or_begin(datagram->header);
	struct ip_header *whole = (void *)ip_incoming;

	fragments++;
	if (!add_fragment(partial, (field & IP_OFFSET_MASK) * IP_FRAGMENT_UNIT, datagram->payload,
	                  datagram->length, !(field & IP_MORE_FRAGMENTS))) {
		abandon(&partial->timeout);
		return false;
	}
	if (partial->received != partial->length)
		return false;

	*whole = partial->header;
	whole->words = sizeof *whole / 4;
	whole->length = htons(sizeof *whole + partial->length);
	whole->fragment = 0;
	buffer_fetch(&partial->data, 0, whole + 1, partial->length);
	datagram->header = whole;
	datagram->payload = whole + 1;
	datagram->length = partial->length;
	reassembled++;
	release(partial);
	return true;
}
