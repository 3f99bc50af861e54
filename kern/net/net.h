/*
 * The network, as the rest of the kernel sees it. `make WITHOUT=net` leaves out kern/net/ and drivers/net/.
 * To read the network code, start with socket.h.
 */
#pragma once

#ifndef WITHOUT_NET
/* For boot: sets up every address family. */
void net_init(void);

/* For boot, after net_init() and pci_init(): looks for network cards, and makes /dev/net. */
void net_devices_init(void);

/* Frees the sockets that no program holds and that the protocols can do without, as in TCP's TIME_WAIT. */
void net_trim(void);

/* Before a restart, with interrupts masked: stops every card. */
void net_stop(void);
#else
static inline void net_init(void)
{
}

static inline void net_devices_init(void)
{
}

static inline void net_trim(void)
{
}

static inline void net_stop(void)
{
}
#endif
