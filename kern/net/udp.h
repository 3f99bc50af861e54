/* Sockets that carry whole messages: UDP, and raw ICMP for ping. */
#pragma once

#include "kern/net/ip.h"
#include "kern/net/socket.h"

extern struct protocol udp_protocol, raw_protocol;

void udp_receive(const struct datagram *datagram);
void udp_note_error(struct endpoint local, struct endpoint remote, int error);

/* Gives every raw socket a copy, with its IP header. */
void raw_receive(const struct datagram *datagram);
