/* Network interfaces (BSD's ifnet, Linux's net_device): what a driver provides, and what it may call. */
#pragma once

#include "kern/core/interrupt.h"
#include "kern/net/buffer.h"
#include "kern/net/inet/timer.h"
#include "kern/net/inet/wire.h"

#define MAC_LENGTH 6
#define ETHERNET_MTU 1500
#define ETHERNET_LONGEST_FRAME (ETHERNET_MTU + sizeof(struct ethernet_header)) /* without the CRC */
#define ETHERNET_SHORTEST_FRAME 60

#define ETHERTYPE_IP 0x0800
#define ETHERTYPE_ARP 0x0806

struct ethernet_header {
	uint8_t destination[MAC_LENGTH], source[MAC_LENGTH];
	uint16_t type;
} PACKED;

struct interface;

/* None of these may sleep. They are never called from an interrupt handler. */
struct interface_ops {
	/* Until it is started, a card neither sends nor receives. Returns 0 or a negative errno. */
	int (*start)(struct interface *interface);
	void (*stop)(struct interface *interface);

	/* Copies a frame, of ETHERNET_SHORTEST_FRAME bytes or more, to the card; false if that is full. */
	bool (*transmit)(struct interface *interface, const void *frame, size_t length);

	/*
	 * Follows interface_schedule(). Hands up to `budget` frames to interface_receive(), and frees the
	 * room of those that have been sent. Returns true if that was all, and only then lets the card
	 * interrupt again.
	 */
	bool (*service)(struct interface *interface, unsigned budget);
};

struct interface {
	/* Set by the driver. The rest starts zeroed. */
	const struct interface_ops *ops;
	const char *model;
	uint8_t mac[MAC_LENGTH];
	bool has_link;
	uint32_t largest_burst; /* bytes, if the card cannot hold a whole TCP window; otherwise 0 */

	char name[8];
	bool is_up, is_loopback;
	uint32_t mtu, address, netmask, gateway;
	uint32_t frames_in, frames_out, frames_dropped;

	struct list link;
	struct buffer queue; /* the output queue: frames that the card had no room for */
	struct soft_interrupt soft;
	struct net_timer throttle; /* runs while receiving has used up its share of this tick */
};

extern struct list interfaces; /* by `link`; the loopback interface is first */

/* Names it eth0, eth1... It must stay valid for ever. */
void interface_register(struct interface *interface);

/* Has ops->service called soon. For the interrupt handler, once it has masked the card; and for timers. */
static inline void interface_schedule(struct interface *interface)
{
	soft_interrupt_raise(&interface->soft);
}

/*
 * Only from ops->service. The frame is not needed after this returns, but ops->transmit may be called
 * meanwhile.
 */
void interface_receive(struct interface *interface, const void *frame, size_t length);

/* The rest is for the stack and for ifconfig. This returns null if none has that name. */
struct interface *interface_find(const char *name);

/* An address of 0 brings it up with none, as DHCP needs. */
int interface_configure(struct interface *interface, uint32_t address, uint32_t netmask, uint32_t gateway);
void interface_shut_down(struct interface *interface);

/* Sends an Ethernet frame, whose payload has room for the header before it and for padding after. */
void interface_send(struct interface *interface, const uint8_t *destination, uint16_t type, void *payload,
                    size_t length);

/* Whether a full-sized packet would be sent or queued, and not dropped. */
bool interface_has_room(const struct interface *interface);

void loopback_init(void);

/* Sets memory aside so that a packet can always cross the loopback, or gives it back. The first may fail. */
bool loopback_reserve(void);
void loopback_unreserve(void);
