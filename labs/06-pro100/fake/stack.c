/* Stands in for kern/net/inet/interface.c and for the far end of the cable. Every frame is checked, both
 * ways. */
#include "machine.h"

#define OUTWARD 0x80000000u /* in a frame's number */
#define LOOK_AHEAD 300

const uint8_t card_address[MAC_LENGTH] = { 0x02, 0xa0, 0xc9, 0x5e, 0x17, 0xb3 };
struct stack stack;

static uint32_t salt;
static bool in_service, is_scheduled;

static size_t make_frame(uint32_t number, uint8_t *frame)
{
	uint32_t state = (number ^ salt) * 2654435761u;
	size_t span = ETHERNET_LONGEST_FRAME - ETHERNET_SHORTEST_FRAME;
	size_t lengths[] = { 0, span, (state >> 8) % span, (state >> 8) % 256 };
	size_t length = ETHERNET_SHORTEST_FRAME + lengths[state >> 30];

	for (size_t i = 0; i < length; i++)
		frame[i] = (state = state * 1664525 + 1013904223) >> 24;
	memcpy(frame, card_address, MAC_LENGTH);
	return length;
}

static bool is_frame(uint32_t number, const uint8_t *frame, size_t length)
{
	uint8_t model[FRAME_ROOM];

	return make_frame(number, model) == length && memcmp(frame, model, length) == 0;
}

static void check_frame(const char *rule, uint32_t direction, unsigned due, const uint8_t *frame,
                        size_t length)
{
	if (is_frame(direction | due, frame, length))
		return;
	for (unsigned other = due - MIN(due, LOOK_AHEAD); other < due + LOOK_AHEAD; other++)
		require(!is_frame(direction | other, frame, length), rule, "frame %u, when frame %u was due",
		        other, due);
	fail(rule, "%zu bytes that are no intact frame, when frame %u was due", length, due);
}

size_t next_arrival(uint8_t *frame)
{
	return make_frame(stack.stored, frame);
}

void frame_left(const uint8_t *frame, size_t length)
{
	check_frame("each frame is sent once, whole and in order", OUTWARD, stack.sent++, frame, length);
}

void forget_frames(void)
{
	stack.sent = stack.accepted;
	stack.delivered = stack.stored;
}

static void drain_queue(void)
{
	static uint8_t frame[FRAME_ROOM];

	while (stack.accepted < stack.wanted) {
		size_t length = make_frame(OUTWARD | stack.accepted, frame);
		uint64_t began = machine.now;
		bool is_accepted = stack.interface->ops->transmit(stack.interface, frame, length);

		stack.longest_transmit = MAX(stack.longest_transmit, machine.now - began);
		memset(frame, 0, length); /* the driver must have copied it */
		if (!is_accepted)
			return;
		stack.accepted++;
	}
}

/* As in the kernel, once a frame has been refused nothing more is offered until after ops->service. */
void send_frames(unsigned count)
{
	bool is_waiting = stack.accepted < stack.wanted;

	if (!in_service)
		enter_driver();
	stack.wanted += count;
	if (!is_waiting)
		drain_queue();
}

void interface_register(struct interface *interface)
{
	memcpy(interface->name, "eth0", sizeof "eth0");
	stack.interface = interface;
	salt = random_below(UINT32_MAX);
}

static unsigned budget_left;

void interface_receive(struct interface *interface, const void *frame, size_t length)
{
	require(in_service && !machine.in_handler, "interface_receive() is called only from ops->service",
	        "it was called from elsewhere");
	require(budget_left-- > 0, "one call of ops->service delivers at most `budget` frames",
	        "more than %u", BUDGET);
	interface->frames_in++;
	spend(stack.frame_cost);
	if (stack.answers)
		send_frames(1);

	/* Last, since a frame must stay as it is until we return. */
	check_frame("each intact frame is delivered once, whole and in order, and no other", 0,
	            stack.delivered++, frame, length);
}

void soft_interrupt_raise(struct soft_interrupt *soft)
{
	(void)soft;
	stack.schedules++;
	is_scheduled = true;
}

bool run_soft_interrupt(void)
{
	if (!is_scheduled || !stack.interface->is_up)
		return false;
	is_scheduled = false;
	in_service = true;
	budget_left = BUDGET + stack.beyond_budget;
	stack.services++;
	bool finished = stack.interface->ops->service(stack.interface, BUDGET);
	in_service = false;
	drain_queue();
	is_scheduled |= !finished;
	return true;
}

void bring_up(void)
{
	require(stack.interface, "the driver finds the card", "it registered no interface");
	require(memcmp(stack.interface->mac, card_address, MAC_LENGTH) == 0,
	        "the interface has the card's own address", "another");
	enter_driver();

	int error = stack.interface->ops->start(stack.interface);
	require(error == 0, "the card starts", "error %d", error);
	stack.interface->is_up = is_scheduled = true;
	run_for(MILLISECOND);
}

void bring_down(void)
{
	enter_driver();
	stack.interface->ops->stop(stack.interface);
	stack.interface->is_up = false;
	stack.wanted = stack.accepted;
}

void settle(uint64_t time)
{
	uint64_t end = machine.now + time;

	while (machine.now < end && (stack.sent < stack.wanted || stack.delivered < stack.stored))
		run_for(10 * MICROSECOND);
	require(stack.sent >= stack.accepted, "every frame that the driver accepts is sent",
	        "%u of %u after %llu us", stack.sent, stack.accepted, time / MICROSECOND);
	require(stack.accepted == stack.wanted, "when the card has room again, ops->service runs soon",
	        "%u frames still wait after %llu us", stack.wanted - stack.accepted, time / MICROSECOND);
	require(stack.delivered >= stack.stored, "every intact frame that the card stores is delivered soon",
	        "%u of %u after %llu us", stack.delivered, stack.stored, time / MICROSECOND);
}
