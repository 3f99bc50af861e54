/*
 * netbench: TCP's throughput and latency, over the loopback or to another machine, and what it costs to
 * offer services. Only the last needs Metrix; the same binary runs the rest on Linux.
 */
#include "user/lib/util/measure_report.h"
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/input.h>
#include <util/sockets.h>

#define LOOPBACK "127.0.0.1"
#define FIRST_PORT 5201
#define FULL_SEGMENT 1460 /* the data in an Ethernet frame */
#define SERVICES 8
#define STARTING_MICROSECONDS 10000
#define MOST_STARTING_TRIES 500
#define PAGE_TEXT "the page"

const char usage_text[] = "netbench [-n BYTES] [HOST PORT] | netbench -s [ADDRESS:]PORT\n"
                          "  -s  be the server for another machine's netbench\n"
                          "  -n  how much to send each way (default: 8M)";

/* A connection starts with one of these letters. SEND is followed by a count, in four bytes. */
enum order { TAKE = 't', SEND = 's', ECHO = 'e' };

static char buffer[32768];
TEST_SETTING static char host[SETTING_SIZE];
TEST_SETTING static uint16_t port = FIRST_PORT;
TEST_SETTING static uint32_t stream_size = 8 << 20;
static int connection;

static bool send_bytes(int fd, uint32_t count)
{
	while (count > 0 && write_fully(fd, buffer, MIN(count, sizeof buffer)))
		count -= MIN(count, sizeof buffer);
	return count == 0;
}

static uint32_t count_bytes(int fd)
{
	uint32_t total = 0;

	for (ssize_t count; (count = read(fd, buffer, sizeof buffer)) > 0;)
		total += count;
	return total;
}

static _Noreturn void serve(int listener)
{
	uint32_t count;
	char order = 0;

	fork_for_connections(&listener, 1);
	read(STDIN_FILENO, &order, 1);
	if (order == TAKE)
		write(STDOUT_FILENO, &(uint32_t){ htonl(count_bytes(STDIN_FILENO)) }, sizeof count);
	if (order == SEND && recv(STDIN_FILENO, &count, sizeof count, MSG_WAITALL) == sizeof count)
		send_bytes(STDOUT_FILENO, ntohl(count));
	while (order == ECHO && read(STDIN_FILENO, buffer, 1) == 1)
		write(STDOUT_FILENO, buffer, 1);
	_exit(0);
}

static char *loopback_endpoint(int number)
{
	static char text[sizeof LOOPBACK ":65535"];

	snprintf(text, sizeof text, LOOPBACK ":%d", number);
	return text;
}

/* What a test starts ends with it. */
static void start_server(void)
{
	if (*host)
		return;

	int listener = listen_at(loopback_endpoint(port), SOCK_STREAM);
	if (must(fork(), "fork") == 0)
		serve(listener);
	close(listener);
}

static void give_order(char order)
{
	connection = connect_to(*host ? host : LOOPBACK, port, SOCK_STREAM);
	must(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "TCP_NODELAY");
	must(write(connection, &order, 1), "write");
}

static void send_stream(void)
{
	uint32_t arrived = 0;

	check(send_bytes(connection, stream_size), "the connection broke");
	shutdown(connection, SHUT_WR);
	recv(connection, &arrived, sizeof arrived, MSG_WAITALL);
	check(ntohl(arrived) == stream_size, "the server got %u bytes", ntohl(arrived));
}

static void receive_stream(void)
{
	must(write(connection, &(uint32_t){ htonl(stream_size) }, sizeof stream_size), "write");
	check(count_bytes(connection) == stream_size, "the wrong number of bytes came");
}

static void time_stream(const char *series, char order, void (*work)(void))
{
	give_order(order);

	int64_t time = measure_once(work, 1);
	row(series);
	figure("rate", "MB/s", stream_size * 1000LL, MAX(time, 1), 2);
	figure("per 1460 bytes", "ns", time * FULL_SEGMENT, stream_size, 0);
	figure_counted("resent", "tcp.retransmissions");
	close(connection);
}

static void test_throughput(void)
{
	start_server();
	time_stream("send", TAKE, send_stream);
	time_stream("receive", SEND, receive_stream);
}

