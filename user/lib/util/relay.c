/* A direction either has bytes waiting and wants to write them, or has none and wants to read. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <util/relay.h>

#define RETRY_MS 100

void relay_put(struct direction *direction, const void *bytes, size_t count)
{
	if (count <= RELAY_SIZE - direction->end) {
		memcpy(direction->waiting + direction->end, bytes, count);
		direction->end += count;
	}
}

static struct pollfd wish(const struct direction *direction)
{
	if (direction->ended)
		return (struct pollfd){ .fd = -1 };
	if (direction->end > 0)
		return (struct pollfd){ .fd = direction->to, .events = POLLOUT };
	return (struct pollfd){ .fd = direction->from, .events = POLLIN };
}

static ssize_t fill(struct direction *direction)
{
	unsigned char raw[RELAY_SIZE / 4];
	ssize_t count = direction->filter ? read(direction->from, raw, sizeof raw)
	                                  : read(direction->from, direction->waiting, direction->most_read);

	if (count > 0 && direction->filter)
		direction->filter(raw, count);
	else if (count > 0)
		direction->end = count;
	return count == 0 && direction->is_endless ? 1 : count;
}

static void move(struct direction *direction)
{
	ssize_t count = direction->end > 0 ? 1 : fill(direction);

	if (direction->end > 0) {
		count = write(direction->to, direction->waiting + direction->start,
		              direction->end - direction->start);
		if (count > 0 && (direction->start += count) == direction->end)
			direction->start = direction->end = 0;
	}
	if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
		direction->ended = true;
		direction->error = count < 0 ? errno : 0;
	}
}

bool relay_step(struct direction *one, struct direction *other, int milliseconds)
{
	struct pollfd waits[] = { wish(one), wish(other) };
	int ready = poll(waits, 2, milliseconds);

	if (ready < 0 && errno != EINTR)
		poll(NULL, 0, RETRY_MS); /* the kernel is short of memory */
	if (ready > 0 && waits[0].revents)
		move(one);
	if (ready > 0 && waits[1].revents)
		move(other);
	return ready != 0;
}
