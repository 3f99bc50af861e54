/* Starting the network. */
#pragma once

/* Sets up the stack and /dev/net, and looks for cards. None is started until it is configured. */
void network_init(void);
