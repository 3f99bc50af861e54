/* The table of address families (BSD calls them domains). No other file of this folder names one. */
#include "kern/net/inet/inet.h"
#include "kern/net/net.h"
#include "kern/net/socket.h"

static const struct family *const families[] = {
	&inet_family,
};

const struct family *family_find(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (families[i]->number == number)
			return families[i];
	return NULL;
}

bool families_reclaim_socket(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (families[i]->reclaim_socket && families[i]->reclaim_socket())
			return true;
	return false;
}

void net_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (families[i]->init)
			families[i]->init();
}

void net_trim(void)
{
	while (families_reclaim_socket())
		continue;
}
