/* ARP, which finds the Ethernet address of a neighbour from its IP address. */
#pragma once

#include "kern/net/inet/interface.h"

#define ARP_ENTRIES 32

struct arp_entry {
	struct interface *interface; /* null if the entry is free */
	uint32_t address;
	bool is_known;
	uint8_t mac[MAC_LENGTH];
	uint32_t confirmed_at, used_at; /* in ticks */
	unsigned requests;              /* sent and not yet answered */
	struct net_timer retry;
	struct buffer waiting; /* IP packets to send once `mac` is known */
};

extern struct arp_entry arp_table[ARP_ENTRIES];
extern const uint8_t broadcast_mac[MAC_LENGTH];

/* Sends an IP packet to a neighbour, now or once it has answered. `packet` is as interface_send() needs. */
void arp_send(struct interface *interface, uint32_t neighbour, void *packet, size_t length);

void arp_receive(struct interface *interface, const void *data, size_t length);

/* Drops the entries of an interface, with the packets that wait for them. */
void arp_flush(const struct interface *interface);
