/* fetch: gets a file by HTTP. It takes the place of an older one only once it has arrived whole. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/input.h>
#include <util/scratch.h>
#include <util/signals.h>
#include <util/sockets.h>

#define SCHEME "http://"
#define HTTP_PORT 80
#define PATIENCE_SECONDS 60
#define MOST_REDIRECTS 5
#define UNKNOWN_LENGTH (-1)

const char usage_text[] = "fetch [-o FILE] http://HOST[:PORT]/PATH\n"
                          "  -o  where to save it, or - for standard output (default: the last part of PATH)";

static char buffer[16384];

struct response {
	int fd;
	long long length;
	char *location;   /* where to look instead */
	const char *body; /* the part that came with the head */
	size_t body_size;
};

static size_t receive(int fd, char *into, size_t size)
{
	if (!await_input(fd, PATIENCE_SECONDS)) {
		if (!signal_is_waiting())
			warnx("the server has sent nothing for %d seconds", PATIENCE_SECONDS);
		exit(1);
	}

	ssize_t count = read(fd, into, size);
	if (count < 0)
		err(1, "reading from the server");
	return count;
}

/* Returns where HOST[:PORT] starts. */
static const char *authority_of(const char *url)
{
	if (strncasecmp(url, SCHEME, strlen(SCHEME)) == 0)
		return url + strlen(SCHEME);
	if (strstr(url, "://"))
		errx(1, "%s: only " SCHEME " is supported", url);
	return url;
}

static int send_request(const char *url)
{
	const char *authority = authority_of(url), *path = authority + strcspn(authority, "/?#");
	char *port = must_copy(authority, path - authority), *host = strsep(&port, ":");

	for (const char *at = url; *at; at++)
		if ((unsigned char)*at <= ' ')
			errx(1, "a URL cannot hold spaces or control characters; write a space as %%20");

	int fd = connect_to(host, port ? parse_port(port) : HTTP_PORT, SOCK_STREAM);
	/* Version 1.0 gets the body as it is, never in chunks. */
	if (dprintf(fd, "GET %s%.*s HTTP/1.0\r\nHost: %.*s\r\n\r\n", *path == '/' ? "" : "/",
	            (int)strcspn(path, "#"), path, (int)(path - authority), authority) < 0)
		err(1, "%s", url);
	free(host);
	return fd;
}

static const char *find_header(const char *name)
{
	const char *line = strcasestr(buffer, name);

	return line ? line + strlen(name) + strspn(line + strlen(name), " \t") : NULL;
}

static struct response get(const char *url)
{
	struct response response = { .fd = send_request(url), .length = UNKNOWN_LENGTH };
	size_t size = 0;
	char *end;

	for (size_t count; !(end = memmem(buffer, size, "\r\n\r\n", 4)); size += count)
		if (size == sizeof buffer ||
		    (count = receive(response.fd, buffer + size, sizeof buffer - size)) == 0)
			errx(1, "%s: the answer is not HTTP", url);
	*end = '\0';
	response.body = end + 4;
	response.body_size = buffer + size - response.body;

	int status = strncmp(buffer, "HTTP/", 5) == 0 ? atoi(strchrnul(buffer, ' ')) : 0;
	const char *length = find_header("\nContent-Length:"), *location = find_header("\nLocation:");
	if (status / 100 == 3 && location)
		response.location = must_copy(location, strcspn(location, "\r"));
	else if (status != 200)
		errx(1, "%s: the server answered with status %d", url, status);
	if (length)
		response.length = strtoll(length, NULL, 10);
	return response;
}

static struct response follow(const char *url)
{
	for (int i = 0; i <= MOST_REDIRECTS; i++) {
		struct response response = get(url);

		if (!response.location)
			return response;
		close(response.fd);

		/* A location may leave out the host, or the folder too. */
		const char *authority = authority_of(url), *base = authority + strcspn(authority, "/?#");
		bool is_relative = *response.location != '/';
		if (is_relative && *base == '/')
			base = memrchr(base, '/', strcspn(base, "?#"));
		if (!strstr(response.location, "://") &&
		    asprintf(&response.location, "%.*s%s%s", (int)(base - url), url, is_relative ? "/" : "",
		             response.location) < 0)
			err(1, "%s", url);
		url = response.location;
	}
	errx(1, "more than %d redirections", MOST_REDIRECTS);
}

static void copy_body(struct response *response, int fd, const char *name)
{
	long long done = 0;

	do {
		if (response->length >= 0 && (long long)response->body_size > response->length - done)
			response->body_size = response->length - done;
		if (!write_fully(fd, response->body, response->body_size))
			err(1, "%s", name);
		done += response->body_size;
		response->body = buffer;
	} while (done != response->length &&
	         (response->body_size = receive(response->fd, buffer, sizeof buffer)) > 0);
	if (done < response->length)
		errx(1, "the connection ended after %lld of %lld bytes", done, response->length);
}

static void write_into(struct response *response, int fd, const char *name)
{
	if (fd < 0)
		err(1, "%s", name);
	copy_body(response, fd, name);
	if (close(fd) < 0)
		err(1, "%s", name);
}

static void save_new(struct response *response, const char *name)
{
	const char *stand_in = stand_in_begin(name);

	write_into(response, open(stand_in, O_WRONLY | O_CREAT | O_EXCL, NEW_FILE_MODE), name);
	if (rename(stand_in, name) < 0)
		err(1, "%s", name);
	stand_in_end();
}

/* As with cp -f, it stays the same file if we may write to it: for its other names, and whoever has it open.
 */
static void save_over(struct response *response, const char *name, const struct stat *entry)
{
	int fd = staging_file(name);

	copy_body(response, fd, name);
	lseek(fd, 0, SEEK_SET);
	copy_contents(fd, name, (struct place){ name, name }, entry->st_mode & ACCESSPERMS,
	              S_ISREG(entry->st_mode));
	close(fd);
}

static void save(struct response *response, const char *name)
{
	struct stat entry, old;

	if (lstat(name, &entry) < 0)
		save_new(response, name);
	else if (stat(name, &old) == 0 && S_ISREG(old.st_mode))
		save_over(response, name, &entry);
	else
		write_into(response, open(name, O_WRONLY), name);
}

/* The name comes from the URL that the user typed, never from the server. */
static const char *default_name(const char *url)
{
	const char *authority = authority_of(url);
	const char *slash = strrchr(must_copy(authority, strcspn(authority, "?#")), '/');

	return slash && slash[1] ? slash + 1 : "index.html";
}

int main(int argc, char **argv)
{
	const char *name = NULL;

	while (next_option(argc, argv, "o:") != -1)
		name = optarg;
	if (argc - optind != 1)
		usage_error();

	guard_standard_streams();
	struct response response = follow(argv[optind]);
	if (name && strcmp(name, "-") == 0)
		copy_body(&response, STDOUT_FILENO, "standard output");
	else
		save(&response, name ? name : default_name(argv[optind]));
	return finish();
}
