/* Finding a host's address: from /etc/hosts, or else from the name servers in /etc/resolv.conf. */
#pragma once

#include <netinet/in.h>

#define HOST_NOT_FOUND 1
#define TRY_AGAIN 2
#define NO_RECOVERY 3
#define NO_DATA 4

struct hostent {
	char *h_name;
	char **h_aliases;
	int h_addrtype;
	int h_length;
	char **h_addr_list;
};
#define h_addr h_addr_list[0]

extern int h_errno;

/*
 * Gives one address and no aliases, in a structure that the next call overwrites; or NULL, and sets h_errno.
 */
struct hostent *gethostbyname(const char *name);
const char *hstrerror(int error);
