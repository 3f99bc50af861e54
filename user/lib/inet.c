/* Between addresses and their dotted notation. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"

int inet_aton(const char *text, struct in_addr *address)
{
	uint8_t bytes[sizeof *address];

	for (size_t i = 0; i < sizeof bytes; i++) {
		unsigned value = 0;

		/* Elsewhere a leading 0 means octal, so it is safer refused than misread. */
		if (!isdigit(text[0]) || (text[0] == '0' && isdigit(text[1])))
			return 0;
		while (isdigit(*text) && value <= UINT8_MAX)
			value = value * 10 + *text++ - '0';
		if (value > UINT8_MAX || *text++ != (i < sizeof bytes - 1 ? '.' : '\0'))
			return 0;
		bytes[i] = value;
	}
	memcpy(address, bytes, sizeof bytes);
	return 1;
}

in_addr_t inet_addr(const char *text)
{
	struct in_addr address;

	return inet_aton(text, &address) ? address.s_addr : INADDR_NONE;
}

int inet_pton(int family, const char *text, void *address)
{
	return family == AF_INET ? inet_aton(text, address) : __fail(EAFNOSUPPORT);
}

const char *inet_ntop(int family, const void *address, char *text, socklen_t size)
{
	const uint8_t *bytes = address;

	if (family != AF_INET)
		errno = EAFNOSUPPORT;
	else if (snprintf(text, size, "%u.%u.%u.%u", bytes[0], bytes[1], bytes[2], bytes[3]) >= (int)size)
		errno = ENOSPC;
	else
		return text;
	return NULL;
}

char *inet_ntoa(struct in_addr address)
{
	static char text[INET_ADDRSTRLEN];

	inet_ntop(AF_INET, &address, text, sizeof text);
	return text;
}
