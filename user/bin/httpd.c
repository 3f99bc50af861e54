/*
 * httpd: serves the files of one folder, read-only, with a process for each request.
 *
 * Nothing is gained by looking for ".." in a request, since dots can be encoded and links lead anywhere.
 * The path is decoded, then resolved as the kernel would, and only the outcome is judged.
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>
#include <util/path.h>
#include <util/sockets.h>
#include <util/walk.h>

#define REQUEST_SECONDS 20
#define STALL_SECONDS 120
#define LONGEST_REQUEST 8192
#define HTML "text/html; charset=utf-8"
#define TEXT "text/plain; charset=utf-8"
#define NOT_FOUND "404 Not Found"
#define BAD_REQUEST "400 Bad Request"

const char usage_text[] = "httpd {-p [ADDRESS:]PORT | -i} DIR\n"
                          "  -i  answer one request on standard input, for inetd";

static char buffer[32768];
static bool wants_body = true;

static void begin_response(const char *status, const char *type)
{
	print("HTTP/1.0 %s\r\nContent-Type: %s\r\nX-Content-Type-Options: nosniff\r\nConnection: close\r\n",
	      status, type);
}

static _Noreturn void end_response(void)
{
	/* Closing with input unread would reset the connection, and the client might lose the answer. */
	print_flush();
	alarm(REQUEST_SECONDS);
	if (shutdown(STDOUT_FILENO, SHUT_WR) == 0)
		while (read(STDIN_FILENO, buffer, sizeof buffer) > 0)
			continue;
	exit(0);
}

static _Noreturn void refuse(const char *status)
{
	begin_response(status, TEXT);
	print("\r\n%s", wants_body ? status : "");
	end_response();
}

/* Returns the first line, once the empty line after the headers has come. */
static char *read_request(void)
{
	static char request[LONGEST_REQUEST + 1];

	alarm(REQUEST_SECONDS);
	for (size_t size = 0; !strstr(request, "\n\r\n") && !strstr(request, "\n\n");) {
		ssize_t count = read(STDIN_FILENO, request + size, LONGEST_REQUEST - size);

		if (count <= 0)
			refuse(BAD_REQUEST);
		size += count;
	}
	alarm(STALL_SECONDS);
	request[strcspn(request, "\r\n")] = '\0';
	return request;
}

static void decode(char *path)
{
	const char *from = path;

	for (; *from && *from != '?'; path++) {
		if (*from != '%') {
			*path = *from++;
			continue;
		}
		if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]) ||
		    (*path = strtoul((char[]){ from[1], from[2], '\0' }, NULL, 16)) == '\0')
			refuse(BAD_REQUEST);
		from += 3;
	}
	*path = '\0';
}

static void print_for_url(const char *path)
{
	for (const unsigned char *at = (const void *)path; *at; at++)
		print(isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
}

static void print_for_html(const char *text)
{
	for (; *text; text++)
		print(strchr("<>&\"'", *text) ? "&#%d;" : "%c", *text);
}

/* Makes sure that `name` is a real folder, and was not swapped for a link while we looked. */
static bool enter(const char *name)
{
	struct stat before, after;

	return lstat(name, &before) == 0 && chdir(name) == 0 && stat(".", &after) == 0 &&
	       same_file(&before, &after);
}

/* Opens a file below `root`, or enters a folder. Whatever is outside looks the same as what is missing. */
static int open_inside(const char *root, const char *path, struct stat *status)
{
	char *resolved = path_resolve(path_join(root, path));
	size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);

	if (!resolved || strncmp(resolved, root, length) != 0 ||
	    (resolved[length] && resolved[length] != '/') || chdir(root) < 0)
		return -1;

	/* The resolved path had no links in it. Going a step at a time ensures that it still has none. */
	const char *name = ".";
	for (const char *next = strtok(resolved + length, "/"); next; next = strtok(NULL, "/")) {
		if (!enter(name))
			return -1;
		name = next;
	}
	if (lstat(name, status) < 0 || !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
		return -1;

	struct stat opened;
	int fd = open(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &opened) < 0 || !same_file(status, &opened) ||
	    (S_ISDIR(status->st_mode) && !enter(name)))
		return -1;
	return fd;
}

