/*
 * httpd: serves the files of one folder, read-only, with a process for each request.
 *
 * Nothing is gained by looking for ".." in a request, since dots can be encoded and links lead anywhere.
 * The path is decoded, then followed a step at a time as the kernel would, and only the outcome is judged.
 *
 * A client is nobody in particular, so it gets only what the modes allow to everyone: owner, group and others
 * alike. Who runs httpd makes no difference. Each mode is read from the very file that has been opened or
 * entered, so that nothing can be swapped in between the check and the use.
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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
#define MOST_TURNS 64 /* links and ".." in one path */
#define ALL_READ (S_IRUSR | S_IRGRP | S_IROTH)
#define ALL_SEARCH (S_IXUSR | S_IXGRP | S_IXOTH)
#define IN_FOLDER INT_MAX /* in place of a descriptor */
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
	reset_on_close(STDOUT_FILENO, false);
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

static bool everyone_may(const struct stat *status, mode_t bits)
{
	return (status->st_mode & bits) == bits;
}

static bool is_public(const struct stat *status)
{
	return everyone_may(status, S_ISDIR(status->st_mode) ? ALL_SEARCH : ALL_READ);
}

/* Whether `path` is `folder`, or lies below it. Both are absolute, and have no links or dots. */
static bool is_within(const char *path, const char *folder)
{
	size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* Enters the folder that lstat() described, unless it has been swapped since. Brings `status` up to date. */
static bool enter(const char *name, struct stat *status)
{
	struct stat before = *status;

	return chdir(name) == 0 && stat(".", status) == 0 && same_file(&before, status);
}

/* The same for a file. Returns a descriptor, or -1. */
static int open_file(const char *name, struct stat *status)
{
	struct stat before = *status;
	int fd = S_ISREG(before.st_mode) ? open(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK) : -1;

	return fd >= 0 && fstat(fd, status) == 0 && same_file(&before, status) && S_ISREG(status->st_mode)
	               ? fd
	               : -1;
}

/*
 * Follows an absolute path until it ends, or meets a link or "..". For those it returns the path to follow
 * instead. Otherwise it returns null, and sets *fd to the file if there is one that may be served, or to
 * IN_FOLDER. Naming `root` publishes it, so the folders above it need not be public.
 */
static char *follow(const char *root, char *rest, struct stat *status, int *fd)
{
	char here[PATH_MAX] = "/";

	if (chdir(here) < 0 || stat(".", status) < 0)
		return NULL;
	for (const char *name; (name = strsep(&rest, "/"));) {
		if (!*name || strcmp(name, ".") == 0)
			continue;

		size_t length = strlen(here);
		char *instead = strcmp(name, "..") == 0 ? path_parent(here) : NULL;
		if (length > 1)
			strlcat(here, "/", sizeof here);
		if (strlcat(here, name, sizeof here) >= sizeof here)
			return NULL;

		bool is_on_the_way = is_within(root, here);
		if (!(is_public(status) || is_on_the_way) || lstat(name, status) < 0)
			return NULL;
		if (S_ISLNK(status->st_mode)) {
			const char *target = path_read_link(name);

			here[length] = '\0';
			if (!target)
				return NULL;
			instead = path_join(*target == '/' ? "/" : here, target);
		}
		if (instead)
			return rest ? path_join(instead, rest) : instead;

		if (!S_ISDIR(status->st_mode)) {
			int opened = !rest && is_within(here, root) ? open_file(name, status) : -1;

			*fd = is_public(status) ? opened : -1;
			return NULL;
		}
		if (!enter(name, status))
			return NULL;
	}
	*fd = is_within(here, root) && is_public(status) ? IN_FOLDER : -1;
	return NULL;
}

/* Opens a file below `root`, or enters a folder. What is outside, or private, looks like what is missing. */
static int open_inside(const char *root, const char *path, struct stat *status)
{
	char *next = path_join(root, path);
	int fd = -1;

	for (int turns = 0; next && turns < MOST_TURNS; turns++) {
		char *followed = next;

		next = follow(root, followed, status, &fd);
		free(followed);
	}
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

/* Lists what is public in the current folder. */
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

		if (lstat(list.names[i], &status) < 0 ||
		    (!is_public(&status) && !is_dot_or_dot_dot(list.names[i])))
			continue;

		const char *slash = S_ISDIR(status.st_mode) ? "/" : "";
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
	if (open_inside(root, path, &status) != IN_FOLDER || !everyone_may(&status, ALL_READ))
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
	struct stat status;
	if (!root || !is_directory(root) || stat(root, &status) < 0)
		err(1, "%s", argv[optind]);
	if (!is_public(&status))
		errx(1, "%s is private, and only what anyone may read is served; use a folder of mode 755",
		     root);
	if (where)
		fork_for_connections(&(int){ listen_at(where, SOCK_STREAM) }, 1);
	reset_on_close(STDOUT_FILENO,
	               true); /* until the answer is whole, as a listing has no length to check */
	answer(root);
}
