/* Datagram sockets: UDP, and raw ICMP for ping. */
#pragma once

#include "kern/net/inet/inet.h"
#include "kern/net/inet/ip.h"

extern const struct protocol udp_protocol, raw_protocol;
extern struct list udp_sockets, raw_sockets; /* of struct inet_socket */

void udp_receive(const struct datagram *datagram);

/* ICMP has reported an error, a positive errno, about a datagram that went from `local` to `remote`. */
void udp_note_error(struct endpoint local, struct endpoint remote, int error);

/* Gives every raw socket a copy of an ICMP message, with its IP header. */
void raw_receive(const struct datagram *datagram);
