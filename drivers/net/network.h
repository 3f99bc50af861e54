/* Starting the network. */
#pragma once

/* Sets up the stack and /dev/net, and looks for cards. None is started until it is configured. */
void network_init(void);

/* Frees the connections that are only waiting out TIME_WAIT. */
void network_trim(void);
