/* Reading and configuring the network interfaces, through /dev/net. Any failure ends the program. */
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>

#define MAC_LENGTH 6

struct interface {
	char name[16], state[8], link[8], mac[MAC_LENGTH * 3];
	char address[INET_ADDRSTRLEN], netmask[INET_ADDRSTRLEN], gateway[INET_ADDRSTRLEN];
	unsigned mtu, frames_in, frames_out, frames_dropped;
	char model[48];
};

FILE *network_report_open(void);

/* Reads the next interface of the report; false if there are no more. */
bool interface_read(FILE *report, struct interface *interface);

/* Without a name, finds the first card. */
struct interface interface_find(const char *name);

/* Starts the card if need be. An address or gateway of 0 means none. */
void interface_configure(const char *name, struct in_addr address, struct in_addr netmask,
                         struct in_addr gateway);
void interface_stop(const char *name);
