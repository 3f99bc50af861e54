/* ifconfig: shows the network interfaces, gives one an address, or stops it. */
#include <err.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/interfaces.h>

#define DEFAULT_NETMASK "255.255.255.0"

const char usage_text[] = "ifconfig [INTERFACE [down | ADDRESS [netmask MASK] [gateway ADDRESS]]]";

static void show(const struct interface *interface)
{
	print("%s: %s, %s, %s\n", interface->name, interface->model, interface->state,
	      strcmp(interface->link, "link") == 0 ? "link" : "no link");
	print("    inet %s netmask %s gateway %s\n", interface->address, interface->netmask,
	      interface->gateway);
	print("    ether %s mtu %u\n", interface->mac, interface->mtu);
	print("    frames in %u out %u dropped %u\n", interface->frames_in, interface->frames_out,
	      interface->frames_dropped);
}

static struct in_addr parse_address(const char *text)
{
	struct in_addr address;

	if (!inet_aton(text, &address))
		errx(1, "%s: not an address such as 192.168.1.2", text);
	return address;
}

static void configure(const char *name, char **words)
{
	const char *netmask = DEFAULT_NETMASK, *gateway = "0.0.0.0";

	for (char **word = words + 1; *word; word += 2) {
		if (word[1] && strcmp(*word, "netmask") == 0)
			netmask = word[1];
		else if (word[1] && strcmp(*word, "gateway") == 0)
			gateway = word[1];
		else
			usage_error();
	}
	interface_configure(name, parse_address(words[0]), parse_address(netmask), parse_address(gateway));
}

int main(int argc, char **argv)
{
	struct interface interface;

	next_option(argc, argv, "");
	char **words = argv + optind;
	if (!words[0]) {
		for (FILE *report = network_report_open(); interface_read(report, &interface);)
			show(&interface);
		return finish();
	}
	interface = interface_find(words[0]);
	if (!words[1])
		show(&interface);
	else if (strcmp(words[1], "down") == 0 && !words[2])
		interface_stop(interface.name);
	else
		configure(interface.name, words + 1);
	return finish();
}