static const char *type_of(const char *path)
{
	static const char *const types[][2] = {
		{ ".html", HTML },      { ".txt", TEXT },        { ".csv", TEXT },
		{ ".md", TEXT },        { ".c", TEXT },          { ".h", TEXT },
		{ ".css", "text/css" }, { ".png", "image/png" }, { ".svg", "image/svg+xml" },
	};
	const char *ending = strrchr(path, '.');

	for (size_t i = 0; ending && i < COUNT_OF(types); i++)
		if (strcmp(ending, types[i][0]) == 0)
			return types[i][1];
	return "application/octet-stream";
}

static _Noreturn void send_file(int fd, const char *path, off_t left)
{
	begin_response("200 OK", type_of(path));
	print("Content-Length: %lld\r\n\r\n", (long long)left);
	print_flush();
	for (ssize_t count; wants_body && left > 0; left -= count) {
		alarm(STALL_SECONDS);
		count = read(fd, buffer, left < (off_t)sizeof buffer ? (size_t)left : sizeof buffer);
		if (count <= 0 || !write_fully(STDOUT_FILENO, buffer, count))
			exit(1);
	}
	end_response();
}

/* Lists the current folder. */
static _Noreturn void send_listing(const char *path)
{
	struct names list = { 0 };

	if (!read_names(".", &list))
		refuse(NOT_FOUND);
	begin_response("200 OK", HTML);
	print("\r\n");
	if (!wants_body)
		end_response();
	print("<!DOCTYPE html>\n<title>");
	print_for_html(path);
	print("</title>\n<ul>\n");
	for (size_t i = 0; i < list.count; i++) {
		struct stat status;
		const char *slash = lstat(list.names[i], &status) == 0 && S_ISDIR(status.st_mode) ? "/" : "";

		print("<li><a href=\"");
		print_for_url(list.names[i]);
		print("%s\">", slash);
		print_for_html(list.names[i]);
		print("%s</a>\n", slash);
	}
	print("</ul>\n");
	end_response();
}

static _Noreturn void answer(const char *root)
{
	const char *method = strtok(read_request(), " ");
	char *path = strtok(NULL, " ");
	struct stat status;

	if (!path || *path != '/')
		refuse(BAD_REQUEST);
	wants_body = strcmp(method, "HEAD") != 0;
	if (wants_body && strcmp(method, "GET") != 0)
		refuse("501 Not Implemented");
	decode(path);

	int fd = open_inside(root, path, &status);
	if (fd < 0)
		refuse(NOT_FOUND);
	if (S_ISREG(status.st_mode))
		send_file(fd, path, status.st_size);

	/*
	 * The links in a folder's page work only if its own URL ends with a slash. Two at the start mean a
	 * host.
	 */
	if (path[strlen(path) - 1] != '/') {
		begin_response("301 Moved Permanently", TEXT);
		print("Location: /");
		print_for_url(path + strspn(path, "/"));
		print("/\r\n\r\n");
		end_response();
	}
	fd = open_inside(root, path_join(path, "index.html"), &status);
	if (fd >= 0 && S_ISREG(status.st_mode))
		send_file(fd, "index.html", status.st_size);
	if (open_inside(root, path, &status) < 0 || !S_ISDIR(status.st_mode))
		refuse(NOT_FOUND);
	send_listing(path);
}

int main(int argc, char **argv)
{
	const char *where = NULL;
	int choices = 0;

	for (int option; (option = next_option(argc, argv, "ip:")) != -1; choices++)
		where = option == 'p' ? optarg : NULL;
	if (choices != 1 || argc - optind != 1)
		usage_error();

	const char *root = path_resolve(argv[optind]);
	if (!root || !is_directory(root))
		err(1, "%s", argv[optind]);
	if (where)
		fork_for_connections(&(int){ listen_at(where, SOCK_STREAM) }, 1);
	answer(root);
}