static void round_trip(void)
{
	char sent = ++buffer[0], back;

	check(write(connection, &sent, 1) == 1 && read(connection, &back, 1) == 1 && back == sent, "no echo");
}

static void test_latency(void)
{
	start_server();
	give_order(ECHO);

	int64_t time = measure_loop(round_trip, 1);
	row("round trip");
	figure_time("time", time);
}

static void start_program(char *const *words)
{
	if (must(fork(), "fork") == 0) {
		execvp(words[0], words);
		err(1, "%s", words[0]);
	}
}

static bool can_get_page(int number)
{
	static const char request[] = "GET /page HTTP/1.0\r\n\r\n";
	struct sockaddr_in server = { AF_INET, htons(number), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	ssize_t size = 0;

	if (connect(fd, (struct sockaddr *)&server, sizeof server) == 0 &&
	    write_fully(fd, request, strlen(request)))
		size = recv(fd, buffer, sizeof buffer, MSG_WAITALL);
	close(fd);
	return size > 0 && memmem(buffer, size, PAGE_TEXT, strlen(PAGE_TEXT));
}

static void get_page(void)
{
	check(can_get_page(port), "the page did not come");
}

static void start_daemons(void)
{
	for (int i = 0; i < SERVICES; i++)
		start_program((char *[]){ "httpd", "-p", loopback_endpoint(port + i), ".", NULL });
}

static void start_inetd(void)
{
	start_program((char *[]){ "inetd", "services", NULL });
}

static void write_files(void)
{
	FILE *page = fopen("page", "w"), *services = fopen("services", "w");

	check(page && services, "cannot make files");
	check(chmod(".", 0755) == 0 && chmod("page", 0644) == 0, "cannot let httpd serve the page");
	fputs(PAGE_TEXT, page);
	for (int i = 0; i < SERVICES; i++)
		fprintf(services, "%s root /bin/httpd -i .\n", loopback_endpoint(port + i));
	check(fclose(page) == 0 && fclose(services) == 0, "cannot write files");
}

/* With the caches empty, and a moment allowed for children to end and be collected. */
static uint32_t free_pages(void)
{
	usleep(10 * STARTING_MICROSECONDS);
	drop_caches();
	return gauge_read("memory.free");
}

static void measure_services(const char *series, void (*start)(void))
{
	write_files();

	uint32_t before = free_pages();
	start();
	for (int i = 0, tries = 0; i < SERVICES; usleep(STARTING_MICROSECONDS)) {
		i += can_get_page(port + i);
		check(++tries < MOST_STARTING_TRIES, "the services did not start");
	}

	int32_t pages = before - free_pages();
	int64_t time = measure_loop(get_page, 1);
	row(series);
	figure("idle memory", "KB", pages * getpagesize(), 1024, 0);
	figure_time("request", time);
}

static void test_daemons(void)
{
	measure_services("8 daemons", start_daemons);
}

static void test_inetd(void)
{
	measure_services("inetd", start_inetd);
}

static bool run_test(const char *name, void (*run)(void))
{
	results_begin(name);

	bool passed = test_isolate(run);
	if (!*host)
		port += SERVICES; /* the last test's servers may not be quite gone */
	return passed;
}

static bool run_tests(const struct machine *machine)
{
	bool passed = run_test("throughput", test_throughput);

	/* A server that could not be reached once would only give the same error again. */
	if (passed || !*host)
		passed &= run_test("latency", test_latency);
	if (!*host && *machine->stage && geteuid() == 0)
		passed &= run_test("services", test_daemons) & run_test("services", test_inetd);
	return passed;
}

int main(int argc, char **argv)
{
	tests_start(argv);
	for (int option; (option = next_option(argc, argv, "n:s:")) != -1;) {
		if (option == 's')
			serve(listen_at(optarg, SOCK_STREAM));
		if (option == 'n' &&
		    ((stream_size = parse_count(optarg)) == 0 || stream_size != parse_count(optarg)))
			errx(1, "-n: from 1 byte to less than 4G");
	}
	if (argc - optind == 2) {
		setting_copy(host, argv[optind]);
		port = parse_port(argv[optind + 1]);
	} else if (argc != optind) {
		usage_error();
	}

	require_temporary_directory();

	struct machine machine = describe_machine();
	if (!run_tests(&machine))
		fail_quietly();
	print_tables();
	return finish();
}
