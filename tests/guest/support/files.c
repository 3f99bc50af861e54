/* Helpers for files, directories and pipes. */
#include "harness.h"

#define TEXT_SIZE 512

int open_new(const char *path)
{
	return must(open(path, O_RDWR | O_CREAT | O_TRUNC, 0644));
}

void put_text(int fd, const char *text)
{
	expect_equal(write(fd, text, strlen(text)), strlen(text));
}

void put_file(const char *path, const char *text)
{
	int fd = open_new(path);

	put_text(fd, text);
	must(close(fd));
}

void make_directory(const char *path)
{
	must(mkdir(path, 0755));
}

void copy_program(const char *path, mode_t mode)
{
	int from = must(open(this_program, O_RDONLY));
	int to = open_new(path);
	char buffer[2 * PAGE];
	int size;

	while ((size = must(read(from, buffer, sizeof buffer))) > 0)
		expect_equal(write(to, buffer, size), size);
	must(close(from));
	must(close(to));
	must(chmod(path, mode));
}

/* An error comes back as text, so that the expectation that fails is the caller's. */
const char *read_text(int fd)
{
	static char text[TEXT_SIZE];
	int size = read(fd, text, sizeof text - 1);

	if (size < 0)
		return strerror(errno);
	text[size] = '\0';
	return text;
}

const char *file_text(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		return strerror(errno);
	const char *text = read_text(fd);
	must(close(fd));
	return text;
}

const char *working_directory(void)
{
	static char path[LONGEST_PATH + 1];

	must(syscall(SYS_getcwd, path, sizeof path));
	return path;
}

const char *numbered(const char *prefix, int number)
{
	static char name[TEXT_SIZE];

	snprintf(name, sizeof name, "%s%d", prefix, number);
	return name;
}

const char *repeated(char letter, int count)
{
	static char text[LONGEST_PATH + 2];

	expect_between(count, 0, sizeof text - 1);
	memset(text, letter, count);
	text[count] = '\0';
	return text;
}

struct stat status_of(const char *path)
{
	struct stat status;

	if (lstat(path, &status) < 0)
		fail(SITE(path), "a name that lstat finds", strerror(errno));
	return status;
}

struct stat status_of_fd(int fd)
{
	struct stat status;

	must(fstat(fd, &status));
	return status;
}

int permissions_of(const char *path)
{
	return status_of(path).st_mode & 07777;
}

bool exists(const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0)
		return true;
	expect_equal(errno, ENOENT);
	return false;
}

static const char *next_name(DIR *directory)
{
	const struct dirent *entry;

	while ((entry = readdir(directory)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	return NULL;
}

int count_entries(const char *directory)
{
	DIR *stream = opendir(directory);
	int count = 0;

	expect(stream != NULL);
	while (next_name(stream))
		count++;
	closedir(stream);
	return count;
}

void set_times(const char *path, time_t accessed, time_t modified)
{
	const struct timespec times[2] = { { .tv_sec = accessed }, { .tv_sec = modified } };

	must(utimensat(AT_FDCWD, path, times, 0));
}

/* Descends by chdir, because a case may build a tree deeper than a path can name. Never follows a link. */
void remove_tree(const char *path)
{
	if (!S_ISDIR(status_of(path).st_mode)) {
		must(unlink(path));
		return;
	}
	expect(strchr(path, '/') == NULL); /* or ".." would not lead back here */
	must(chmod(path, 0700));
	must(chdir(path));

	DIR *stream = opendir(".");
	expect(stream != NULL);
	for (const char *name; (name = next_name(stream));)
		remove_tree(name);
	closedir(stream);
	must(chdir(".."));
	must(rmdir(path));
}

struct pipe make_pipe(void)
{
	int ends[2];

	must(pipe(ends));
	return (struct pipe){ ends[0], ends[1] };
}

void send_number(struct pipe pipe, int number)
{
	expect_equal(write(pipe.writer, &number, sizeof number), sizeof number);
}

int receive_number(struct pipe pipe)
{
	int number, size;

	do
		size = read(pipe.reader, &number, sizeof number);
	while (size == -1 && errno == EINTR);
	expect_equal(size, sizeof number);
	return number;
}

void post(struct pipe pipe)
{
	send_number(pipe, 0);
}

void await(struct pipe pipe)
{
	receive_number(pipe);
}

int fill_pipe(struct pipe pipe)
{
	int total = 0, size;

	must(fcntl(pipe.writer, F_SETFL, O_NONBLOCK));
	while ((size = write(pipe.writer, repeated('f', KB), KB)) > 0)
		total += size;
	expect_error(size, EAGAIN);
	must(fcntl(pipe.writer, F_SETFL, 0));
	return total;
}

int ready_events(int fd, int events)
{
	struct pollfd request = { .fd = fd, .events = events };
	int count = must(poll(&request, 1, 0));

	expect_equal(count, request.revents != 0);
	return request.revents;
}
