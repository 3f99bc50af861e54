/*
 * netstat: shows the sockets, or the neighbours that ARP has found. `kstat tcp` and the like give counters.
 */
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/interfaces.h>

#define LINE_SIZE 200
#define SOCKET_COLUMNS "%-5s %6s %6s %-21s %-21s %s\n"
#define NEIGHBOUR_COLUMNS "%-15s %-17s %s\n"

const char usage_text[] = "netstat [-l | -N]\n"
                          "  -l  only sockets that wait for anyone\n"
                          "  -N  neighbours";

/* The fields of /dev/net's lines. */
enum { KIND, PROTOCOL, LOCAL, LOCAL_PORT, REMOTE, REMOTE_PORT, UNREAD, UNSENT, STATE, FIELDS };
enum { INTERFACE = KIND + 1, ADDRESS, MAC };

static void format_endpoint(char *text, const char *address, const char *port)
{
	sprintf(text, "%s:%s", strcmp(address, "0.0.0.0") ? address : "*", strcmp(port, "0") ? port : "*");
}

static void show_socket(char **fields)
{
	char local[LINE_SIZE], remote[LINE_SIZE];

	format_endpoint(local, fields[LOCAL], fields[LOCAL_PORT]);
	format_endpoint(remote, fields[REMOTE], fields[REMOTE_PORT]);
	print(SOCKET_COLUMNS, fields[PROTOCOL], fields[UNREAD], fields[UNSENT], local, remote, fields[STATE]);
}

int main(int argc, char **argv)
{
	int choice = 0;
	char line[LINE_SIZE];

	for (int option; (option = next_option(argc, argv, "lN")) != -1;)
		choice = option;
	if (optind < argc)
		usage_error();

	FILE *report = network_report_open();
	if (choice == 'N')
		print(NEIGHBOUR_COLUMNS, "ADDRESS", "ETHERNET", "INTERFACE");
	else
		print(SOCKET_COLUMNS, "PROTO", "RECV-Q", "SEND-Q", "LOCAL", "REMOTE", "STATE");
	while (fgets(line, sizeof line, report)) {
		char *fields[FIELDS], *rest = line;

		for (int i = 0; i < FIELDS; i++)
			fields[i] = rest ? strsep(&rest, " \n") : "";
		if (choice == 'N' && strcmp(fields[KIND], "neighbour") == 0)
			print(NEIGHBOUR_COLUMNS, fields[ADDRESS], fields[MAC], fields[INTERFACE]);
		if (choice != 'N' && strcmp(fields[KIND], "socket") == 0 &&
		    (choice != 'l' || strcmp(fields[REMOTE], "0.0.0.0") == 0))
			show_socket(fields);
	}
	return finish();
}
