/* docs/network.md describes the lines that /dev/net gives and takes. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <unistd.h>
#include <util/interfaces.h>

#define LINE_SIZE 200

static _Noreturn void cannot_open(void)
{
	if (errno == ENXIO || errno == ENODEV)
		errx(1, "this kernel was built without networking");
	err(1, "%s", _PATH_NET);
}

FILE *network_report_open(void)
{
	FILE *report = fopen(_PATH_NET, "r");

	if (!report)
		cannot_open();
	return report;
}

bool interface_read(FILE *report, struct interface *interface)
{
	char line[LINE_SIZE];

	while (fgets(line, sizeof line, report))
		if (sscanf(line, "interface %15s %7s %7s %17s %15s %15s %15s %u %u %u %u %47[^\n]",
		           interface->name, interface->state, interface->link, interface->mac,
		           interface->address, interface->netmask, interface->gateway, &interface->mtu,
		           &interface->frames_in, &interface->frames_out, &interface->frames_dropped,
		           interface->model) > 0)
			return true;
	return false;
}

struct interface interface_find(const char *name)
{
	FILE *report = network_report_open();
	struct interface interface;

	while (interface_read(report, &interface)) {
		if (strcmp(interface.name, name ? name : "eth0") == 0) {
			fclose(report);
			return interface;
		}
	}
	if (name)
		errx(1, "%s: no such interface", name);
	errx(1, "this computer has no network card that Metrix knows; in an emulator, use --nic");
}

static void command(const char *name, const char *words)
{
	char line[LINE_SIZE];
	int fd = open(_PATH_NET, O_WRONLY);

	if (fd < 0)
		cannot_open();
	snprintf(line, sizeof line, "%s %s\n", name, words);
	if (write(fd, line, strlen(line)) < 0) {
		if (errno == EINVAL)
			errx(1,
			     "%s: cannot be set to %s: it must be a card, the address a single host's, the "
			     "mask all ones and then zeros, and the gateway on its subnet",
			     name, words);
		err(1, "%s", name);
	}
	close(fd);
}

void interface_configure(const char *name, struct in_addr address, struct in_addr netmask,
                         struct in_addr gateway)
{
	char words[3 * INET_ADDRSTRLEN];

	strcpy(words, inet_ntoa(address));
	strcat(strcat(words, " "), inet_ntoa(netmask));
	strcat(strcat(words, " "), inet_ntoa(gateway));
	command(name, words);
}

void interface_stop(const char *name)
{
	command(name, "down");
}
