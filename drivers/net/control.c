/*
 * Starting and stopping the cards; and /dev/net, through which ifconfig and netstat work. Reading it gives a
 * line for each interface, neighbour and socket; root configures an interface by writing one. docs/network.md
 * has the formats.
 */
#include "drivers/net/card.h"
#include "drivers/usermode/usermode.h"
#include "kern/fs/snapshot.h"
#include "kern/io/device.h"
#include "kern/lib/string.h"
#include "kern/net/inet/arp.h"
#include "kern/net/inet/tcp.h"
#include "kern/net/inet/udp.h"
#include "kern/net/net.h"

#define LONGEST_COMMAND 80

static void print_address(struct snapshot *snapshot, uint32_t address)
{
	snapshot_printf(snapshot, " %u.%u.%u.%u", address >> 24, address >> 16 & 0xff, address >> 8 & 0xff,
	                address & 0xff);
}

static void print_mac(struct snapshot *snapshot, const uint8_t *mac)
{
	for (int i = 0; i < MAC_LENGTH; i++)
		snapshot_printf(snapshot, "%c%02x", i ? ':' : ' ', mac[i]);
}

static void print_interface(struct snapshot *snapshot, const struct interface *interface)
{
	snapshot_printf(snapshot, "interface %s %s %s", interface->name, interface->is_up ? "up" : "down",
	                interface->has_link ? "link" : "nolink");
	print_mac(snapshot, interface->mac);
	print_address(snapshot, interface->address);
	print_address(snapshot, interface->netmask);
	print_address(snapshot, interface->gateway);
	snapshot_printf(snapshot, " %u %u %u %u %s\n", interface->mtu, interface->frames_in,
	                interface->frames_out, interface->frames_dropped, interface->model);
}

static void print_sockets(struct snapshot *snapshot, const char *name, const struct list *sockets)
{
	list_for_each (struct inet_socket, inet, sockets, link) {
		const struct socket *socket = &inet->socket;
		bool is_tcp = socket->protocol == &tcp_protocol;

		snapshot_printf(snapshot, "socket %s", name);
		print_address(snapshot, inet->local.address);
		snapshot_printf(snapshot, " %u", inet->local.port);
		print_address(snapshot, inet->remote.address);
		snapshot_printf(snapshot, " %u %u %u %s\n", inet->remote.port,
		                buffer_length(&socket->received),
		                is_tcp ? tcp_protocol.bytes_unsent(socket) : 0,
		                is_tcp                 ? tcp_state_name(socket)
		                : inet->remote.address ? "ESTABLISHED"
		                                       : "-");
	}
}

static void write_text(struct snapshot *snapshot)
{
	list_for_each (struct interface, interface, &interfaces, link)
		print_interface(snapshot, interface);
	for (const struct arp_entry *entry = arp_table; entry < arp_table + ARP_ENTRIES; entry++) {
		if (entry->interface && entry->is_known) {
			snapshot_printf(snapshot, "neighbour %s", entry->interface->name);
			print_address(snapshot, entry->address);
			print_mac(snapshot, entry->mac);
			snapshot_printf(snapshot, "\n");
		}
	}
	print_sockets(snapshot, "tcp", &tcp_sockets);
	print_sockets(snapshot, "udp", &udp_sockets);
	print_sockets(snapshot, "raw", &raw_sockets);
}

static int open_report(struct file *file)
{
	return snapshot_open(file, write_text);
}

/* Reads a space and a dotted address, and moves *text past them. */
static bool parse_address(const char **text, uint32_t *address)
{
	*address = 0;
	for (int part = 0; part < 4; part++) {
		unsigned value = 0, digits = 0;

		if (**text != (part ? '.' : ' '))
			return false;
		for (++*text; **text >= '0' && **text <= '9' && digits < 3; digits++)
			value = value * 10 + *(*text)++ - '0';
		if (digits == 0 || value > UINT8_MAX)
			return false;
		*address = *address << 8 | value;
	}
	return true;
}

static int run_command(struct interface *interface, const char *command)
{
	uint32_t address, netmask, gateway;

	if (strcmp(command, " down") == 0 && !interface->is_loopback) {
		interface_shut_down(interface);
		return 0;
	}
	if (!parse_address(&command, &address) || !parse_address(&command, &netmask) ||
	    !parse_address(&command, &gateway) || *command)
		return -EINVAL;
	return interface_configure(interface, address, netmask, gateway);
}

static int write_command(struct file *file, const void *user, size_t count)
{
	char line[LONGEST_COMMAND + 1];

	(void)file;
	if (!cred_is_root(current->cred))
		return -EPERM;

	int error = snapshot_fetch_command(line, sizeof line, user, count);
	if (error)
		return error;
	list_for_each (struct interface, interface, &interfaces, link) {
		size_t length = strlen(interface->name);

		if (strncmp(line, interface->name, length) == 0 && line[length] == ' ') {
			error = run_command(interface, line + length);
			return error ? error : (int)count;
		}
	}
	return -ENODEV;
}

void net_devices_init(void)
{
	static const struct file_ops ops = { .open = open_report,
		                             .close = snapshot_close,
		                             .read = snapshot_read,
		                             .write = write_command,
		                             .size = snapshot_size };
	static struct device device = { .name = "net", .number = makedev(10, 16), .ops = &ops };

	if (!user_pro100_init())
		pro100_init();
	ne2000_init();
	device_register(&device);
}

void net_stop(void)
{
	list_for_each (struct interface, interface, &interfaces, link)
		interface_shut_down(interface);
}
